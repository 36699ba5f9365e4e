"""How each team builds up: by side, lane, length and restart against its league, and through whom."""

import polars as pl

from decision_value import pitch
from decision_value.estimation.intervals import mean_with_interval
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.ratings.contributions import passed_to_him
from decision_value.ratings.means import TEAM
from decision_value.ratings.standings import SEASON
from decision_value.valuing.places import AIM_LENGTH, LONG

ASPECTS = ("side", "lane", "length", "restart")
SHORT = 15.0  # metres
LINKS = 15  # that are kept for each team
NEEDED = [
    *TEAM,
    *("team_name", "match_id", "spell", "episode", "player_id", "known_as", "type", "restart", "completed"),
    *("x", "aim_x", "y", "aim_y", "value_added"),
]
_BUILDING = (pl.col("type") == "pass") & (pl.col("x") < 2 * pitch.LENGTH / 3)


def _band(value: pl.Expr, limits: tuple[float, float], names: tuple[str, str, str]) -> pl.Expr:
    low, middle, high = map(pl.lit, names)
    return pl.when(value <= limits[0]).then(low).when(value <= limits[1]).then(middle).otherwise(high)


def _kinds(decisions: pl.DataFrame) -> pl.DataFrame:
    """One row per pass and aspect: open-play passes from behind the final third that go forward, and restarts."""
    length = _band(AIM_LENGTH, (SHORT, LONG), ("short", "medium", "long"))
    side = _band(pl.col("aim_y"), (pitch.WIDTH / 3, 2 * pitch.WIDTH / 3), pitch.SIDES)
    forward = decisions.filter(_BUILDING, IS_OPEN_PLAY, pl.col("aim_x") > pl.col("x"))
    restarts = decisions.filter(pl.col("restart").is_in(["goal_kick", "throw_in", "free_kick", "corner"]), type="pass")
    ways: list[tuple[pl.DataFrame, str, pl.Expr | pl.Series]] = [
        (forward, "side", side),
        (forward, "lane", pl.Series(pitch.lane_of(forward["aim_y"].to_numpy()), dtype=pl.String)),
        (forward, "length", length),
        (restarts, "restart", pl.format("{} {}", length, pl.col("restart").str.replace("_", " "))),
    ]
    return pl.concat(
        rows.select(
            *TEAM,
            "team_name",
            "match_id",
            "episode",
            "value_added",
            aspect=pl.lit(aspect),
            among=pl.col("restart").fill_null(""),
            kind=kind,
        )
        for rows, aspect, kind in ways
    )


def build_up_table(decisions: pl.DataFrame) -> pl.DataFrame:
    """One row per team, aspect and kind: its share of the team's such passes, and what each added."""
    passes, of_kind = _kinds(decisions), [*SEASON, "aspect", "kind"]
    every = passes.select(*SEASON, "aspect", "among", option="kind").unique()
    rows = passes.join(every, on=[*SEASON, "aspect", "among"], maintain_order="left")
    is_so = pl.col("kind") == pl.col("option")
    rows = rows.with_columns(
        share=is_so.cast(pl.Float64), value_added=pl.when(is_so).then("value_added"), kind="option"
    )
    by = [*TEAM, "aspect", "kind"]
    table = rows.group_by(by).agg(pl.last("team_name"), passes=pl.count("value_added"))
    for value in ("share", "value_added"):
        league = rows.group_by(of_kind).agg(pl.mean(value).alias(f"league_{value}"))
        own = mean_with_interval(rows, value, by, of_kind).drop("^.*_(variance|spread)$")
        table = table.join(own, on=by, how="left").join(league, on=of_kind)
    return table.with_columns(pl.col("share_low", "share_high").clip(0, 1)).sort(by)


def link_table(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each team's commonest pairs of passer and receiver in open play behind the final third."""
    rows = decisions.with_columns(
        linked=passed_to_him().shift(-1),
        receiver_id=pl.col("player_id").shift(-1),
        receiver=pl.col("known_as").shift(-1),
    ).filter("linked", _BUILDING, IS_OPEN_PLAY)
    table = rows.group_by(*TEAM, "receiver_id", passer_id="player_id").agg(
        pl.last("team_name", "receiver"),
        pl.mean("value_added"),
        passer=pl.last("known_as"),
        passes=pl.len(),
        metres_forward=(pl.col("aim_x") - pl.col("x")).mean(),
    )
    table = table.with_columns(share=pl.col("passes") / pl.col("passes").sum().over(TEAM))
    table = table.sort(*TEAM, -pl.col("share"), "passer_id", "receiver_id")
    return table.filter(pl.int_range(pl.len()).over(TEAM) < LINKS)
