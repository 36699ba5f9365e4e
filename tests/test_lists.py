"""Value added, the lists for review, and their sentences."""

import numpy as np
import polars as pl
import pytest

from decision_value.critic.rewards import goals_reward, with_returns
from decision_value.ratings.contributions import contributions
from decision_value.settings import ModelSettings
from decision_value.valuing.explanations import explain
from decision_value.valuing.sequels import with_sequels, with_value_added
from decision_value.valuing.verdicts import Verdict, listed, with_verdicts
from tests.stories import decisions_of, random_story

A_PASS = {
    **{"type": "pass", "restart": None, "judged": True, "contested": False, "body_part": "foot"},
    **{"period": 1, "seconds": 600.0, "goals_for": 0, "goals_against": 0},
    **{"x": 30.0, "y": 34.0, "aim_x": 50.0, "aim_y": 34.0, "end_x": 50.0, "end_y": 34.0, "aim_confidence": 1.0},
    **{"state_value": 0.05, "value_added": 0.0, "keep_probability": 0.8, "aim_player": None},
    **{"regret": 0.0004, "regret_low": 0.0, "best_dv": 0.05, "best_keep_probability": 0.9, "best_player": None},
    **{"best_type": "pass", "best_x": 30.0, "best_y": 44.0},
    **{"outcome": "kept", "ending": "continues", "kept": True, "completed": True, "scored": False},
    **{"xg": None, "spell_xg": 0.0, "reply_xg": 0.0, "reached": 0.02, "danger": None, "before_penalty": False},
}
PASSED_UP = {"regret": 0.15, "regret_low": 0.1, "best_dv": 0.2}
GIVEN_AWAY = {"outcome": "lost", "ending": "turnover", "kept": False, "completed": False, "danger": 0.2}
GOAL = {"type": "shot", "outcome": "goal", "kept": False, "scored": True, "keep_probability": 0.1}
LAST_MINUTES = {"period": 2, "seconds": 52 * 60.0, "goals_for": 3, "goals_against": 2}


def judged(facts):
    return with_verdicts(pl.DataFrame([A_PASS | facts, A_PASS | GIVEN_AWAY])).row(0, named=True)


@pytest.mark.parametrize(
    ("facts", "verdict", "cause"),
    [
        ({}, None, None),
        (PASSED_UP, "mistake", "choice"),
        (PASSED_UP | {"scored": True}, None, None),
        (PASSED_UP | {"spell_xg": 0.17}, None, None),
        (PASSED_UP | {"reached": 0.17}, None, None),
        (PASSED_UP | {"aim_confidence": 0.2}, None, None),
        (PASSED_UP | {"contested": True}, None, None),
        (PASSED_UP | LAST_MINUTES, None, None),
        (PASSED_UP | LAST_MINUTES | {"goals_for": 1}, "mistake", "choice"),
        ({"regret": 0.06, "regret_low": 0.05, "best_dv": 0.09}, None, None),
        (GIVEN_AWAY, "mistake", "execution"),
        (GIVEN_AWAY | LAST_MINUTES, "mistake", "execution"),
        (GIVEN_AWAY | {"regret": None, "regret_low": None, "best_dv": None}, "mistake", "execution"),
        (GIVEN_AWAY | {"type": "carry", "judged": False}, "mistake", "execution"),
        (GIVEN_AWAY | {"regret": 0.05, "regret_low": 0.04}, "mistake", "choice"),
        (GIVEN_AWAY | {"danger": 0.01}, None, None),
        (GIVEN_AWAY | {"keep_probability": 0.3}, None, None),
        (GIVEN_AWAY | {"contested": True}, None, None),
        (GIVEN_AWAY | {"aim_confidence": 0.2}, None, None),
        ({"value_added": 0.2}, "good", None),
        ({"value_added": 0.2} | PASSED_UP, "good", None),
        ({"value_added": 0.02}, None, None),
        ({"value_added": 0.2} | GOAL, "good", None),
        ({"value_added": 0.2} | GOAL | {"outcome": "no_goal", "completed": False, "scored": False}, None, None),
        ({"value_added": 0.2, "state_value": 0.5} | GOAL, None, None),
        ({"value_added": 0.2, "completed": False}, None, None),
    ],
)
def test_verdicts(facts, verdict, cause):
    row = judged(facts)
    assert (row["verdict"], row["cause"], row["cost"] is not None) == (verdict, cause, verdict == "mistake")


@pytest.mark.parametrize(
    ("facts", "sentence"),
    [
        ({}, "A 20 m pass forward (80% to keep the ball); the ball was kept, and no shot followed."),
        (
            PASSED_UP,
            "A 20 m pass forward (80% to keep the ball); the ball was kept, and no shot followed. "
            "A 10 m pass to the left (90% to keep the ball) would have gained 0.15 goals.",
        ),
        (
            PASSED_UP | {"value_added": 0.2, "scored": True},
            "A 20 m pass forward (80% to keep the ball) added 0.20 goals; the spell ended in a goal.",
        ),
        (
            PASSED_UP | GIVEN_AWAY | {"aim_x": 32.0, "end_x": 89.0, "aim_confidence": 0.0},
            "A 59 m pass into the box, whose aim is not clear; the ball was lost, and no shot followed.",
        ),
    ],
)
def test_a_sentence_says_what_he_did_and_names_an_option_only_where_the_gap_counts(facts, sentence):
    assert explain(judged(facts)) == sentence


def test_a_touch_that_wins_a_penalty_is_a_good_move():
    touch = A_PASS | {"type": "carry", "judged": False, "aim_confidence": 0.1, "value_added": 0.7}
    fouled = judged(touch | {"before_penalty": True})
    assert (judged(touch)["verdict"], fouled["verdict"]) == (None, "good")
    assert explain(fouled).endswith("added 0.70 goals; a penalty followed.")


def test_a_list_speaks_of_a_spell_once():
    moves = pl.DataFrame({"spell": [0, 0, 1, 2], "cost": [0.2, 0.3, 0.1, 0.05]})
    moves = moves.with_columns(match_id=1, verdict=pl.lit("mistake"), value_added=-0.1)
    assert listed(moves, Verdict.MISTAKE, 2)["cost"].to_list() == [0.3, 0.1]


def valued(table, state_values):
    table = with_returns(table.with_columns(episode="spell", reward=goals_reward()), 1.0)
    table = table.with_columns(state_value=pl.Series(state_values), dv=0.03, value_if_kept=0.04, value_if_lost=-0.01)
    table = table.with_columns(advantage=pl.col("dv") - pl.col("state_value"))
    return with_sequels(with_value_added(table, ModelSettings()))


@pytest.mark.parametrize("seed", range(4))
def test_value_added_is_advantage_plus_execution_and_reached_is_the_best_of_the_spell(seed):
    table = decisions_of(random_story(seed))
    table = valued(table, np.random.default_rng(seed).random(len(table)))
    np.testing.assert_allclose(table["dv"] - table["state_value"] + table["execution"], table["value_added"])
    rows = table.rows(named=True)
    for index, row in enumerate(rows):
        later = [other["state_value"] for other in rows[index + 1 :] if other["spell"] == row["spell"]]
        assert row["reached"] == max(later, default=None)


def test_a_lost_ball_is_charged_what_was_expected_and_its_danger_is_what_came_soon():
    def lost(story):
        table = decisions_of(story)
        return valued(table, [0.02] * len(table)).row(0, named=True)

    punished, later = lost("miss PASS SHOT"), lost("miss PASS ... PASS SHOT")
    assert (punished["value_added"], punished["danger"]) == pytest.approx((-0.03, 0.2))
    assert (later["value_added"], later["danger"]) == pytest.approx((-0.03, 0.02))


@pytest.mark.parametrize(
    ("first", "fouled", "added", "winner", "won"),
    [
        ("carry", 1, 0.76, 1, 0.0),
        ("carry", None, 0.76, 1, 0.0),
        ("pass", 9, 0.02, 9, 0.74),
        ("pass", None, 0.02, None, None),
    ],
)
def test_a_penalty_is_credited_to_the_player_who_won_it(first, fouled, added, winner, won):
    table = decisions_of(f"{first} FOUL penalty").drop_nulls("event_id")
    table = valued(table.with_columns(won_by_id=pl.Series([None, fouled], dtype=pl.Int64)), [0.02, 0.78])
    assert (table["value_added"][0], *table["won_by_id", "value_won"].row(1)) == pytest.approx((added, winner, won))


def test_a_missed_penalty_is_not_credited_with_its_rebound():
    table = decisions_of("penalty shot").drop_nulls("event_id")
    assert valued(table, [0.78, 0.5])["value_added"][0] == pytest.approx(0, abs=0.01)


def test_a_penalty_won_off_the_ball_counts_in_the_winners_profile(results):
    decisions = results.decisions.filter(match_id=results.decisions["match_id"][0])
    winner, last = decisions["player_id"][0], pl.int_range(pl.len()) == pl.len() - 1
    with_penalty = decisions.with_columns(won_by_id=pl.when(last).then(winner), value_won=pl.when(last).then(0.7))
    before, after = (
        contributions(table, by_position=True).filter(player_id=winner).select(pl.sum("value_added_per_90")).item()
        for table in (decisions, with_penalty)
    )
    assert after - before == pytest.approx(0.7)


def test_the_published_lists_keep_their_promises(results):
    decisions, moves = results.decisions, results.moves
    np.testing.assert_allclose(decisions["advantage"] + decisions["execution"], decisions["value_added"], atol=1e-12)
    mistakes, good = moves.filter(verdict="mistake"), moves.filter(verdict="good")
    assert min(len(mistakes), len(good)) > 10
    assert mistakes["cause"].null_count() == 0
    assert set(good["outcome"]) <= {"kept", "goal"}
    for rows in (good, decisions.filter(outcome="goal")):
        assert not rows["explanation"].str.contains("would have").any()
    assert not decisions["explanation"].str.contains("gained 0.000|best option").any()
    assert "regret_per_90" not in results.players.columns + results.teams.columns
