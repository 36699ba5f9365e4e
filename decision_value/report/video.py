"""The clips that a page offers for download. video.js adds the reader's offsets, and writes the file."""

import polars as pl

from decision_value.presenting.clips import COLUMNS, LEAD, period_lengths, spans
from decision_value.presenting.sportscode import LABELS, codes
from decision_value.presenting.wording import MATCH_TIME
from decision_value.report.moments import behind_goals
from decision_value.store.table_schema import Row

_GOAL = ["match_id", "goal"]


def _goal_clips(goals: pl.DataFrame, lead_ups: pl.DataFrame) -> pl.DataFrame:
    """One clip for each goal, own goals too, from the first of the moves behind it."""
    starts = lead_ups.group_by(_GOAL).agg(pl.min("start_seconds"))
    rows = goals.join(starts, on=_GOAL, how="left").with_columns(pl.col("start_seconds").fill_null(pl.col("seconds")))
    return spans(rows, LEAD, LEAD).with_columns(code=pl.lit("Goals"), outcome="kind")


def clips_of(shown: pl.DataFrame, goals: pl.DataFrame, matches: pl.DataFrame) -> pl.DataFrame:
    """Every goal, and every move that is `shown`. `goal` is the goal that a clip belongs to, and `scorer` names it."""
    lead_ups, at_home = behind_goals(shown, goals), pl.col("team_id") == pl.col("home_team_id")
    scored = goals.filter(pl.col("kind") != "shoot_out").join(matches, on="match_id").with_columns(clock=MATCH_TIME)
    scored = scored.with_columns(
        goal="action_id",
        team_name=pl.when(at_home).then("home_team").otherwise("away_team"),
        opponent=pl.when(at_home).then("away_team").otherwise("home_team"),
        scorer=pl.format("{} {}", "clock", "known_as"),
    )
    played = spans(shown, LEAD, LEAD).join(lead_ups.select(*_GOAL, "move"), on=["match_id", "move"], how="left")
    played = played.unique(["match_id", "move"]).join(scored.select(*_GOAL, "scorer"), on=_GOAL, how="left")
    played = played.with_columns(code=codes(played)).select(*COLUMNS, "goal", "scorer", "code")
    both = pl.concat([played, _goal_clips(scored, lead_ups)], how="diagonal_relaxed").select(played.columns)
    return both.sort("date", "match_id", "period", "start", "move")


def clips_of_player(clips: pl.DataFrame, player_id: int) -> pl.DataFrame:
    """His own, and the whole of each goal that he had a part in."""
    his = pl.col("player_id") == player_id
    return clips.filter(his | (pl.col("goal").is_not_null() & his.any().over(_GOAL)))


def videos(matches: pl.DataFrame, decisions: pl.DataFrame) -> dict[int, Row]:
    """Each match's title, and the length of each of its periods."""
    lengths = period_lengths(decisions).rows_by_key("match_id")
    return {
        match["match_id"]: {
            "id": str(match["match_id"]),
            "title": f"{match['home_team']} v {match['away_team']}, {match['date'] or 'undated'}",
            "periods": lengths.get(match["match_id"], []),
        }
        for match in matches.rows(named=True)
    }


def offer(clips: pl.DataFrame, of_match: dict[int, Row], simulated: bool) -> Row:
    """What video.js reads. Ids go as text, since a page's numbers are not exact past 15 digits."""
    rows = clips.drop("goal").rename({"scorer": "goal"})
    rows = rows.with_columns(pl.col("match_id", "player_id", "date").cast(pl.String), pl.selectors.float().round(4))
    if simulated:
        rows = rows.with_columns(data=pl.lit("simulated"))
    return {
        "matches": [of_match[match_id] for match_id in clips["match_id"].unique(maintain_order=True)],
        "labels": list((LABELS | {"Goal": "goal", "Data": "data"}).items()),
        "columns": rows.columns,
        "rows": rows.rows(),
    }
