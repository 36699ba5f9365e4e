"""A small simulated league, and one home that has taken it through every asset."""

import os
import shutil

import pytest

from decision_value.pipeline.workspace import Workspace
from decision_value.simulation.league import League
from decision_value.store.home import Home
from tests.kit import AWKWARD_NAMES, REAL, SMALL_SETTINGS, dv, edit, forget_later_parts

LEAGUE = League(seed=5, teams=4, rounds=5, actions_per_half=220, choice_range=(0.3, 0.8))


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    for name in [name for name in os.environ if name.startswith(("DV_", "SB_")) or name == "DAGSTER_HOME"]:
        del os.environ[name]


@pytest.fixture(scope="session")
def league(tmp_path_factory):
    """Ten matches. Every team and striker has a name that a page, plot or spreadsheet could mistake for code."""
    folder = LEAGUE.write(tmp_path_factory.mktemp("league"))
    names = {LEAGUE.team(index)["id"]: name for index, name in enumerate(AWKWARD_NAMES)}
    with edit(folder / "matches/9000/1.json") as listing:
        for match in listing:
            for side in ("home", "away"):
                team = match[f"{side}_team"]
                team[f"{side}_team_name"] = names[team[f"{side}_team_id"]]
    for path in (folder / "events").iterdir():
        with edit(path) as events:
            for event in events:
                if event.get("position", {}).get("name") == "Center Forward":
                    event["player"]["name"] = names[event["team"]["id"]]
    return folder


@pytest.fixture(scope="session")
def home(league, tmp_path_factory):
    """Read it only; `own_home` is for tests that change things."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "dv.toml").write_text(SMALL_SETTINGS)
    dv("run", "--source", league, "--home", folder)
    return folder


@pytest.fixture(scope="session")
def results(home):
    import decision_value

    return decision_value.load(home)


@pytest.fixture(scope="session")
def work(home, results):
    return Workspace(Home.at(home), results.version)


@pytest.fixture
def own_home(home, tmp_path):
    return shutil.copytree(home, tmp_path / "home")


@pytest.fixture
def source(league, tmp_path):
    return shutil.copytree(league, tmp_path / "source")


@pytest.fixture(scope="session")
def real():
    if not REAL.is_dir():
        pytest.skip("the real matches are not beside the checkout")
    return REAL


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    from tests.kit import program

    path = program("chromium")
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-quic"]
        )
        yield opened
        opened.close()


@pytest.fixture
def values_home(own_home, results):
    """As if it had only been run until values, which keeps tests quick."""
    forget_later_parts(own_home, results.version)
    return own_home
