"""The explorer's routes. It reads results, and stores nothing."""

import base64
import threading
from typing import Any

import msgspec
import numpy as np
import polars as pl
from flask import Flask, Response, g, request
from msgspec.structs import replace

from decision_value import plots
from decision_value.analysis.verdicts import Verdict
from decision_value.critic.what_if import better_option
from decision_value.errors import DecisionValueError
from decision_value.football.moment import Moment
from decision_value.names import matching
from decision_value.plots.moments import SURFACES, colouring
from decision_value.results import Results

LISTED = 40
_BRIEF = [
    "match_id",
    "action_id",
    "event_id",
    "period",
    "clock",
    "known_as",
    "team_name",
    "opponent",
    "type",
    "outcome",
    "dv",
    "regret",
    "possession",
]
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class Question(msgspec.Struct):
    """A moment as the page has edited it, the surface to show, and the destinations clicked."""

    event_id: str
    moment: Moment
    surface: str = "dv"
    passes: list[tuple[float, float]] = []


def _json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")


def _search(results: Results, text: str, order: str) -> pl.DataFrame:
    """Decisions whose player or team holds every word; `#12` picks a possession."""
    rows = results.decisions
    if match := request.args.get("match", type=int):
        rows = rows.filter(match_id=match)
    words = text.split()[:8]
    for possession in (word[1:] for word in words if word.startswith("#")):
        rows = rows.filter(pl.col("possession").cast(pl.String) == possession)
    if query := " ".join(word for word in words if not word.startswith("#")):
        people = rows.select("player_id", "team_id", "known_as", "player_name", "team_name").unique()
        # Keyed below zero, so that no number typed is taken for an id.
        found = matching(query, {-1 - index: row[2:] for index, row in enumerate(people.rows())})
        rows = rows.join(
            people[[-1 - key for key in found]], on=["player_id", "team_id"], how="semi", maintain_order="left"
        )
    if order == "time":
        return rows.unique(["match_id", "spell"], keep="first", maintain_order=True).head(10 * LISTED)
    kind = Verdict.GOOD if order == "best" else Verdict.MISTAKE
    with_verdict = results.moves.filter(verdict=kind).select("match_id", "action_id")
    rows = rows.join(with_verdict, on=["match_id", "action_id"], how="semi")
    return rows.sort("advantage" if kind is Verdict.GOOD else "regret", descending=True).head(LISTED)


def _possession(results: Results, real: dict[str, Any]) -> pl.DataFrame:
    """The team's decisions in the provider's possession; in the episode, for a file without possession numbers."""
    keys = ["match_id", "period", "team_id", "episode" if real["possession"] is None else "possession"]
    rows = results.decisions.filter(**{key: real[key] for key in keys}).select(_BRIEF)
    if "possession_steps" not in results.table_names:
        return rows
    steps = results.possession_steps.filter(match_id=real["match_id"]).select(
        "action_id", "epo_goals", "epo_goals_optimal"
    )
    return rows.join(steps, on="action_id", how="left", maintain_order="left")


def _answer(results: Results, question: Question) -> tuple[Moment, pl.DataFrame, dict[str, np.ndarray]]:
    """The moment; the values of the choice made, the best option now and each click; and the surfaces."""
    real = results.decision(question.event_id)
    moment = replace(question.moment, ball=(real["x"], real["y"]), decision=real).with_ball(question.moment.ball)
    chosen = (real["type"], moment.decision["aim_x"], moment.decision["aim_y"])
    asked = [
        chosen,
        better_option(results.critic, moment) or chosen,
        *(("pass", *place) for place in question.passes[-6:]),
    ]
    grids = results.pass_surface(moment) if question.surface == "dv" else results.surfaces(moment)
    if question.surface not in grids or question.surface not in SURFACES:
        raise DecisionValueError(f"There is no surface {question.surface!r}.")
    return moment, results.what_if(moment, asked), grids


def create_app(results: Results) -> Flask:
    """The explorer over these results, and over each snapshot that is published after them."""
    app, turn = Flask(__name__), threading.Lock()
    results.what_if(results.scene((60, 34)))  # loads the critic, so that the first page does not wait
    # Only pages served from this machine may ask: a foreign host name pointed at loopback is refused.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=50_000)

    def question() -> Question:
        return msgspec.json.decode(request.get_data(), type=Question)

    @app.before_request
    def follow_the_latest_snapshot() -> None:
        nonlocal results
        g.results = results = results.latest()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(DecisionValueError)
    @app.errorhandler(msgspec.MsgspecError)
    def refuse(error: Exception) -> Response:
        return _json({"error": str(error)}, 400)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/home")
    def overview() -> Response:
        shown = [name for name in SURFACES if g.results.has_policy or name in ("dv", "pitch_control", "xt")]
        matches = g.results.matches.filter(status="ok").select("match_id", "date", "home_team", "away_team").reverse()
        about = {
            "version": g.results.version,
            "simulated": g.results.simulated,
            "providers": g.results.matches["provider"].unique().sort().to_list(),
            "goals": g.results.settings.reward == "goals",
        }
        return _json(about | {"surfaces": shown, "matches": matches.rows(named=True)})

    @app.get("/api/decisions")
    def decisions() -> Response:
        return _json(
            _search(g.results, request.args.get("q", ""), request.args.get("order", "")).select(_BRIEF).rows(named=True)
        )

    @app.get("/api/moment/<event_id>")
    def moment(event_id: str) -> Response:
        found = g.results.moment(event_id)
        return _json({"moment": found, "possession": _possession(g.results, found.decision).rows(named=True)})

    @app.post("/api/values")
    def values() -> Response:
        asked = question()
        with turn:
            _, actions, grids = _answer(g.results, asked)
        label, scale = SURFACES[asked.surface]
        colours, norm = colouring(asked.surface, grids[asked.surface] * scale, grids.get("supported"))
        pixels = (colours.swapaxes(0, 1)[::-1] * 255).astype(np.uint8).tobytes()
        stops = np.asarray(norm.inverse(np.linspace(0, 1, 3))).tolist()
        shots = {name: float(grids[name]) for name in ("shot_probability", "optimal_shot_probability") if name in grids}
        scale_of = {
            "label": label.format(unit=g.results.unit),
            "stops": stops,
            "diverging": asked.surface in ("dv", "pitch_control", "success"),
        }
        return _json(
            {"actions": actions.rows(named=True), "pixels": base64.b64encode(pixels).decode()} | scale_of | shots
        )

    @app.post("/api/picture")
    def picture() -> Response:
        asked = question()
        with turn:
            edited, actions, grids = _answer(g.results, asked)
            real = edited.decision
            title = f"{real['known_as']}, {real['team_name']} v {real['opponent']}, {real['clock']}"
            figure = plots.what_if(edited, actions, grids, asked.surface, title, g.results.simulated, g.results.unit)
            return Response(plots.png(figure, dpi=200), mimetype="image/png")

    return app
