"""A match's page: how value built up, the goals and the moves behind them, and each side's best and worst."""

from pathlib import Path

import numpy as np
import polars as pl

from decision_value.football.match import PERIOD_STARTS
from decision_value.presenting.clips import clip_table, period_lengths
from decision_value.presenting.wording import MATCH_TIME
from decision_value.ratings import means as ratings
from decision_value.report import video
from decision_value.report.moments import behind_goals, notable, shown_moves
from decision_value.report.site import Site, match_page
from decision_value.results import Results
from decision_value.store.table_schema import Row

MOST_MOVES = 1000  # of a kind: all, in effect
QUARTER = 15  # minutes between the chart's ticks


def result_words(match: Row, goals: pl.DataFrame, extra_time: bool) -> str:
    (home, away), score = (match["home_team"], match["away_team"]), (match["home_score"], match["away_score"])
    after = " after extra time" if extra_time else ""
    if score[0] != score[1]:
        winner, loser = (home, away) if score[0] > score[1] else (away, home)
        return f"{winner} beat {loser} {max(score)}–{min(score)}{after}."
    kicks = goals.filter("scored", kind="shoot_out")["team_id"].to_list()
    tally = kicks.count(match["home_team_id"]), kicks.count(match["away_team_id"])
    drew = f"{home} and {away} drew {score[0]}–{score[1]}{after}"
    if tally[0] == tally[1]:
        return f"{drew}."
    return f"{drew}, and {home if tally[0] > tally[1] else away} won the shoot-out {max(tally)}–{min(tally)}."


def _timeline(decisions: pl.DataFrame, goals: pl.DataFrame, team_ids: list[int]) -> Row:
    """Each side's value added so far, minute by minute, with the periods laid end to end."""
    lengths = dict(period_lengths(decisions).select("period", "seconds").rows())
    starts = dict(zip(lengths, np.cumsum([0, *lengths.values()]).tolist(), strict=False))
    minute = (pl.col("period").replace_strict(starts, default=None, return_dtype=pl.Float64) + pl.col("seconds")) / 60
    lines = []
    for team_id in team_ids:
        own = decisions.filter(team_id=team_id).select(
            at=(2 * minute).ceil() / 2, so_far=pl.col("value_added").cum_sum().round(3)
        )
        lines.append([[0, 0], *own.unique("at", keep="last", maintain_order=True).rows()])
    scored = goals.filter(pl.col("kind") != "shoot_out").select("team_id", at=minute.round(1)).drop_nulls()
    return {
        "lines": lines,
        "goals": [{"side": team_ids.index(team_id), "at": at} for team_id, at in scored.rows()],
        "ticks": [
            {"at": round(start / 60 + played, 1), "minute": PERIOD_STARTS[period] + played, "kick_off": not played}
            for period, start in starts.items()
            for played in range(0, 45 if period <= 2 else QUARTER, QUARTER)
            if played <= lengths[period] / 60
        ],
    }


def write_match(
    site: Site, match: Row, tables: dict[str, pl.DataFrame], name: str = "", norms: list[Row] | None = None
) -> None:
    """`tables` hold this match's rows alone, so that no other match can change the page."""
    decisions, goals, shown = tables["decisions"], tables["goals"].with_columns(clock=MATCH_TIME), tables["shown"]
    sides: list[Row] = []
    for end in ("home", "away"):
        own = decisions.filter(team_id=match[f"{end}_team_id"])
        side = match | {"team_id": match[f"{end}_team_id"], "team_name": match[f"{end}_team"]}
        moments = notable(shown.filter(team_id=side["team_id"]), MOST_MOVES)
        sides.append(side | {"added": own["value_added"].sum(), "xg": own["xg"].sum(), "moments": moments})
    lead_ups, listing = behind_goals(shown, goals), pl.DataFrame([match])
    wanted = shown.filter(pl.col("verdict").is_not_null() | pl.col("move").is_in(lead_ups["move"].to_list()))
    clips = video.clips_of(wanted, goals, listing)
    site.page(
        name or match_page(match),
        "match",
        norms=norms or [],
        clips=video.offer(clips, video.videos(listing, decisions), site.common["simulated"]),
        match=match,
        result=result_words(match, goals, bool((decisions["period"] > 2).any())),
        sides=sides,
        timeline=_timeline(decisions, goals, [side["team_id"] for side in sides]),
        scored=[
            goal | {"moves": lead_ups.filter(goal=goal["action_id"]).rows(named=True)}
            for goal in goals.filter(pl.col("kind") != "shoot_out").rows(named=True)
        ],
        kicks=goals.filter(kind="shoot_out").rows(named=True),
    )


def _against_norm(today: Row, norm: Row | None, value: str) -> str:
    if not norm or today[value] is None or norm[value] is None:
        return "nothing to compare"
    margin = sum((row[f"{value}_high"] - row[value]) ** 2 for row in (today, norm)) ** 0.5
    difference = (today[value] - norm[value]) * (-1 if "regret" in value else 1)
    if abs(difference) <= margin:
        return "as usual"
    return "better" if difference > 0 else "worse"


def write_review(results: Results, folder: Path, match: Row, team_id: int | None = None) -> None:
    """The match's page by itself, with both sides against their own norms, `team_id`'s first, and times for video."""
    site, mine = Site.of(results, folder, match_id=match["match_id"]), pl.col("match_id") == match["match_id"]
    season = results.rows("decisions", competition_id=match["competition_id"], season_id=match["season_id"])
    rated, norms = ratings.breakdown(season.with_columns(today=mine), [*ratings.TEAM, "today"], []), []
    for today in rated.filter("today").sort(pl.col("team_id").ne_missing(team_id)).rows(named=True):
        norm = next(iter(rated.filter(team_id=today["team_id"], today=False).rows(named=True)), None)
        norms.append(
            {"today": today, "norm": norm, "verdicts": {v: _against_norm(today, norm, v) for v in ratings.VALUES}}
        )
    decisions, goals, moves = (
        results.rows(name, match_id=match["match_id"]) for name in ("decisions", "goals", "moves")
    )
    site.download("moments", clip_table(moves.drop_nulls("verdict"), decisions, {}))
    tables = {"decisions": decisions, "goals": goals, "shown": shown_moves(results, moves, goals)}
    write_match(site, match, tables, "index", norms)
    site.scripts_and_styles()
