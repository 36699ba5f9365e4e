"""The steps behind impact: its weights, each player's matches, and each team's strength before each match."""

import polars as pl

from decision_value import starter
from decision_value.football.minutes import minutes_table
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.matches import match_columns, raw_match
from decision_value.pipeline.steps.tables import matches
from decision_value.pipeline.steps.values import decision_values
from decision_value.pipeline.summaries import tables
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings.impact_weights import ENOUGH_MATCHES, FILE, Weights, learn_weights
from decision_value.ratings.strengths import strength_table
from decision_value.settings import ModelSettings


def starters_weights(settings: ModelSettings) -> Weights:
    weights = Weights.load(starter.read(FILE))
    return weights if settings.reward == "goals" else weights.without_the_critic()


@step(Scope.MODEL, decision_values)
def impact_weights(work: Workspace) -> Output:
    """What each of a player's sums is worth in goals, learned from the margins of the model's own matches. With under
    300 of those, it is the starter's."""
    valued = [match for match in work.each() if match.metadata(decision_values)["rows"]]
    if is_own := len(valued) >= ENOUGH_MATCHES:
        played = pl.concat(match.table(decision_values, "appearances") for match in valued)
        weights = learn_weights(played, values_in_goals=work.settings.reward == "goals")
    else:
        weights = starters_weights(work.settings)
    about = {"learned_from": "this model's matches" if is_own else "the starter's matches", "matches": weights.matches}
    return Output({FILE: weights}, about | weights.goals)


def read_weights(work: Workspace) -> Weights:
    return Weights.load(work.path(impact_weights, FILE).read_bytes())


@step(Scope.SUMMARY, raw_match, decision_values, matches, until=Until.VALUES, by_season=True)
def appearances(work: Workspace) -> Output:
    """One row per player and match, with the sums behind his impact; `challenges`, each valued; and `minutes`."""
    dates = work.table(matches, columns=["match_id", "date"])
    played, challenges = (
        pl.concat(match.table(decision_values, name) for match in work.each()) for name in ("appearances", "challenges")
    )
    minutes = (minutes_table(m.table(raw_match, "line_ups")).with_columns(match_columns(m)) for m in work.each())
    return tables(
        appearances=played.join(dates, on="match_id", maintain_order="left"),
        challenges=challenges,
        minutes=pl.concat(minutes),
    )


@step(Scope.SUMMARY, appearances, matches, impact_weights, until=Until.VALUES, by_season=True)
def strengths(work: Workspace) -> Output:
    """One row per team and match: its strength from earlier matches and its eleven, and the margin to expect."""
    if (played := work.table(appearances)).is_empty():
        return tables()
    fixtures = work.table(matches)
    names = dict(
        pl.concat(fixtures.select(id=f"{side}_team_id", name=f"{side}_team") for side in ("home", "away")).rows()
    )
    table = strength_table(played, read_weights(work)).with_columns(
        team_name=pl.col("team_id").replace_strict(names), opponent=pl.col("opponent_id").replace_strict(names)
    )
    return tables(strengths=table)
