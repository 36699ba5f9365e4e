"""Valuing one match without the store, by the same functions that the pipeline's steps call."""

import polars as pl

from decision_value.critic.protocol import Critic
from decision_value.football.episodes import episode_table
from decision_value.football.match import Match
from decision_value.football.moves import with_moves
from decision_value.football.preparing import decision_scenes
from decision_value.settings import ModelSettings
from decision_value.training.threads import threads
from decision_value.valuing.rewarding import Helpers, reward_table
from decision_value.valuing.values import value_decisions, with_fixture


def value_match(match: Match, critic: Critic, helpers: Helpers, settings: ModelSettings) -> pl.DataFrame:
    scenes = decision_scenes(match.actions, match.scenes)
    spadl = match.spadl.with_columns(at_home=pl.col("team_id") == match.fixture.home_team_id)
    with threads():
        table = reward_table(with_moves(episode_table(match.actions)), scenes, spadl, helpers, settings)
        table = value_decisions(critic, settings, table, scenes.of_actions(table["action_id"]), match.squads)
    return with_fixture(table, match.fixture)
