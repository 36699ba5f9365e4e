"""A match review: both sides against their own norms, and the moments to watch again."""

from typing import Any

import polars as pl

from decision_value.analysis import ratings
from decision_value.errors import SettingsError
from decision_value.report.build import common
from decision_value.report.site import Site
from decision_value.report.team import drawn, moments_of, notable
from decision_value.results import Results

CLIPS = 10  # of each kind, per side, in the video analyst's list
_CLIP_COLUMNS = [
    "period",
    "clock",
    "seconds",
    "team_name",
    "player_name",
    "list",
    "type",
    "outcome",
    "advantage",
    "regret",
    "explanation",
    "best_type",
    "x",
    "y",
    "aim_x",
    "aim_y",
    "best_x",
    "best_y",
    "match_id",
    "event_id",
]


def find_match(results: Results, match: str, team_id: int | None) -> dict[str, Any]:
    """The row of `matches` for an id, or for 'latest': the team's latest valued match, or anyone's."""
    matches = results.matches
    if team_id is not None:
        matches = matches.filter((pl.col("home_team_id") == team_id) | (pl.col("away_team_id") == team_id))
    found = (
        matches.filter(status="ok")
        if match.lower() == "latest"
        else matches.filter(pl.col("match_id").cast(pl.String) == match)
    )
    if found.is_empty():
        raise SettingsError(
            f"There is no match {match!r}{'' if team_id is None else ' of that team'}. Give a match id, or latest."
        )
    row = found.row(-1, named=True)
    if row["status"] != "ok":
        raise SettingsError(f"Match {match} was not valued: {row['reason']}")
    return row


def _against_norm(today: dict[str, Any], norm: dict[str, Any] | None, value: str) -> str:
    if not norm or today[value] is None or norm[value] is None:
        return "no other match to compare"
    margin = sum((row[f"{value}_high"] - row[value]) ** 2 for row in (today, norm)) ** 0.5
    difference = (today[value] - norm[value]) * (-1 if "regret" in value else 1)
    return "as usual" if abs(difference) <= margin else "better" if difference > 0 else "worse"


def build_review(results: Results, match: dict[str, Any], team_id: int | None = None) -> dict[str, bytes]:
    """index.html and its files. `team_id`'s side comes first."""
    site, match_id = Site(common(results, menu=False)), match["match_id"]
    season = results.decisions.filter(competition_id=match["competition_id"], season_id=match["season_id"])
    season = season.with_columns(today=pl.col("match_id") == match_id)
    rated = ratings.breakdown(season, [*ratings.TEAM, "today"], [])
    sides, clips = [], []
    for side in sorted((match["home_team_id"], match["away_team_id"]), key=lambda side: side != team_id):
        rows = {row["today"]: row for row in rated.filter(team_id=side).rows(named=True)}
        if True not in rows:
            continue
        moves = results.moves.filter(match_id=match_id, team_id=side)
        verdicts = {value: _against_norm(rows[True], rows.get(False), value) for value in ratings.VALUES}
        sides.append(
            {
                "today": rows[True],
                "norm": rows.get(False),
                "verdicts": verdicts,
                "moments": drawn(site, moments_of(results, moves)),
            }
        )
        clips += [moments.with_columns(list=pl.lit(name)) for name, moments in notable(moves, CLIPS).items()]
    download = site.download("moments", pl.concat(clips).select(_CLIP_COLUMNS).sort("period", "seconds"))
    site.page("index", "review", match=match, sides=sides, download=download)
    return site.files
