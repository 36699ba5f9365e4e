"""The tables that rate teams, players and zones."""

import polars as pl

from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.impact import appearances, impact_weights, read_weights
from decision_value.pipeline.steps.matches import pcm_rasters
from decision_value.pipeline.steps.tables import decisions, matches
from decision_value.pipeline.summaries import tables
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings import aggregation, contributions, means
from decision_value.ratings import build_up as building
from decision_value.ratings.levels import level_table
from decision_value.ratings.profiles import PLAYERS, TEAMS, Played, ranked_profiles, unshrunk_profiles
from decision_value.ratings.standings import team_results
from decision_value.store.schemas import SCHEMAS


def _published(**named: pl.DataFrame) -> Output:
    """These tables without their working columns."""
    return tables(**{name: SCHEMAS[name].known_columns(table) for name, table in named.items()})


@step(Scope.SUMMARY, decisions, matches, appearances, impact_weights, until=Until.VALUES, by_season=True)
def ratings(work: Workspace) -> Output:
    """All that one season says of its teams and players: `team_actions`, `player_actions` and `restarts`, and the
    workings of `profiles`, `teams` and `players`, whose ratings also borrow from other seasons."""
    rows = work.table(decisions, columns=contributions.NEEDED)
    if rows.is_empty():  # a model that needs frames values nothing in a season without them
        return tables()
    played, weights = Played(rows, work.table(appearances, "minutes"), work.table(appearances)), read_weights(work)
    return tables(
        team_actions=means.breakdown(rows, means.TEAM, ["type"]),
        player_actions=means.player_action_table(rows),
        restarts=means.restart_table(rows),
        team_workings=means.team_records(rows, team_results(work.table(matches))),
        player_workings=means.player_means(rows, played.minutes),
        profile_workings=unshrunk_profiles(played, weights, PLAYERS),
        team_profile_workings=unshrunk_profiles(played, weights, TEAMS),
    )


@step(Scope.SUMMARY, ratings, until=Until.VALUES, revision=2)
def profiles(work: Workspace) -> Output:
    """One row per player and season, with his impact and other measures; `team_profiles`; and seasons' `levels`."""
    unshrunk = work.table(ratings, "profile_workings")
    return _published(
        profiles=ranked_profiles(unshrunk, PLAYERS),
        team_profiles=ranked_profiles(work.table(ratings, "team_profile_workings"), TEAMS),
        levels=level_table(unshrunk),
    )


@step(Scope.SUMMARY, ratings, profiles, until=Until.VALUES)
def teams(work: Workspace) -> Output:
    """One row per team and season, with its strength and DV beside its points."""
    return _published(
        teams=means.team_table(work.table(profiles, "team_profiles"), work.table(ratings, "team_workings"))
    )


@step(Scope.SUMMARY, ratings, profiles, until=Until.VALUES)
def players(work: Workspace) -> Output:
    """One row per player, season, club and position played."""
    return tables(players=means.player_table(work.table(ratings, "player_workings"), work.table(profiles)))


@step(Scope.SUMMARY, decisions, until=Until.VALUES, by_season=True)
def build_up(work: Workspace) -> Output:
    """One row per team and way of building up, against its league; and `pass_links`, its main passing pairs."""
    rows = work.table(decisions, columns=building.NEEDED)
    if rows.is_empty():
        return tables()
    return tables(build_up=building.build_up_table(rows), pass_links=building.link_table(rows))


@step(Scope.SUMMARY, decisions, pcm_rasters, until=Until.VALUES, by_season=True)
def zones(work: Workspace) -> Output:
    """One row per team, season and zone, against the league mean; and `conceded`, what opponents made there."""
    rows = work.table(decisions, columns=[*aggregation.NEEDED, "action_id"])
    if rows.is_empty():
        return tables()
    control = pl.concat(
        match.table(pcm_rasters, "zone_control").with_columns(match_id=pl.lit(match.match_id, pl.Int64))
        for match in work.each()
    )
    rows = rows.join(control, on=["match_id", "action_id"], how="left", maintain_order="left")
    return tables(zones=means.zone_table(rows, more=["control"]), conceded=means.conceded_table(rows, more=["control"]))
