"""Spells, net xG and moves."""

import numpy as np
import polars as pl
import pytest

from decision_value.critic.rewards import goals_reward, with_returns
from tests.stories import decisions_of, random_story


@pytest.mark.parametrize(
    ("story", "net_xg"),
    [
        ("pass shot", [0.2, 0.2]),
        ("pass unseen shot shot", [0.4, 0.4, 0.4, 0.2]),
        ("miss CLEAR corner shot", [0.2, -0.2, 0.2, 0.2]),
        ("carry FOUL free-kick shot", [0.2, 0.2, 0.2]),
        ("pass miss PASS SHOT pass", [-0.2, -0.2, 0.2, 0.2, 0]),
        ("miss PASS pass SHOT", [0, 0, -0.2, 0.2]),
        ("clear PASS SHOT", [-0.2, 0.2, 0.2]),
        ("shot CLEAR pass shot", [0.4, -0.2, 0.2, 0.2]),
        ("clear pass shot PASS", [0.2, 0.2, 0.2, 0]),
        ("pass | shot", [0, 0.2]),
        ("miss | SHOT", [0, 0.2]),
    ],
)
def test_net_xg_is_the_spells_xg_less_the_replys(story, net_xg):
    assert decisions_of(story).drop_nulls("event_id")["net_xg"].to_list() == pytest.approx(net_xg)


def counted(rows, index):
    """Net xG by walking the events, as a person with a pencil would."""
    first, made, conceded = rows[index], 0.0, None
    for row in rows[index:]:
        if row["period"] != first["period"]:
            break
        if row["type"] == "clearance":
            continue
        if row["team_id"] != first["team_id"]:
            conceded = (conceded or 0) + (row["xg"] or 0)
        elif conceded is None:
            made += row["xg"] or 0
        else:
            break
    return made - (conceded or 0)


@pytest.mark.parametrize("seed", range(6))
def test_any_passage_has_the_net_xg_that_can_be_counted_and_rewards_that_sum_to_it(seed):
    table = decisions_of(random_story(seed).replace("injury", "miss").replace("INJURY", "MISS"))
    rows = table.rows(named=True)
    np.testing.assert_allclose(table["net_xg"], [counted(rows, index) for index in range(len(rows))], atol=1e-9)
    returns = with_returns(table.with_columns(episode="spell", reward=goals_reward()), 1.0)
    np.testing.assert_allclose(returns["realised_return"], table["net_xg"], atol=1e-9)


@pytest.mark.parametrize(
    ("story", "moves", "judged"),
    [
        ("touch shot", [0, 0], [False, True]),
        ("run beat run pass pass", [0, 0, 0, 0, 1], [False, False, False, True, True]),
        ("run stopped TACKLE PASS", [0, 0, 1], [False, True, True]),
        ("run TACKLE PASS", [0, 1], [True, True]),
        ("touch TACKLE PASS", [0, 1], [False, True]),
        ("run FOUL free-kick", [0, 1], [True, True]),
        ("kick-off pass", [0, 1], [False, True]),
    ],
)
def test_a_move_is_judged_once_at_its_real_choice(story, moves, judged):
    table = decisions_of(story).drop_nulls("event_id")
    assert (table["move"].to_list(), table["judged"].to_list()) == (moves, judged)


@pytest.mark.parametrize("seed", range(6))
def test_any_move_is_one_players_with_at_most_one_choice(seed):
    moves = decisions_of(random_story(seed)).group_by("move")
    per_move = moves.agg(pl.col("player_id", "period").n_unique(), pl.col("judged").sum())
    assert set(per_move.drop("move").rows()) == {(1, 1, 0), (1, 1, 1)}
