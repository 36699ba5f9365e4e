"""Ratings of teams, zones, action types and players (sections 4.3.2 and 4.3.3)."""

import polars as pl

from decision_value import pitch
from decision_value.analysis import bootstrap
from decision_value.analysis.intervals import mean_with_interval, shrink
from decision_value.analysis.measures import HALF, split_half_reliability
from decision_value.analysis.standings import SEASON
from decision_value.football.actions import CONFIDENT, IS_OPEN_PLAY
from decision_value.store.manifests import Split

VALUES = ("dv", "advantage", "regret", "excess_regret", "execution")
TEAM = [*SEASON, "team_id"]
PLAYER = [*SEASON, "team_id", "player_id", "position"]
MIN_WEIGHT = 0.15  # a rating that is less than this the player's own gets no rank
ALL_CLUBS = "all clubs"
NEEDED = [
    *PLAYER,
    "dv",
    "advantage",
    "regret",
    "execution",
    "x",
    "y",
    "match_id",
    "episode",
    "date",
    "type",
    "restart",
    "net_xg",
    "zone",
    "split",
    "aim_confidence",
    "outcome",
    "team_name",
    "opponent_id",
    "opponent",
    "player_name",
    "known_as",
    "competition",
    "season",
]


def rate(decisions: pl.DataFrame, by: list[str], peers: list[str], values: tuple[str, ...] = VALUES) -> pl.DataFrame:
    """Per group, over open play or, where restarts are what is grouped, over those: counts, and each value's mean,
    interval and difference from the peers' mean.

    Regret counts only the decisions whose aim is known with confidence. It grows with what is at stake, so a side
    that reaches the box more often has more of it; `excess_regret` takes off the season's mean regret in that place.
    """
    regret = pl.when(pl.col("aim_confidence") >= CONFIDENT).then("regret")
    place = pl.col("x") // 7, (pl.col("y") - pitch.WIDTH / 2).abs() // 12
    decisions = decisions.filter(("restart" in by) != IS_OPEN_PLAY).with_columns(
        regret=regret,
        excess_regret=regret - regret.mean().over(*SEASON, *place),
        turnover=(pl.col("outcome") == "lost").cast(pl.Float64),
    )
    table = decisions.group_by(by, maintain_order=True).agg(
        pl.col("competition", "season").last(),
        decisions=pl.len().cast(pl.Int64),
        matches=pl.col("match_id").n_unique().cast(pl.Int64),
        in_sample_share=(pl.col("split") != Split.HELD_OUT).mean(),
    )
    for value in values:
        league = decisions.group_by(peers).agg(pl.col(value).mean().alias(f"league_{value}"))
        table = table.join(mean_with_interval(decisions, value, by, peers), on=by, how="left", nulls_equal=True)
        table = table.join(league, on=peers).with_columns(
            (pl.col(value) - pl.col(f"league_{value}")).alias(f"{value}_vs_league")
        )
    return table.sort(by, nulls_last=True)


def _finish(table: pl.DataFrame, decisions: pl.DataFrame) -> pl.DataFrame:
    """Drop the working columns, and put names beside ids."""
    names = {"team_id": ["team_name"], "player_id": ["player_name", "known_as"]}
    for key in [key for key in names if key in table.columns]:
        lookup = decisions.select(*SEASON, key, *names[key]).unique([*SEASON, key], keep="last")
        table = table.join(lookup, on=[*SEASON, key], how="left", maintain_order="left")
    first = [*SEASON, "competition", "season", "team_id", "team_name", "player_id", "player_name", "known_as"]
    first = [name for name in first if name in table.columns]
    return table.select(*first, pl.exclude(*first, "^.*_(variance|spread)$"))


def _per_90(minutes: pl.Expr) -> dict[str, pl.Expr]:
    return {
        f"{value}_per_90": pl.col(value) * pl.col("decisions") * 90 / pl.when(minutes > 0).then(minutes)
        for value in VALUES
    }


def _counts(decisions: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """Open-play shots, and the restarts that stand beside the ratings."""
    return decisions.group_by(by).agg(
        shots_per_match=((pl.col("type") == "shot") & IS_OPEN_PLAY).sum() / pl.col("match_id").n_unique(),
        restarts=(~IS_OPEN_PLAY).sum(),
        restart_advantage=pl.col("advantage").filter(~IS_OPEN_PLAY).mean(),
    )


def _as_defended(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each decision credited to the team that faced it, in that team's own zones."""
    return decisions.with_columns(
        team_id="opponent_id", team_name="opponent", zone=pl.col("zone").replace(pitch.ZONES, pitch.ZONES[::-1])
    )


def team_table(
    decisions: pl.DataFrame, faced: pl.DataFrame, results: pl.DataFrame, minutes: pl.DataFrame
) -> pl.DataFrame:
    """The league table (Table 5.3). `faced` are the decisions that count as conceded; `results` give the points."""
    conceded = rate(_as_defended(faced), TEAM, SEASON, ("dv", "advantage")).select(
        *TEAM, pl.col("^(dv|advantage)(_low|_high)?$").name.prefix("conceded_")
    )
    points = results.group_by(TEAM).agg(played=pl.len().cast(pl.Int64), points=pl.col("points").sum())
    longest = minutes.group_by(*TEAM, "match_id", "player_id", maintain_order=True).agg(pl.col("minutes").sum())
    played = longest.group_by(*TEAM, "match_id", maintain_order=True).agg(pl.col("minutes").max())
    table = shrink(rate(decisions, TEAM, SEASON), "advantage", SEASON, SEASON)
    for part in (conceded, points, _counts(decisions, TEAM), played.group_by(TEAM).agg(pl.col("minutes").sum())):
        table = table.join(part, on=TEAM, how="left", maintain_order="left")
    table = table.with_columns(points_per_match=pl.col("points") / pl.col("played"), **_per_90(pl.col("minutes")))
    ranked = {"dv_rank": pl.when(pl.col("matches") > 1).then("dv"), "points_rank": pl.col("points_per_match")}
    table = table.with_columns(
        **{name: by.rank("min", descending=True).over(SEASON).cast(pl.Int64) for name, by in ranked.items()}
    )
    return _finish(table.sort(*SEASON, "dv", descending=[False, False, True]), decisions)


def breakdown(
    decisions: pl.DataFrame, by: list[str], within: list[str], values: tuple[str, ...] = VALUES
) -> pl.DataFrame:
    """Groups of `by`, each split by `within` and set against the season's mean there."""
    return _finish(rate(decisions, list(dict.fromkeys(by + within)), SEASON + within, values), decisions)


def restart_table(decisions: pl.DataFrame) -> pl.DataFrame:
    """What each team made of each kind of restart."""
    return breakdown(decisions, TEAM, ["restart"], ("dv", "advantage", "net_xg"))


def zone_table(decisions: pl.DataFrame, within: str = "zone") -> pl.DataFrame:
    """What each team made of the ball, and how often it lost it."""
    return breakdown(decisions, TEAM, [within], (*VALUES, "turnover"))


def conceded_table(decisions: pl.DataFrame, within: str = "zone") -> pl.DataFrame:
    """What opponents made of the ball against each team, and how often they lost it."""
    return breakdown(_as_defended(decisions), TEAM, [within], ("dv", "advantage", "turnover"))


def _reliability(decisions: pl.DataFrame) -> pl.DataFrame:
    rows = [
        (*season, *bootstrap.summarise(split_half_reliability(part, "advantage")[0]))
        for season, part in decisions.filter(IS_OPEN_PLAY).partition_by(SEASON, as_dict=True).items()
    ]
    schema = dict.fromkeys(SEASON, pl.Int64) | dict.fromkeys(
        ["reliability", "reliability_low", "reliability_high"], pl.Float64
    )
    return pl.DataFrame(rows, schema=schema, orient="row")


def player_table(decisions: pl.DataFrame, minutes: pl.DataFrame) -> pl.DataFrame:
    """Players by season, club and position played. After a transfer there is also a `combined` row, with no club."""
    peers, who = [*SEASON, "position"], [*SEASON, "player_id", "position"]
    moved = decisions.filter(pl.col("team_id").n_unique().over(*SEASON, "player_id") > 1)
    minutes = pl.concat([minutes, minutes.with_columns(team_id=pl.lit(None, pl.Int64))])
    reliability = _reliability(decisions)

    def rated(rows: pl.DataFrame, combined: bool) -> pl.DataFrame:
        table = shrink(rate(rows, PLAYER, peers), "advantage", peers, SEASON)
        table = table.join(_counts(rows, PLAYER), on=PLAYER, nulls_equal=True).with_columns(combined=combined)
        return _ranked(table.join(reliability, on=SEASON), peers)

    table = rated(decisions, combined=False)
    if len(moved):  # each is rated among the season's other players, who count once in either table
        clubless = rated(decisions.with_columns(team_id=pl.lit(None, pl.Int64)), combined=True)
        table = pl.concat([table, clubless.join(moved, on=who, how="semi")])
    table = table.join(minutes.group_by(PLAYER).agg(pl.col("minutes").sum()), on=PLAYER, how="left", nulls_equal=True)
    table = table.with_columns(**_per_90(pl.col("minutes")))
    table = table.sort(
        [*peers, "rank", "rating", "player_id", "team_id"],
        descending=[False] * 4 + [True, False, False],
        nulls_last=True,
    )
    return _finish(table, decisions).with_columns(pl.col("team_name").fill_null(ALL_CLUBS))


def _ranked(table: pl.DataFrame, peers: list[str]) -> pl.DataFrame:
    count = pl.col("decisions")
    below_average, too_few = count < count.mean().over(peers), (count < HALF) | (pl.col("matches") < 2)
    withheld = (
        pl.when(below_average)
        .then(pl.lit("fewer decisions than the position's average"))  # section 5.3.2
        .when(too_few)
        .then(pl.lit(f"under {HALF} decisions, or a single match"))
        .when(pl.col("reliability_low").fill_null(0) <= 0)
        .then(pl.lit("the rating is not shown to repeat this season"))
        .when(pl.col("rating_weight") < MIN_WEIGHT)
        .then(pl.lit("too little to tell from the position's average"))
    )
    rank = pl.when(pl.col("rank_withheld").is_null()).then("rating").rank("min", descending=True).over(peers)
    enough = ~(below_average | too_few)
    return table.with_columns(enough_decisions=enough, rank_withheld=withheld).with_columns(rank=rank.cast(pl.Int64))
