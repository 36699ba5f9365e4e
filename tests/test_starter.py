"""A home with too few matches, the model that ships in the package, and xG at a provider's own level."""

import msgspec
import polars as pl
import pytest

import decision_value
from decision_value import starter
from decision_value.pipeline import model_choice
from decision_value.pipeline.challenging import why_no_contest
from decision_value.pipeline.model_files import read_model_file
from decision_value.pipeline.steps import rewards, tables
from decision_value.report.site import Site
from decision_value.store.home import Home
from dv_app.explorer.server import create_app
from tests.formats import events, script
from tests.formats.folders import one_match, public_files
from tests.kit import TINY, dv, edit, train, update, write

GERMANY = range(2516739, 2517045)  # its matches' ids


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    source = one_match(folder / "source", "wyscout", events.wyscout_2(script.plays()))
    return folder / "home", dv("run", "--source", source, "--home", folder / "home").output


def test_this_release_can_run_the_starter_which_saw_wyscout_alone_and_no_german_match():
    manifest = read_model_file(starter.PATH)[0]
    assert (manifest.providers, manifest.simulated, len(manifest.seen)) == (["wyscout"], False, 875)
    assert not set(manifest.seen) & set(GERMANY)
    assert manifest.version in starter.PATH.with_name("README.md").read_text()


def test_one_match_takes_the_starter_and_says_so(first_run):
    home, said = first_run
    results = decision_value.load(home)
    assert results.version == starter.version()
    assert "the starter model" in said and "names no better options" in said and "--retrain" in said
    assert (results.decisions["keep_probability"].null_count(), results.decisions["regret"].count()) == (0, 0)
    assert "too few matches" in why_no_contest(Home.at(home))


def test_the_providers_ids_stand_beside_ours(first_run):
    results = decision_value.load(first_run[0])
    assert set(results.profiles["provider_player_id"]) == {str(play.player) for play in script.plays()}
    assert set(results.team_profiles["provider_team_id"]) == set(results.teams["provider_team_id"]) == {"1", "2"}
    after_two_goals = results.decisions.filter(period=2, seconds=180).row(0, named=True)
    assert (after_two_goals["minute"], after_two_goals["provider_team_id"]) == (48, "1")
    assert after_two_goals["goal_difference"] == 0
    assert set(results.decisions.filter(period=2, seconds=0).select("provider_team_id", "goal_difference").rows()) == {
        ("2", -1)
    }


def test_two_teams_are_not_compared_with_other_teams(first_run):
    pages = [path.read_text() for path in (first_run[0] / "report").glob("[bt][re]*-*.html")]
    assert len(pages) == 4
    for page in pages:
        assert "other teams" not in page and "most teams" not in page
        assert "Data: Wyscout." in page and "starter model" in page


def test_the_explorer_opens_on_the_starter(first_run):
    results = decision_value.load(first_run[0])
    client, event_id = create_app(results).test_client(), results.decisions["event_id"][5]
    about = client.get("/api/home").json
    assert about["reads_frames"] is False
    for surface in about["surfaces"]:
        question = {"event_id": event_id, "moment": results.moment(event_id), "surface": surface}
        answer = client.post("/api/values", data=msgspec.json.encode(question)).json
        assert answer["actions"][0]["dv"] == pytest.approx(results.decisions["dv"][5], abs=1e-4)


def test_what_a_provider_lacks_is_said_once(first_run):
    notes = ["a has no frames; x, y", None, "b has no frames; x", "a has no frames; x, z"]
    lacks = decision_value.load(first_run[0]).lacks(pl.DataFrame({"notes": notes}))
    assert lacks == ["a has no frames; x, y, z", "b has no frames; x"]


def test_a_small_training_says_so_on_every_page_and_in_matches(home, results):
    assert all(
        "is a small training, on only 8 matches" in page.read_text() for page in (home / "report").glob("*.html")
    )
    assert results.matches["notes"].str.contains("small training").all()


def test_the_starter_gives_way_only_when_a_training_is_asked_for(league, tmp_path):
    dv("model", "import", "starter", "--home", tmp_path)
    update(tmp_path, league)
    results = decision_value.load(tmp_path)
    assert (results.version, results.simulated) == (starter.version(), True)
    assert any("ignore the other players" in caveat for caveat in Site.of(results, tmp_path).common["caveats"])
    own = model_choice.choose(Home.at(tmp_path), "production", {}, retrain=True).manifest
    assert (len(own.seen), own.settings["train"]) == (8, "")


@pytest.mark.parametrize("enough", [True, False])
def test_a_provider_without_xg_gets_its_own_level_once_it_has_enough_goals(enough, source, tmp_path, monkeypatch):
    """Two in three of these shots go in, which the other provider's xG and the starter's would never say."""
    monkeypatch.setattr(rewards, "ENOUGH_GOALS", 20 if enough else 200)
    plays = script.plays(attacks=12)
    all_scored = [play._replace(ok=True) if play.kind == "shot" else play for play in plays]
    for name, content in public_files({key: all_scored if key % 2 else plays for key in range(1, 11)}).items():
        write(tmp_path / "wyscout" / name, content)
    with edit(source / "competitions.json") as seasons:
        seasons[0]["simulated"] = False  # so that the two may share a home
    work = train([source, tmp_path / "wyscout"], tmp_path / "home", TINY | {"helper_steps": 600})
    shots = work.table(tables.decisions).filter(type="shot", competition_id=364)
    level = shots["xg"].sum() / len(shots.filter(outcome="goal"))
    assert level == pytest.approx(1, abs=0.12) if enough else level < 0.2
