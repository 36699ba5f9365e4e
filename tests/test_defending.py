"""What challenges are worth, on passages typed by hand, and how providers' events become challenges."""

import polars as pl
import pytest

from decision_value.pipeline.steps import matches
from decision_value.providers.positions import Haunts, estimated
from decision_value.providers.recorded import MIDFIELD
from decision_value.ratings.appearances import with_defending
from decision_value.store.catalogue import read_catalogue
from decision_value.valuing.defending import value_challenges
from tests.kit import listed, prepare
from tests.seasons import with_sums

THEM, US, KEEPER, SUBSTITUTE = 1, 2, 21, 22
LINE_UPS = pl.DataFrame(
    {
        "team_id": US,
        "player_id": [KEEPER, SUBSTITUTE],
        "position": "goalkeeper",
        "start": [0.0, 100],
        "end": [100.0, 200],
    }
).cast({"team_id": pl.Int64})


def play(seconds, team, worth, **more):
    """A decision that is worth what its moment is, and 0.01 to the opponent if it is lost."""
    usual = {"type": "pass", "outcome": "kept", "xg": None, "aim_x": 80.0, "aim_y": 34.0, "value_if_lost": -0.01}
    who = {
        "team_id": team,
        "opponent_id": 3 - team,
        "player_id": 0,
        "event_id": "e",
        "action_id": seconds,
        "move": seconds,
    }
    return (
        usual
        | who
        | {"period": 1, "seconds": float(seconds), "elapsed": float(seconds), "dv": worth, "state_value": worth}
        | more
    )


def valued(decisions, *challenges):
    rows = [("c", 1, float(seconds), US, player, kind) for seconds, player, kind in challenges]
    made = pl.DataFrame(rows, ["event_id", "period", "seconds", "team_id", "player_id", "challenge"], orient="row")
    table = value_challenges(made, pl.DataFrame(decisions, schema_overrides={"xg": pl.Float64}), LINE_UPS)
    return {(player, kind): round(value, 4) for player, kind, value in table["player_id", "challenge", "value"].rows()}


def test_a_tackle_earns_what_was_at_stake_and_more_where_more_was():
    for worth in (0.01, 0.2):
        passage = [play(0, THEM, worth, outcome="lost"), play(3, US, 0.005)]
        assert valued(passage, (2, 5, "tackle")) == {(5, "tackle"): pytest.approx(worth + 0.01)}


def test_a_block_that_leaves_them_the_ball_earns_only_what_it_took_off():
    passage = [play(0, THEM, 0.3, type="shot", xg=0.3, outcome="no_goal"), play(20, THEM, 0.04)]
    assert valued(passage, (1, 5, "block")) == {(5, "block"): 0.26}


def test_nobody_is_paid_for_a_shot_that_scored_that_the_keeper_saved_or_that_is_long_over():
    def after(outcome, *challenges):
        return valued([play(0, THEM, 0.7, type="shot", xg=0.7, outcome=outcome), play(60, US, 0.0)], *challenges)

    assert set(after("goal", (1, 5, "block"), (40, 6, "duel_won"))) == {(KEEPER, "conceded")}
    assert set(after("no_goal", (1, KEEPER, "save"), (2, 5, "interception"))) == {(KEEPER, "save")}
    assert after("no_goal", (8, 5, "duel_won")) == {}
    assert valued([play(0, THEM, 0.05, outcome="lost"), play(60, US, 0.0)], (40, 5, "duel_won")) == {}


def test_being_beaten_and_a_foul_cost_what_they_gave_and_never_earn():
    assert valued([play(0, THEM, 0.05), play(60, THEM, 0.78)], (1, 5, "beaten"), (2, 5, "foul")) == {(5, "foul"): -0.73}
    passage = [play(0, THEM, 0.05, outcome="lost"), play(3, US, 0.0)]
    assert valued(passage, (1, 5, "beaten"), (2, 6, "tackle")) == {(5, "beaten"): 0, (6, "tackle"): 0.06}


def test_pressure_shares_the_ball_that_it_forces_and_earns_nothing_else():
    lost = [play(0, THEM, 0.03, type="carry"), play(2, THEM, 0.03, move=0, outcome="lost"), play(4, US, 0.0)]
    assert valued(lost, (1, 5, "pressure"), (3, 6, "interception")) == {
        (5, "pressure"): 0.02,
        (6, "interception"): 0.02,
    }
    assert valued([play(0, THEM, 0.03), play(2, THEM, 0.01)], (1, 5, "pressure")) == {}


def test_a_duel_for_his_own_teams_ball_is_no_defending():
    passage = [play(0, THEM, 0.01, outcome="lost"), play(3, US, 0.02, outcome="lost"), play(6, THEM, 0.01)]
    assert valued(passage, (6, 9, "duel_lost")) == {}


def test_the_keeper_who_was_on_answers_for_shots_on_target_alone():
    def shot(seconds, xg, outcome="no_goal"):
        return play(seconds, THEM, xg, type="shot", xg=xg, outcome=outcome)

    passage = [shot(10, 0.5), shot(48, 0.5), shot(50, 0.05), shot(150, 0.05, "goal")]  # wide, blocked, saved, in
    found = valued(passage, (51, KEEPER, "save"))
    assert set(found) == {(KEEPER, "save"), (SUBSTITUTE, "conceded")}
    assert 0.05 < found[KEEPER, "save"] == pytest.approx(1 + found[SUBSTITUTE, "conceded"], abs=2e-4)


def test_a_siege_earns_nothing_by_itself():
    chances = pl.Series([1.0, 1.0, 4.0, 4.0])
    rows = pl.DataFrame({"at_stake_box": chances, "moves_faced": 100 * chances, "given": 0.02 * chances})
    alike = with_defending(with_sums(rows.with_columns(taken_box=0.1 * chances)))
    assert alike["challenging"].to_list() == pytest.approx([0] * 4, abs=1e-12)
    found = with_defending(with_sums(rows.with_columns(taken_box=pl.Series([0.2, 0.1, 0.4, 0.3]))))["challenging"]
    assert found[0] > found[2] > found[3]


def test_keepers_are_set_against_each_other_and_not_at_all_where_no_save_is_recorded():
    rows = pl.DataFrame({"on_target_xg": [3.0, 3.0], "conceded": [1, 3], "saves": [9, 7]})
    assert with_defending(with_sums(rows))["shot_stopping"].to_list() == pytest.approx([1, -1])
    assert with_defending(with_sums(rows.drop("saves")))["shot_stopping"].to_list() == [0, 0]


def test_a_midfielder_who_takes_the_throw_ins_is_playing_at_full_back():
    assert [estimated(MIDFIELD, Haunts(40, width=25, throw_ins=count)) for count in (1, 7)] == ["winger", "full-back"]


def test_the_tables_add_up_from_the_challenges(results):
    given = results.challenges.filter(pl.col("challenge").is_in(["beaten", "foul"]))
    assert results.appearances["given"].sum() == pytest.approx(-given["value"].sum())
    assert len(results.challenges.filter(challenge="conceded")) == len(results.goals)
    assert set(results.profiles.drop_nulls("shot_stopping_per_90")["position"]) == {"goalkeeper"}
    met = results.challenges.join(results.decisions, on=["match_id", "action_id"])
    assert met["team_id"].equals(met["opponent_id"], check_names=False)
    assert set(met.filter(challenge="interception")["outcome"]) == {"lost"}


@pytest.mark.parametrize("folder", ["providers", "wyscout", "league"])
def test_real_matches_have_challenges_of_each_sort(real, folder, tmp_path):
    for match_id in list(read_catalogue(listed(real.parent / folder, tmp_path)).matches)[:3]:
        challenges = prepare(real.parent / folder, tmp_path, match_id).table(matches.raw_match, "challenges")
        counts = dict(challenges["challenge"].value_counts().rows())
        assert all(
            2 <= counts[kind] <= 150 for kind in ("tackle", "interception", "beaten", "duel_won", "foul", "save")
        )
