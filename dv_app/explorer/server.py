"""The explorer's routes. It reads results, and stores nothing."""

import mimetypes
import threading
from typing import Any

import msgspec
import polars as pl
from flask import Flask, Response, abort, g, request, send_from_directory

from decision_value.errors import DecisionValueError
from decision_value.plots.moments import SURFACES
from decision_value.presenting.glossary import GLOSSARY
from decision_value.presenting.wording import MATCH_TIME
from decision_value.ratings.standings import SEASON
from decision_value.report.site import STATIC, credit, match_page
from decision_value.results import Results
from decision_value.store.snapshots import REPORT
from dv_app.explorer import answering
from dv_app.explorer.finding import BRIEF, Search, find

NEARBY = 50  # decisions on either side, so that quick steps need not wait for each other
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def _json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")


def _overview(results: Results) -> dict[str, Any]:
    matches = results.rows("matches", status="ok").with_columns(key=pl.format("{}/{}", *SEASON))
    teams = results.teams.select("team_id", "team_name", key=pl.format("{}/{}", *SEASON)).sort("team_name")
    return {
        "version": results.version,
        "simulated": results.simulated,
        "unit": results.moment_unit,
        "credit": credit(matches, results.simulated),
        "small_training": results.manifest.small_training,
        "reads_frames": results.reads_frames,
        "glossary": [GLOSSARY[name] for name in ("dv", "net_xg", "spell", "advantage", "xt")],
        "surfaces": {name: SURFACES[name].name for name in answering.surfaces_of(results)},
        "seasons": matches.select("key", "competition", "season").unique(maintain_order=True).rows(named=True),
        "matches": matches.select("key", "match_id", "date", "stage", "^(home|away)_team.*$")
        .reverse()
        .rows(named=True),
        "teams": teams.rows(named=True),
    }


def _surroundings(results: Results, real: dict[str, Any]) -> dict[str, Any]:
    """The decision's spell, its neighbours in the match, and the address of the match's page."""
    match = results.rows("decisions", [*BRIEF, "action_id", "spell", "period", "seconds"], match_id=real["match_id"])
    match = match.with_columns(clock=MATCH_TIME)
    spell = match.filter(spell=real["spell"]).select(*BRIEF, "action_id")
    if "possession_steps" in results.table_names:
        steps = results.rows("possession_steps", match_id=real["match_id"])
        steps = steps.select("action_id", "epo_goals", "epo_goals_optimal")
        spell = spell.join(steps, on="action_id", how="left", maintain_order="left")
    events = match["event_id"].to_list()
    at, page = events.index(real["event_id"]), f"{REPORT}{match_page(real)}.html"
    return {
        "spell": spell.rows(named=True),
        "clock": match["clock"][at],
        "nearby": events[max(at - NEARBY, 0) : at + NEARBY + 1],
        "report": f"{page}#move-{real['match_id']}-{real['move']}" if page in results.snapshot else None,
    }


def create_app(results: Results) -> Flask:
    """The explorer over these results, and over each snapshot that is published after them."""
    app, turn = Flask(__name__), threading.Lock()
    results.what_if(results.scene((60, 34)), ["shot"])  # loads the critic, so that the first page does not wait
    # Only pages served from this machine may ask: a foreign host name pointed at loopback is refused.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=50_000)

    def question() -> answering.Question:
        return msgspec.json.decode(request.get_data(), type=answering.Question)

    def search() -> Search:
        return msgspec.convert({name: value for name, value in request.args.items() if value}, Search, strict=False)

    @app.before_request
    def follow_the_latest_snapshot() -> None:
        nonlocal results
        g.results = results = results.latest()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(DecisionValueError)
    def refuse(error: Exception) -> Response:
        return _json({"error": str(error)}, 400)

    @app.errorhandler(msgspec.MsgspecError)
    def refuse_unreadable(error: Exception) -> Response:
        return _json({"error": "This address cannot be read. It may have been cut short.", "detail": str(error)}, 400)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/shared/<name>")
    def shared_with_the_report(name: str) -> Response:
        return send_from_directory(str(STATIC), name)

    @app.get("/report/<path:name>")
    def report(name: str) -> Response:
        if REPORT + name not in g.results.snapshot:
            abort(404)
        return Response(g.results.snapshot.read(REPORT + name), mimetype=mimetypes.guess_type(name)[0])

    @app.get("/api/home")
    def overview() -> Response:
        return _json(_overview(g.results))

    @app.get("/api/decisions")
    def decisions() -> Response:
        with turn:  # each search holds copies of the moves for a moment
            return _json(find(g.results, search()))

    @app.get("/api/moment/<path:event_id>")
    def moment(event_id: str) -> Response:
        found = g.results.moment(event_id, match_id=search().match)
        return _json({"moment": found} | _surroundings(g.results, found.decision))

    @app.post("/api/values")
    def values() -> Response:
        with turn:
            return _json(answering.for_the_page(g.results, question()))

    @app.post("/api/picture")
    def picture() -> Response:
        with turn:
            return Response(answering.picture(g.results, question()), mimetype="image/png")

    return app
