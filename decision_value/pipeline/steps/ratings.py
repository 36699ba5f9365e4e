"""The tables that rate teams, players and zones."""

import polars as pl

from decision_value.football.minutes import minutes_table
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.matches import match_columns, raw_match
from decision_value.pipeline.steps.tables import decisions, matches
from decision_value.pipeline.summaries import tables
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings import build_up as building
from decision_value.ratings import contributions
from decision_value.ratings import means as rating
from decision_value.ratings.profiles import PLAYERS, TEAMS, ranked_profiles, unshrunk_profiles
from decision_value.ratings.standings import team_results


@step(Scope.SUMMARY, decisions, matches, raw_match, until=Until.VALUES, by_season=True)
def ratings(work: Workspace) -> Output:
    """All that one season says of its teams and players: `team_actions`, `player_actions`, `restarts` and `minutes`,
    and the workings of `profiles`, `teams` and `players`, whose ratings also borrow from other seasons."""
    minutes = pl.concat(
        minutes_table(match.table(raw_match, "line_ups")).with_columns(match_columns(match)) for match in work.each()
    )
    rows = work.table(decisions, columns=list(dict.fromkeys(rating.NEEDED + contributions.NEEDED)))
    if rows.is_empty():  # a model that needs frames values nothing in a season without them
        return tables(minutes=minutes)
    teams = work.table(decisions, columns=["team_id", "provider_team_id"]).unique("team_id")
    people = work.table(decisions, columns=["player_id", "provider_player_id"]).unique("player_id")
    squads = pl.concat(match.table(raw_match, "squads", ["player_id", "born"]) for match in work.each())
    birthdays = squads.drop_nulls().unique("player_id", keep="last")

    def beside(table: pl.DataFrame, *lookups: pl.DataFrame) -> pl.DataFrame:
        for lookup in lookups:
            table = table.join(lookup, on=lookup.columns[0], how="left", maintain_order="left")
        return table

    return tables(
        team_actions=rating.breakdown(rows, rating.TEAM, ["type"]),
        player_actions=rating.breakdown(rows, rating.PLAYER, ["position", "type"]),
        restarts=rating.restart_table(rows),
        minutes=minutes,
        team_workings=beside(rating.team_means(rows, rows, team_results(work.table(matches))), teams),
        player_workings=beside(rating.player_means(rows, minutes), people, teams),
        profile_workings=beside(unshrunk_profiles(rows, minutes, PLAYERS), people, teams, birthdays),
        team_profile_workings=beside(unshrunk_profiles(rows, minutes, TEAMS), teams),
    )


@step(Scope.SUMMARY, ratings, until=Until.VALUES)
def profiles(work: Workspace) -> Output:
    """One row per player and season, with his rating and other measures; and `team_profiles`."""
    return tables(
        profiles=ranked_profiles(work.table(ratings, "profile_workings"), PLAYERS),
        team_profiles=ranked_profiles(work.table(ratings, "team_profile_workings"), TEAMS),
    )


@step(Scope.SUMMARY, ratings, profiles, until=Until.VALUES)
def teams(work: Workspace) -> Output:
    """One row per team and season, beside its points."""
    return tables(teams=rating.team_table(work.table(ratings, "team_workings"), work.table(profiles, "team_profiles")))


@step(Scope.SUMMARY, ratings, profiles, until=Until.VALUES)
def players(work: Workspace) -> Output:
    """One row per player, season, club and position played."""
    return tables(players=rating.player_table(work.table(ratings, "player_workings"), work.table(profiles)))


@step(Scope.SUMMARY, decisions, until=Until.VALUES, by_season=True)
def build_up(work: Workspace) -> Output:
    """One row per team and way of building up, against its league; and `pass_links`, its main passing pairs."""
    rows = work.table(decisions, columns=building.NEEDED)
    if rows.is_empty():
        return tables()
    return tables(build_up=building.build_up_table(rows), pass_links=building.link_table(rows))


@step(Scope.SUMMARY, decisions, until=Until.VALUES, by_season=True)
def zones(work: Workspace) -> Output:
    """One row per team, season and zone, against the league mean; and `conceded`, what opponents made there."""
    rows = work.table(decisions, columns=rating.NEEDED)
    if rows.is_empty():
        return tables()
    return tables(zones=rating.zone_table(rows), conceded=rating.conceded_table(rows))
