"""Spells, net xG, moves and verdicts."""

import numpy as np
import polars as pl
import pytest

from decision_value.analysis.verdicts import Verdict, listed, verdict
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


A_PASS = {
    "type": "pass",
    "aim_confidence": 1.0,
    "state_value": 0.05,
    "advantage": 0.0,
    "regret_low": 0.0,
    "best_dv": 0.05,
    "keep_probability": 0.8,
    "kept": True,
    "completed": True,
    "scored": False,
    "spell_xg": 0.0,
    "net_xg": 0.0,
    "reached": 0.02,
    "usual": 0.2,
}
PASSED_UP = {"regret_low": 0.1, "best_dv": 0.2}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, None),
        (PASSED_UP, "mistake"),
        (PASSED_UP | {"scored": True}, None),
        (PASSED_UP | {"spell_xg": 0.17}, None),
        (PASSED_UP | {"reached": 0.17}, None),
        (PASSED_UP | {"aim_confidence": 0.2}, None),
        (PASSED_UP | {"advantage": 0.1, "scored": True}, None),
        ({"regret_low": 0.012}, None),
        ({"regret_low": 0.012, "state_value": 0.002, "best_dv": 0.004, "reached": None}, "mistake"),
        ({"advantage": 0.05}, "good"),
        ({"advantage": 0.2, "type": "shot", "scored": True}, "good"),
        ({"advantage": 0.2, "type": "shot", "scored": True, "usual": 0.9}, None),
        ({"advantage": 0.05, "regret_low": None, "best_dv": None}, "good"),
        ({"advantage": 0.012, "state_value": 0.004}, "good"),
        ({"advantage": 0.05, "completed": False, "kept": False}, None),
    ],
)
def test_verdicts(facts, expected):
    move = pl.DataFrame([A_PASS, A_PASS | facts])
    assert move.select(verdict()).to_series().to_list() == [None, expected]


def test_a_list_speaks_of_a_spell_once_and_has_room_for_build_up():
    moves = pl.DataFrame(
        {"spell": [0, 0, 1, 2, 3], "regret": [0.3, 0.2, 0.1, 0.05, 0.02], "state_value": [0.2, 0.2, 0.2, 0.2, 0.0]}
    ).with_columns(match_id=1, verdict=pl.lit("mistake"))
    assert listed(moves, Verdict.MISTAKE, 3)["regret"].to_list() == [0.3, 0.1, 0.02]
