"""Terminal rules, rewards and possessions, on passages of play written out by hand."""

import msgspec
import numpy as np
import polars as pl
import pytest

from decision_value.critic.rewards import discounted_returns, possession_reward, thesis_reward
from decision_value.critic.threat import Threat
from decision_value.football.actions import (
    CLEARANCE,
    IS_DECISION,
    IS_OPEN_PLAY,
    IS_SEEN,
    PASS,
    SHOT,
    action_vector,
    in_play,
)
from decision_value.football.episodes import episode_table, thesis_episodes
from decision_value.football.minutes import minutes_table
from decision_value.policy.possessions import possession_steps
from decision_value.providers.statsbomb.events import event_table
from decision_value.providers.statsbomb.lineups import line_ups
from decision_value.providers.statsbomb.schema import Event
from decision_value.providers.statsbomb.spadl import to_spadl
from decision_value.providers.statsbomb.units import to_metres
from decision_value.valuing import vaep
from tests.stories import actions_of, events_of, named, random_story

THREAT = Threat(np.repeat(np.linspace(0.005, 0.155, 16)[:, None], 12, axis=1))


@pytest.mark.parametrize(
    ("story", "ending"),
    [
        ("pass carry", "continues"),
        ("pass clear PASS", "continues"),
        ("carry LUNGE pass", "continues"),
        ("carry FOUL pass", "continues"),
        ("beat shot", "continues"),
        ("miss PASS", "turnover"),
        ("miss CLEAR pass", "turnover"),
        ("offside FREE-KICK", "turnover"),
        ("carry TACKLE CARRY", "turnover"),
        ("carry miscontrol THROW-IN", "turnover"),
        ("carry foul FREE-KICK", "turnover"),
        ("stopped TACKLE PASS", "turnover"),
        ("pass own-goal kick-off", "turnover"),
        ("miss | KICK-OFF", "turnover"),
        ("carry FOUL free-kick", "restart_won"),
        ("miss CLEAR corner", "restart_won"),
        ("stopped TACKLE throw-in", "restart_won"),
        ("pass unseen pass", "gap"),
        ("pass | pass", "period_end"),
        ("carry ... PASS", "stoppage"),
        ("miss OWN-GOAL KICK-OFF", "own_goal_for"),
        ("shot pass", "shot"),
        ("goal KICK-OFF", "shot"),
        ("clear pass", "clearance"),
        ("clear CORNER", "clearance"),
        ("carry injury THROW-IN", "stoppage"),
    ],
)
def test_how_a_decision_ends(story, ending):
    chains = thesis_episodes(episode_table(actions_of(story)))
    assert (chains["ending"][0], len(chains.filter(episode=0)) > 1) == (ending, ending == "continues")


@pytest.mark.parametrize("seed", range(6))
def test_any_passage_gives_whole_episodes_of_one_team(seed):
    actions = actions_of(random_story(seed))
    assert len(episode_table(actions)) + len(actions.filter(~IS_DECISION)) == len(actions)
    table = thesis_episodes(episode_table(actions)).with_columns(terminal=pl.col("ending") != "continues")
    per_episode = table.group_by("episode").agg(
        pl.col("team_id", "period").n_unique(), ends=pl.col("terminal").sum(), last=pl.col("terminal").last()
    )
    assert per_episode.drop("episode").unique().rows() == [(1, 1, 1, True)]
    assert table.filter(pl.col("type").is_in(["shot", "clearance"]))["terminal"].all()
    steps = possession_steps(in_play(actions), THREAT)
    assert not steps["possession_id"].has_nulls()
    plays = table.filter(pl.col("type").is_in(["pass", "shot"]), IS_OPEN_PLAY, IS_SEEN)
    assert sorted(steps["action_id"]) == plays["action_id"].to_list()


def test_restarts_are_decisions_and_shoot_outs_are_not():
    actions = actions_of("kick-off corner goal | | | | goal pass").drop_nulls("event_id")
    assert actions["left_out"].to_list() == [None, None, None, "shoot_out", "shoot_out"]
    assert actions["restart"].head(3).to_list() == ["kick_off", "corner", None]
    assert events_of("goal own-goal OWN-GOAL | | | | goal pass").select("goals_for", "goals_against").row(-1) == (2, 1)


def test_later_xg_counts_only_the_teams_later_shots():
    assert events_of("pass SHOT shot pass")["later_xg"].to_list() == [0.2, 0, 0, 0]


def test_table_4_7():
    np.testing.assert_allclose(possession_reward(np.array([0.1, -0.1]), np.array([0.95, 0.55])), [0.095, -0.045])


def test_the_action_vector():
    vectors = action_vector(np.array([PASS, SHOT, CLEARANCE]), np.array([[0, 0], [105, 34], [52.5, 68]]))
    assert vectors.tolist() == [[1, 0, 0, 0, 0, -1, -1], [0, 0, 0, 0, 1, 1, 0], [0, 0, 0, 1, 0, 0, 1]]


def test_the_thesis_reward():
    table = thesis_episodes(episode_table(actions_of("pass shot miss CLEAR CORNER carry FOUL free-kick")))
    np.testing.assert_allclose(thesis_reward(table, np.full(5, 0.1), np.full(5, 0.5), 1), [0.05, 0.2, -1, 0.05, 0.05])


def test_returns_stop_at_the_episodes_end():
    np.testing.assert_allclose(
        discounted_returns(np.array([0, 1, 1.0, 2]), np.array([0, 1, 0, 1]), 0.5), [0.5, 1, 2, 2]
    )


def test_a_possession_survives_two_opposing_actions_and_not_three():
    steps = possession_steps(in_play(actions_of("pass miss TACKLE CARRY pass miss TACKLE CARRY CARRY shot")), THREAT)
    assert steps["step"].to_list() == [0, 1, 2, 3, 0]
    assert steps["phase"].to_list() == ["transition", "established", "established", "established", "transition"]
    np.testing.assert_allclose(
        steps["reward_goals"], [0, 0, 0, -THREAT.at(to_metres(np.array([24.0, 40]))), 0.2], rtol=1e-5
    )


def test_vaep_labels_count_own_goals():
    actions = to_spadl(events_of("beat OWN-GOAL"), 1, 1, (2, 2))
    assert vaep.labels(actions).tolist() == [[True, False], [False, True]]


def test_minutes_follow_substitutions_cards_and_changes_of_position():
    def event(period, minute, kind, **more):
        return {
            "id": f"{period}-{minute}-{kind}",
            "period": period,
            "timestamp": f"00:{minute:02}:00.000",
            "type": named(kind),
            "team": {"id": 1},
        } | more

    def lineup(*positions):
        return {"lineup": [{"player": {"id": i}, "position": named(name)} for i, name in enumerate(positions, 1)]}

    events = msgspec.convert(
        [
            event(1, 0, "Starting XI", tactics=lineup("Left Back", "Right Wing", "Center Back")),
            event(1, 30, "Bad Behaviour", player={"id": 3}, bad_behaviour={"card": named("Red Card")}),
            event(1, 47, "Half End"),
            event(2, 13, "Tactical Shift", tactics=lineup("Left Wing", "Right Wing", "Center Back")),
            event(
                2,
                23,
                "Substitution",
                player={"id": 2},
                position=named("Right Wing"),
                substitution={"replacement": {"id": 4}},
            ),
            event(2, 38, "Player Off", player={"id": 4}, position=named("Right Wing"), player_off={"permanent": True}),
            event(2, 40, "Player Off", player={"id": 1}, position=named("Left Wing")),
            event(2, 48, "Half End"),
            event(5, 10, "Half End"),
        ],
        list[Event],
    )
    minutes = minutes_table(line_ups(events, event_table(events, [], (1, 2)))[0]).drop("team_id")
    assert sorted(minutes.rows()) == [
        (1, "full-back", 60),
        (1, "winger", 35),
        (2, "winger", 70),
        (3, "centre-back", 30),
        (4, "winger", 15),
    ]
