"""The simulated league as ground truth."""

import json
from functools import partial

import polars as pl
import pytest
from scipy.stats import spearmanr

from decision_value.pipeline.steps import ratings
from decision_value.simulation.league import League
from decision_value.store.home import Home
from dv_resources.compute import PoolResource
from tests.kit import file_of, train


def rated(league, folder):
    """The teams table and the players' profiles, each beside the planted truth."""
    flags = {"preset": "quick", "max_steps": 750, "helper_steps": 400}
    spread = partial(PoolResource().map, Home.at(folder / "home"))
    work = train(league.write(folder / "source"), folder / "home", flags, spread=spread)
    planted = json.loads((folder / "source/planted.json").read_text())
    teams, players = pl.DataFrame(planted), pl.DataFrame([player for team in planted for player in team["players"]])
    return (
        work.table(ratings.teams).join(teams.rename({"execution": "skill"}), left_on="team_id", right_on="id"),
        work.table(ratings.profiles).join(players, left_on="player_id", right_on="id", suffix="_planted"),
    )


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_planted_order_of_choice_is_recovered_and_not_mistaken_for_a_taste_for_risk(seed, tmp_path):
    teams, players = rated(League(seed), tmp_path)
    assert spearmanr(teams["advantage"], teams["choice"])[0] >= 0.8
    assert spearmanr(teams["rating"], teams["choice"])[0] >= 0.8
    assert spearmanr(teams["excess_regret"], teams["choice"])[0] <= -0.7
    assert spearmanr(players["rating"], players["choice"])[0] >= 0.7
    assert abs(spearmanr(players["rating"], players["risk_planted"])[0]) <= 0.25
    assert spearmanr(players["risk"], players["risk_planted"])[0] > 0.4
    assert spearmanr(players["security"], players["execution_planted"])[0] > 0.4
    outfield = players.filter(pl.col("position") != "goalkeeper")  # seven matches hold too few shots to tell keepers
    assert spearmanr(outfield["defending_per_90"], outfield["defending"])[0] >= 0.6


def test_teams_that_differ_only_in_execution_differ_there_and_not_in_regret(tmp_path):
    teams = rated(
        League(3, teams=4, rounds=8, choice_range=(0.5, 0.5), execution_range=(-0.8, 0.8), player_spread=(0, 0, 0)),
        tmp_path,
    )[0].sort("skill")
    worst, best = teams.row(0, named=True), teams.row(-1, named=True)
    assert worst["execution_high"] < best["execution_low"]
    assert teams["excess_regret_low"].max() < teams["excess_regret_high"].min()


def test_a_seed_always_gives_the_same_league(tmp_path):
    leagues = [
        League(seed, teams=2, rounds=1, actions_per_half=30).write(tmp_path / name)
        for name, seed in zip("abc", (1, 1, 2), strict=True)
    ]
    first, again, other = (file_of(folder, "events").read_bytes() for folder in leagues)
    assert first == again != other
