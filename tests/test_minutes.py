"""Who was on the pitch, from team sheets with any lines missing and in any order."""

import random

import polars as pl
import pytest

from decision_value.football.minutes import Change, Clock, Does, line_up_table, minutes_due, minutes_table, stints

HALF = 2700


def random_side(dice):
    """True stints by player, the sheet that lists them, and an action every two minutes by all who are on."""
    true = dict.fromkeys(range(11), (0, 2 * HALF))
    sheet = [Change(Does.COME_ON, 1, 0, 1, player) for player in true]
    times = dice.sample(range(300, HALF - 300, 300), 4)
    for on, off, seconds in zip([11, 12, 13, None], dice.sample(range(11), 4), times, strict=True):
        true[off] = 0, HALF + seconds
        sheet.append(Change(Does.GO_OFF if on else Does.LEAVE, 2, seconds, 1, off))
        if on:
            true[on] = HALF + seconds, 2 * HALF
            sheet.append(Change(Does.COME_ON, 2, seconds, 1, on))
    acts = [
        (1 + (time > HALF), time - HALF * (time > HALF), 1, player)
        for player, (start, end) in true.items()
        for time in range(start + 1 + player, end, 120)
    ]
    acts += [(period, HALF, 1, None) for period in (1, 2)]
    return true, sheet, pl.DataFrame(acts, ["period", "seconds", "team_id", "player_id"], orient="row")


def minutes_by(sheet, actions):
    clock = Clock(actions)
    played = stints(sheet, actions, clock)
    minutes = minutes_table(line_up_table(played, {}))
    return dict(minutes.select("player_id", "minutes").rows()), minutes_due(played, clock)[1]


@pytest.mark.parametrize("seed", range(25))
def test_minutes_add_up_and_stay_near_the_truth_whatever_the_sheet_lacks(seed):
    dice = random.Random(seed)
    true, sheet, actions = random_side(dice)
    wanted = {player: (end - start) / 60 for player, (start, end) in true.items()}
    dice.shuffle(sheet)
    assert minutes_by(sheet, actions) == (pytest.approx(wanted), pytest.approx(sum(wanted.values())))
    minutes, due = minutes_by([line for line in sheet if line.does is Does.LEAVE or dice.random() < 0.5], actions)
    assert minutes == pytest.approx(wanted, abs=2)
    assert sum(minutes.values()) == pytest.approx(due) == sum(wanted.values())


def test_a_twelfth_player_or_a_missing_one_shows():
    _, sheet, actions = random_side(random.Random(0))
    stays = next(player for player in range(11) if sum(line.player_id == player for line in sheet) == 1)
    twin = actions.filter(player_id=stays).with_columns(player_id=pl.lit(99, pl.Int64))
    minutes, due = minutes_by(sheet, pl.concat([actions, twin]))
    assert sum(minutes.values()) == pytest.approx(due + 90, abs=1)
    sheet = [line for line in sheet if line.player_id != stays]
    minutes, due = minutes_by(sheet, actions.filter(pl.col("player_id").ne_missing(stays)))
    assert sum(minutes.values()) == pytest.approx(due - 90)
