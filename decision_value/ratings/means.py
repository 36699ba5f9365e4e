"""Ratings of teams, zones, action types and players (sections 4.3.2 and 4.3.3)."""

import polars as pl

from decision_value import pitch
from decision_value.estimation.intervals import mean_with_interval
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.ratings.standings import SEASON
from decision_value.store.manifests import Split
from decision_value.valuing.verdicts import SURE_OF_AIM

VALUES = ("dv", "advantage", "regret", "excess_regret", "execution")
TEAM = [*SEASON, "team_id"]
PLAYER = [*SEASON, "team_id", "player_id", "position"]
_STANDING = ["rating", "rating_low", "rating_high", "rating_weight", "rank", "rank_low", "rank_high"]
ALL_CLUBS = "all clubs"
NEEDED = [
    *(*PLAYER, "competition", "season", "team_name", "opponent_id", "opponent", "player_name", "known_as"),
    *("match_id", "date", "split", "episode", "type", "restart", "outcome", "x", "y", "zone", "aim_confidence"),
    *("dv", "advantage", "regret", "execution", "net_xg"),
]


def rate(decisions: pl.DataFrame, by: list[str], peers: list[str], values: tuple[str, ...] = VALUES) -> pl.DataFrame:
    """Per group, over open play or, where restarts are what is grouped, over those: counts, and each value's mean,
    interval and difference from the peers' mean.

    Regret counts only the decisions whose aim is known with confidence. It grows with what is at stake, so a side
    that reaches the box more often has more of it; `excess_regret` takes off the season's mean regret in that place.
    """
    regret = pl.when(SURE_OF_AIM).then("regret")
    place = pl.col("x") // 7, (pl.col("y") - pitch.WIDTH / 2).abs() // 12
    decisions = decisions.filter(~IS_OPEN_PLAY if "restart" in by else IS_OPEN_PLAY).with_columns(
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
    """Regret has none: one better option would have changed every later moment, so regrets do not add up."""
    return {
        f"{value}_per_90": pl.col(value) * pl.col("decisions") * 90 / pl.when(minutes > 0).then(minutes)
        for value in ("dv", "advantage", "execution")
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


def team_means(decisions: pl.DataFrame, faced: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """Each team's means. `faced` are the decisions that count as conceded; `results` give the points."""
    conceded = rate(_as_defended(faced), TEAM, SEASON, ("dv", "advantage")).select(
        *TEAM, pl.col("^(dv|advantage)(_low|_high)?$").name.prefix("conceded_")
    )
    points = results.group_by(TEAM).agg(played=pl.len().cast(pl.Int64), points=pl.col("points").sum())
    table = rate(decisions, TEAM, SEASON)
    for part in (conceded, points, _counts(decisions, TEAM)):
        table = table.join(part, on=TEAM, how="left", maintain_order="left")
    return _finish(table, decisions)


def team_table(means: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """The league table (Table 5.3), from `team_means` and the teams' profiles."""
    table = means.join(profiles.select(*TEAM, *_STANDING, "minutes"), on=TEAM, how="left", maintain_order="left")
    table = table.with_columns(points_per_match=pl.col("points") / pl.col("played"), **_per_90(pl.col("minutes")))
    ranked = {"dv_rank": pl.when(pl.col("matches") > 1).then("dv"), "points_rank": pl.col("points_per_match")}
    table = table.with_columns(
        **{name: by.rank("min", descending=True).over(SEASON).cast(pl.Int64) for name, by in ranked.items()}
    )
    return table.sort(*SEASON, "dv", descending=[False, False, True])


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


def player_means(decisions: pl.DataFrame, minutes: pl.DataFrame) -> pl.DataFrame:
    """Players by season, club and position played. After a transfer there is also a `combined` row, with no club."""
    peers, who = [*SEASON, "position"], [*SEASON, "player_id"]
    has_moved = pl.col("team_id").n_unique().over(who) > 1
    clubless = pl.lit(None, pl.Int64).alias("team_id")

    def rated(rows: pl.DataFrame, combined: bool) -> pl.DataFrame:
        table = rate(rows, PLAYER, peers).join(_counts(rows, PLAYER), on=PLAYER, nulls_equal=True)
        return table.with_columns(combined=combined)

    table = rated(decisions, combined=False)
    if len(moved := decisions.filter(has_moved)):
        table = pl.concat([table, rated(decisions.with_columns(clubless), True).join(moved, on=who, how="semi")])
    played = pl.concat([minutes, minutes.with_columns(clubless)]).group_by(PLAYER).agg(pl.sum("minutes"))
    table = table.join(played, on=PLAYER, how="left", nulls_equal=True).with_columns(**_per_90(pl.col("minutes")))
    table = _finish(table.sort(PLAYER, nulls_last=True), decisions)
    return table.with_columns(pl.col("team_name").fill_null(ALL_CLUBS))


def player_table(means: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """`player_means` with each player's own rating. His rank stands in one row: his main position's, over all clubs."""
    peers, who = [*SEASON, "position"], [*SEASON, "player_id"]
    standing = profiles.select(
        *who,
        *_STANDING,
        "rank_withheld",
        "reliability_low",
        "reliability_high",
        main="position",
        reliability="rating_reliability",
        enough_decisions="enough_minutes",
    )
    is_main = (pl.col("position") == pl.col("main")) & (pl.col("combined") == pl.col("combined").any().over(who))
    table = means.join(standing, on=who).with_columns(
        pl.when(is_main).then(pl.col("rank", "rank_low", "rank_high")),
        rank_withheld=pl.when(is_main)
        .then("rank_withheld")
        .otherwise(pl.lit("not his main position, or not all his clubs")),
        enough_decisions=is_main & pl.col("enough_decisions"),
    )
    return table.drop("main").sort(*peers, "rank", -pl.col("rating"), "player_id", "team_id", nulls_last=True)
