"""What-ifs obey football."""

import numpy as np
import polars as pl
import pytest

from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.providers.statsbomb.units import to_units
from tests.kit import LAST, file_of, read


def dv(results, moment, action):
    return results.what_if(moment, [action])["dv"][0]


@pytest.mark.parametrize("ball", [(85, 34), (94, 25), (99, 36)])
def test_a_removed_keeper_leaves_an_empty_goal(ball, results):
    guarded = results.scene(ball, [], [(80, 50)], keeper=(103.5, 34))
    assert dv(results, guarded.remove((103.5, 34)), "shot") > dv(results, guarded, "shot") + 0.05


def test_an_offside_pass_is_a_lost_ball(results):
    offside = results.scene((70, 34), [(95, 34)], [(85, 20), (86, 50)], keeper=(104, 34))
    row = results.what_if(offside, [("pass", 95, 34)]).row(0, named=True)
    assert (row["keep_probability"] < 0.01, row["dv"] < 0, row["supported"]) == (True, True, False)
    thrown = results.scene((80, 0), [(95, 10)], [(85, 20), (86, 50)], keeper=(104, 34), context={"throw_in": 1})
    assert results.what_if(thrown, [("pass", 95, 10)]).select("supported", pl.col("dv") > 0).row(0) == (True, True)


def test_no_value_passes_one_goal(results):
    for ball in ((104.9, 34), (103, 34), (0.1, 34)):
        open_goal = results.scene(ball, [(104, 35)], [], empty_goal=True)
        assert np.abs(results.pass_surface(open_goal)["dv"]).max() < 1
        assert results.what_if(open_goal, ["shot", "take_on", "clearance"])["dv"].abs().max() <= 1


@pytest.mark.parametrize(("ball", "far"), [((92, 30), (10, 40)), ((15, 30), (98, 40))])
def test_a_player_80_metres_away_changes_nothing(ball, far, results):
    scene = results.scene(ball, [(ball[0] + 3, 40)], [(ball[0] + 5, 25)])
    for more in (scene.add_opponent(*far), scene.add_teammate(*far)):
        assert results.what_if(more).equals(results.what_if(scene))


def test_a_carrys_aim_moves_with_its_player(results):
    row = results.decisions.filter(pl.col("x").is_between(30, 60), type="carry", view="360").row(0, named=True)
    moved = results.moment(row["event_id"]).with_ball((row["x"] + 20, row["y"])).decision
    assert (moved["aim_x"], moved["aim_y"]) == pytest.approx((row["aim_x"] + 20, row["aim_y"]))


def test_a_pass_has_the_same_value_whether_it_arrived_or_was_cut_out(results, league):
    events, frames = (read(file_of(league, kind, LAST)) for kind in ("events", "three-sixty"))
    arrived = results.decisions.filter(IS_OPEN_PLAY, "completed", type="pass", match_id=LAST).row(60, named=True)
    index, event = next((i, event) for i, event in enumerate(events) if event["id"] == arrived["event_id"])
    receipt = {name: event[name] for name in ("period", "timestamp", "team", "index")} | {
        "id": "receipt",
        "type": {"name": "Ball Receipt*"},
        "player": event["pass"]["recipient"],
        "location": event["pass"]["end_location"],
        "related_events": [event["id"]],
    }
    halfway = to_units(np.array([arrived["x"] + arrived["end_x"], arrived["y"] + arrived["end_y"]]) / 2)
    event["pass"] |= {"end_location": halfway.tolist(), "outcome": {"name": "Incomplete"}}
    events.insert(index + 1, receipt)
    cut_out = results.value(events, frames).filter(event_id=event["id"]).row(0, named=True)
    assert not cut_out["completed"]
    assert (cut_out["dv"], cut_out["regret"]) == pytest.approx((arrived["dv"], arrived["regret"]), abs=1e-6)
