"""The tables of teams, zones, action types and players (sections 4.3.2 and 4.3.3)."""

from collections.abc import Sequence

import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.ratings.aggregation import PLAYERS_VALUES, VALUES, aggregate, aggregate_per_90, with_values
from decision_value.ratings.standings import SEASON

TEAM = [*SEASON, "team_id"]
PLAYER = [*SEASON, "team_id", "player_id", "position"]
_RANKS = ["rank", "rank_low", "rank_high"]
_STANDING = ["^(impact|rating)(_low|_high)?$", "rating_weight", *_RANKS, "rank_withheld", "^reliability_(low|high)$"]
_VARIANCES = "^.*_variance$"


def breakdown(
    decisions: pl.DataFrame, by: list[str], within: list[str], values: tuple[str, ...] = VALUES
) -> pl.DataFrame:
    """Groups of `by`, each split by `within` and set against the season's mean there.

    They are of open play or, where restarts are what is split, of those.
    """
    counted = ~IS_OPEN_PLAY if "restart" in within else IS_OPEN_PLAY
    rows = with_values(decisions.drop("^provider_.*$").filter(counted), counted)
    groups = list(dict.fromkeys(by + within))
    return aggregate(rows, groups, SEASON + within, values).drop(_VARIANCES)


def _as_defended(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each decision credited to the team that faced it, in that team's own zones."""
    return decisions.with_columns(
        team_id="opponent_id", team_name="opponent", zone=pl.col("zone").replace(pitch.ZONES, pitch.ZONES[::-1])
    )


def restart_table(decisions: pl.DataFrame) -> pl.DataFrame:
    """What each team made of each kind of restart."""
    return breakdown(decisions, TEAM, ["restart"], ("dv", "advantage", "net_xg"))


def zone_table(decisions: pl.DataFrame, within: str = "zone", more: Sequence[str] = ()) -> pl.DataFrame:
    """What each team made of the ball, and how often it lost it; and the means of `more` columns."""
    return breakdown(decisions, TEAM, [within], (*VALUES, "turnover", *more))


def conceded_table(decisions: pl.DataFrame, within: str = "zone", more: Sequence[str] = ()) -> pl.DataFrame:
    """What opponents made of the ball against each team, and how often they lost it."""
    return breakdown(_as_defended(decisions), TEAM, [within], ("dv", "advantage", "turnover", *more))


def player_action_table(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each player's means by type of action, against his position's."""
    return breakdown(decisions, PLAYER, ["position", "type"], PLAYERS_VALUES)


def team_records(faced: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """What `teams` has beyond a team's profile: the means of the decisions that it `faced`, and its points."""
    conceded = breakdown(_as_defended(faced), TEAM, [], ("dv", "advantage")).select(
        *TEAM, pl.col("^(dv|advantage)(_low|_high)?$").name.prefix("conceded_")
    )
    points = results.group_by(TEAM).agg(played=pl.len().cast(pl.Int64), points=pl.col("points").sum())
    return conceded.join(points, on=TEAM, how="left", maintain_order="left")


def team_table(profiles: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """The league table (Table 5.3), strongest first. A team's strength is its impact in a match of usual length."""
    nineties = (pl.col("minutes") / pl.col("matches") / 90).median().over(SEASON)
    table = profiles.join(records, on=TEAM, how="left", maintain_order="left").with_columns(
        (pl.col("^impact(_low|_high)?$") * nineties).name.replace("impact", "strength"),
        points_per_match=pl.col("points") / pl.col("played"),
    )
    ranked = {"dv_rank": pl.when(pl.col("matches") > 1).then("dv"), "points_rank": pl.col("points_per_match")}
    table = table.with_columns(
        **{name: by.rank("min", descending=True).over(SEASON).cast(pl.Int64) for name, by in ranked.items()}
    )
    return table.sort(*SEASON, -pl.col("strength"), "team_id", nulls_last=True)


def player_means(decisions: pl.DataFrame, minutes: pl.DataFrame) -> pl.DataFrame:
    """Players by season, club and position played."""
    table = aggregate_per_90(with_values(decisions), minutes, PLAYER, [*SEASON, "position"], PLAYERS_VALUES, ())
    return table.filter(pl.col("decisions") > 0).drop(_VARIANCES)


def player_table(means: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """`player_means` with the standing from each player's profile. His rank is in one row: that of his main position,
    at the club where he played it most."""
    peers, who = [*SEASON, "position"], [*SEASON, "player_id"]
    standing = profiles.select(
        *who, *_STANDING, main="position", reliability="impact_reliability", enough_decisions="enough_minutes"
    )
    in_position = pl.col("position") == pl.col("main")
    order = pl.struct(in_position, pl.col("minutes").fill_null(0), "team_id").rank("ordinal", descending=True)
    is_main = order.over(who) == 1
    table = means.join(standing, on=who).with_columns(
        pl.when(is_main).then(pl.col(_RANKS)),
        rank_withheld=pl.when(is_main).then("rank_withheld").otherwise(pl.lit("not his main position and club")),
        enough_decisions=is_main & pl.col("enough_decisions"),
    )
    return table.drop("main").sort(*peers, "rank", -pl.col("impact"), "player_id", "team_id", nulls_last=True)
