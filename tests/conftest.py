"""A small simulated league, and one home that has taken it through every asset."""

import os
import shutil

import pytest
from filelock import FileLock

from decision_value.pipeline.workspace import Workspace
from decision_value.simulation.league import League
from decision_value.store.home import Home
from tests.kit import AWKWARD_NAMES, REAL, SMALL_SETTINGS, dv, edit, forget_later_parts, write

LEAGUE = League(seed=5, teams=4, rounds=5, actions_per_half=220, choice_range=(0.3, 0.8))


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    for name in [name for name in os.environ if name.startswith(("DV_", "SB_")) or name == "DAGSTER_HOME"]:
        del os.environ[name]


def made_once(name, make, tmp_path_factory):
    """A folder that pytest's workers share. The first to need it makes it, and the others wait."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with FileLock(root / f"{name}.lock"):
        if not (root / f"{name}.done").exists():
            shutil.rmtree(root / name, ignore_errors=True)
            make(root / name)
            (root / f"{name}.done").touch()
    return root / name


def write_league(folder):
    LEAGUE.write(folder)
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


@pytest.fixture(scope="session")
def league(tmp_path_factory):
    """Ten matches. Every team and striker has a name that a page, plot or spreadsheet could mistake for code."""
    return made_once("league", write_league, tmp_path_factory)


@pytest.fixture(scope="session")
def home(league, tmp_path_factory):
    """Read it only; `own_home` is for tests that change things."""

    def run(folder):
        write(folder / "dv.toml", SMALL_SETTINGS.encode())
        dv("run", "--source", league, "--home", folder, "--workers", 2)

    return made_once("home", run, tmp_path_factory)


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
def page(browser):
    """A page that may raise no error, and ask for nothing beyond this machine."""
    opened, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:", "http://127.0.0.1")) or problems.append(r.url)
    )
    yield opened
    assert not problems
    opened.close()


@pytest.fixture
def values_home(own_home, results):
    """As if it had only been run until values, which keeps tests quick."""
    forget_later_parts(own_home, results.version)
    return own_home
