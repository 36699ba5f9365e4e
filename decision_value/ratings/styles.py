"""How each team plays, counted from the events: where the ball changes hands, and what follows in ten seconds."""

import polars as pl

from decision_value import pitch
from decision_value.estimation.intervals import mean_with_interval
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.ratings.means import TEAM
from decision_value.ratings.standings import SEASON

TRANSITION = 10.0  # seconds
HALFWAY, FINAL_THIRD = pitch.LENGTH / 2, 2 * pitch.LENGTH / 3
NEEDED = [
    *(*TEAM, "opponent_id", "match_id", "period", "seconds", "spell", "type", "restart", "outcome"),
    *("x", "y", "end_x", "end_y", "xg", "under_pressure"),
]
_SPELL = ["match_id", "spell"]
_ZONES = pl.DataFrame({"zone": pitch.ZONES})


def _spells(decisions: pl.DataFrame) -> pl.DataFrame:
    """One row per spell that began by winning the ball in open play, with what its first seconds brought."""
    early = pl.col("seconds") - pl.first("seconds") <= TRANSITION
    reached = pl.when(pl.col("outcome") == "kept").then("end_x").otherwise("x")
    spells = decisions.group_by(_SPELL, maintain_order=True).agg(
        pl.first(*TEAM, "opponent_id", "period", "seconds", "type", "restart", "x", "y"),
        ended=pl.last("outcome"),
        furthest=reached.filter(early).max(),
        early_xg=pl.col("xg").filter(early).sum(),
    )

    def neighbour(name: str, by: int) -> pl.Expr:
        return pl.col(name).shift(by).over("match_id", "period")

    # A clearance does not win the ball, and nor does picking up a shot.
    spells = spells.with_columns(
        won=IS_OPEN_PLAY
        & (pl.col("type") != "clearance")
        & (neighbour("team_id", 1) == pl.col("opponent_id"))
        & neighbour("ended", 1).is_in(["lost", "cleared"])
    )
    won_back = neighbour("won", -1) & (neighbour("seconds", -1) - pl.col("seconds") <= TRANSITION)
    return spells.with_columns(won_back=won_back.fill_null(False)).filter("won")


def _set_ups(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each open-play shot's xG, placed where the pass for it was played, or else where its spell began."""
    before = (pl.col("type") == "pass") | pl.col("spell").is_first_distinct().over("match_id")
    placed = decisions.with_columns(
        pl.when(before).then(pl.struct("x", "y", open=IS_OPEN_PLAY)).forward_fill().over(_SPELL).alias("set_up")
    )
    return placed.filter(IS_OPEN_PLAY, type="shot").drop("x", "y").unnest("set_up").filter("open")


def _zoned(rows: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
    return rows.with_columns(
        at=pl.Series(pitch.zone_of(rows.select(f"{prefix}x", f"{prefix}y").to_numpy()), dtype=pl.String)
    )


def _turned(rows: pl.DataFrame) -> pl.DataFrame:
    """The same rows as the other side's, seen from its end."""
    return rows.with_columns(
        team_id="opponent_id", opponent_id="team_id", x=pitch.LENGTH - pl.col("x"), y=pitch.WIDTH - pl.col("y")
    )


def _conceded(decisions: pl.DataFrame) -> pl.DataFrame:
    """One row per team, match and zone, with the xG that opponents set up from there, and all their shots."""
    sides = _turned(decisions).select(*TEAM, "match_id").unique(maintain_order=True).join(_ZONES, how="cross")
    made = (
        _zoned(_turned(_set_ups(decisions)))
        .group_by("team_id", "match_id", zone="at")
        .agg(pl.sum("xg"), shots=pl.len())
    )
    return sides.join(made, on=["team_id", "match_id", "zone"], how="left", maintain_order="left").with_columns(
        pl.col("xg").fill_null(0), spell=0, shots=pl.col("shots").sum().over("team_id", "match_id")
    )


def _cases(decisions: pl.DataFrame) -> dict[str, tuple[pl.DataFrame, pl.Expr]]:
    """For each measure, the rows that it is a mean over, and of what."""
    won, in_play = _spells(decisions), decisions.filter(IS_OPEN_PLAY)
    won_deep, building = won.filter(pl.col("x") < HALFWAY), _turned(in_play.filter(pl.col("x") < HALFWAY))
    won_short = won.filter(pl.col("x") <= FINAL_THIRD)  # a chance from a ball won beyond it is the press's
    is_lost, breaks = pl.col("outcome") == "lost", pl.col("furthest") > FINAL_THIRD
    is_there = pl.col("at") == pl.col("zone")
    return {
        "block": (_turned(in_play), pl.col("x")),
        "height": (won, pl.col("x")),
        "pressure": (building, pl.col("under_pressure")),
        "high_wins": (building, is_lost & (pl.col("end_x") < HALFWAY)),
        "counters": (won_deep, breaks),
        "counter_xg": (won_short, pl.col("early_xg")),
        "won_back": (_turned(won), pl.col("won_back")),
        "countered": (_turned(won_deep), breaks),
        "countered_xg": (_turned(won_short), pl.col("early_xg")),
        "won": (_zoned(won).join(_ZONES, how="cross"), is_there),
        "lost": (_zoned(in_play.filter(is_lost), "end_").join(_ZONES, how="cross"), is_there),
        "conceded": (_conceded(decisions), pl.col("xg")),
    }


def style_table(decisions: pl.DataFrame, sides: pl.DataFrame | None = None) -> pl.DataFrame:
    """One row per team and measure, and for `won`, `lost` and `conceded` per zone of its own.

    `decisions` are both teams', in order; only these `sides` of their matches count, if any are given. Each row has a
    `value` with its interval, its number of `cases` and the season's `average`.
    """
    rows = pl.concat(
        cases.select(
            *TEAM,
            "match_id",
            episode=pl.col("spell").cast(pl.Int64),
            measure=pl.lit(name),
            zone=pl.col("zone") if name in ("won", "lost", "conceded") else pl.lit("all"),
            value=value.cast(pl.Float64),
            cases=(pl.col("shots") if name == "conceded" else pl.lit(1)).cast(pl.Int64),
        )
        for name, (cases, value) in _cases(decisions.select(NEEDED)).items()
    ).drop_nulls("value")
    if sides is not None:
        rows = rows.join(sides, on=["match_id", "team_id"], how="semi", maintain_order="left")
    by, peers = [*TEAM, "measure", "zone"], [*SEASON, "measure", "zone"]
    # A measure at a time, since a small group borrows its spread from all the rows that it is given with.
    means = pl.concat(mean_with_interval(own, "value", by, peers) for own in rows.partition_by("measure"))
    table = means.drop("value_variance", "value_spread").join(rows.group_by(by).agg(pl.sum("cases")), on=by)
    return table.join(rows.group_by(peers).agg(average=pl.mean("value")), on=peers).sort(by)
