"""The simulated league as ground truth."""

import json
from functools import partial

import polars as pl
import pytest
from scipy.stats import spearmanr

from decision_value.pipeline import publishing, rewarding, slots, training, values, valuing
from decision_value.pipeline.steps import Task, run_step
from decision_value.simulation.league import League
from decision_value.sources.catalogue import survey, write_catalogue
from decision_value.store.home import Home
from dv_resources.compute import PoolResource
from tests.kit import PREPARE, file_of


def rated(league, folder):
    """The teams table beside the planted truth, by the pipeline's steps without Dagster."""
    home = Home.at(folder / "home").create()
    write_catalogue(home, survey(home, str(league.write(folder / "source"))))

    def run(steps, version=""):
        for step in steps:
            task = Task(home, version)
            tasks = [task.on(match_id) for match_id in task.catalogue.matches] if step.per_match else [task]
            list(PoolResource().map(home, partial(run_step, step), tasks))

    run(PREPARE)
    manifest = slots.choose_manifest(
        home, "production", {"preset": "quick", "max_steps": 750, "helper_steps": 400}, False
    )
    slots.aim_at(home, "production", manifest)
    run(
        [
            rewarding.possession_value,
            rewarding.aim_model,
            rewarding.rewards,
            training.critic,
            valuing.decision_values,
            *publishing.CORE_TABLES,
        ],
        manifest.version,
    )
    planted = pl.DataFrame(json.loads((folder / "source/planted.json").read_text())).rename({"execution": "skill"})
    return Task(home, manifest.version).table(values.teams).join(planted, left_on="team_id", right_on="id")


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_advantage_recovers_the_planted_order_of_choice(seed, tmp_path):
    teams = rated(League(seed, rounds=4), tmp_path)
    assert spearmanr(teams["advantage"], teams["choice"])[0] >= 0.8
    assert spearmanr(teams["excess_regret"], teams["choice"])[0] <= -0.7


def test_teams_that_differ_only_in_execution_differ_there_and_not_in_regret(tmp_path):
    teams = rated(League(3, teams=4, rounds=8, choice_range=(0.5, 0.5), execution_range=(-0.8, 0.8)), tmp_path).sort(
        "skill"
    )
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
