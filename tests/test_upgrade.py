"""Taking on homes and models of older store formats.

data/format-1.tar.xz holds six simulated matches, and the home that commit 96ea3e9 made of them: an earlier version, a
production one with a report, the variant `thesis-reward`, a tuning study, and a file of the user's own.

data/format-2.tar.xz holds a simulated source, the home that commit ae1b979 made of it, with the variant
`thesis-reward`, and both models as that commit exported them.
"""

import json
import tarfile
from itertools import count

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from decision_value import load
from decision_value.errors import StoreError
from decision_value.football.rasters import read_shard
from decision_value.pipeline import tuning
from decision_value.pipeline.model_choice import reach
from decision_value.pipeline.provenance import why_outdated
from decision_value.store.catalogue import accepted_catalogue
from decision_value.store.home import Home
from decision_value.store.migrations.homes import upgraded
from decision_value.store.registry import read_alias
from dv_app.explorer.server import create_app
from dv_resources.tracking import MlflowResource
from tests.kit import FIRST, ROOT, Killed, champion, dv, edit, file_of, killed_at, read, stamps, table, update

NAMES = ("production", "thesis-reward")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ROOT / "tests/data/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "home"


def stored_tables(home):
    return {(path.parts[-3], path.stem): pl.read_parquet(path) for path in home.glob("store/models/*/tables/*.parquet")}


def assert_read_as_before(home, tables):
    assert len(tables) == 40
    for (version, name), before in tables.items():
        assert load(home, version).table(name).equals(before), (version, name)


def test_old_results_are_read_in_place_and_nothing_is_written(old):
    before = stamps(old)
    assert_read_as_before(old, stored_tables(old))
    assert load(old).teams.equals(table(old, "teams"))
    assert load(old, "thesis-reward").settings.reward == "thesis"
    assert load(old).simulated
    with pytest.raises(StoreError, match="no table 'profiles'"):
        dv("players", "--home", old)
    assert read_shard(old / f"store/matches/{FIRST}/rasters.parquet").shape[1:] == (4, 105, 68)
    with pytest.raises(StoreError, match="successor"):
        load(old).what_if(load(old).scene((60, 34)))
    assert stamps(old) == before


def test_an_upgrade_that_is_killed_anywhere_is_done_again(old, monkeypatch):
    tables, registry = stored_tables(old), read(old / "store/slots.json")
    for attempt in count():
        try:
            with killed_at(1, monkeypatch):  # each attempt gets one file further
                upgraded(Home.at(old))
            break
        except Killed:
            assert load(old).version == registry["production"]["published"]
            assert attempt < 50
    assert attempt > 10
    assert read(old / "format.json") == {"format_version": 3}
    assert read(old / "store/slots.json") == registry
    assert len(accepted_catalogue(Home.at(old)).matches) == 6
    assert_read_as_before(old, tables)


def test_the_first_run_trains_successors_and_keeps_everything(old, monkeypatch, caplog):
    tables, before = stored_tables(old), {name: load(old, name) for name in ("production", "thesis-reward")}
    lineage = dv("lineage", "teams", "--home", old, "--json").output
    kept = stamps(old / "store/models", "*.safetensors") | stamps(old / "tuning") | stamps(old / "tables", "notes.txt")
    with pytest.raises(Killed), killed_at(60, monkeypatch):
        update(old, old.parent / "source", "--workers", 1)
    assert load(old).teams.equals(table(old, "teams"))
    update(old, old.parent / "source", "--workers", 1)

    for name, predecessor in before.items():
        now = load(old, name)
        assert f"Model {predecessor.version} cannot value matches" in caplog.text
        assert now.version != predecessor.version
        undiscounted = {"gamma": 1.0} if predecessor.settings.reward == "goals" else {}
        assert now.settings == predecessor.settings.model_copy(update=undiscounted)
        assert now.matches["split"].equals(predecessor.matches["split"])
        assert len(now.what_if(now.decisions["event_id"][0]))
    assert champion(old) == load(old).version
    assert load(old, "previous").version == before["production"].version
    assert_read_as_before(old, tables)
    assert dv("lineage", "teams", "--home", old, "--json", "--model", "previous").output == lineage
    assert kept.items() <= stamps(old).items()
    assert MlflowResource().tracker(Home.at(old), "").version_numbered("2") == before["production"].version
    assert len(tuning.optuna.get_all_study_names(tuning.open_storage(old / "tuning"))) == 1
    assert json.loads(dv("compare", "previous", "--home", old, "--json").output)


def test_a_pinned_model_waits_for_retrain_and_a_silent_source_loses_nothing(old, caplog):
    with edit(old / "store/slots.json") as registry:
        registry["production"]["pinned"] = True
        del registry["thesis-reward"]
    source, version, published = old.parent / "source", load(old).version, stamps(old / "tables")
    events = file_of(source, "events").rename(source / "away")
    shards = stamps(old / f"store/matches/{FIRST}")
    with pytest.raises(StoreError, match=f"must read match {FIRST} again"):
        update(old, source, "--workers", 1)
    assert shards == stamps(old / f"store/matches/{FIRST}")
    events.rename(file_of(source, "events"))

    update(old, source, "--workers", 1)
    assert "--retrain" in caplog.text
    assert (load(old).version, stamps(old / "tables")) == (version, published)
    update(old, source, "--retrain", "--workers", 1)
    assert (load(old).version != version, read_alias(Home.at(old)).pinned, load(old).settings.seed) == (True, True, 1)


@pytest.fixture
def format_2(tmp_path):
    with tarfile.open(ROOT / "tests/data/format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def published(home):
    return {name: {t: load(home, name).table(t) for t in load(home, name).table_names} for name in NAMES}


def assert_same_dv(now, before):
    no_penalty = pl.col("restart").ne_missing("penalty")  # whose state is now worth its shot
    np.testing.assert_allclose(*(r.decisions.filter(no_penalty)["state_value"] for r in (now, before)), atol=2e-6)
    for column in ("dv", "keep_probability", "value_if_kept", "value_if_lost"):
        np.testing.assert_allclose(now.decisions[column], before.decisions[column], atol=2e-6, err_msg=column)


def test_format_2_answers_what_ifs_in_place_with_the_values_that_it_stored(format_2):
    before = stamps(format_2)
    for name in NAMES:
        results = load(format_2 / "home", name)
        assert len(results.players)
        for row in results.decisions.gather_every(97).rows(named=True):
            action = (row["type"], row["aim_x"], row["aim_y"])
            assert results.what_if(row["event_id"], [action])["dv"][0] == pytest.approx(row["dv"], abs=2e-6)
    results = load(format_2 / "home")
    assert "optimal" in results.surfaces(results.moment(results.decisions.filter(view="360")["event_id"][0]))
    assert results.moment(results.moves.filter(verdict="mistake")["event_id"][0]).decision["gap_counts"]
    assert results.shortlist(min_minutes=0)["security"].count() == results.profiles["execution"].count() > 0
    assert results.plots.profile(results.profiles.row(0, named=True)).axes
    assert "have no impact" in dv("players", "--home", format_2 / "home").output
    with pytest.raises(StoreError, match="have no impact"):
        results.trend(results.profiles["player_id"][0])
    assert stamps(format_2) == before


def test_format_2_gives_clips_and_reports_before_it_is_run_again(format_2):
    home, clips = format_2 / "home", format_2 / "clips.csv"
    dv("clips", clips, "--home", home, "--top", 5)
    assert len(pl.read_csv(clips)) == 5
    for only in ((), ("--match", "latest")):
        assert "Report:" in dv("report", "--home", home, *only).output
    assert create_app(load(home)).test_client().get("/api/decisions").json["rows"]


def test_a_home_of_format_2_is_taken_on_and_its_tables_read_as_before(format_2):
    home = format_2 / "home"
    tables, versions = published(home), {name: load(home, name).version for name in NAMES}
    update(home, format_2 / "source", "--workers", 1)
    assert read(home / "format.json") == {"format_version": 3}
    assert (home / "tables/notes.txt").exists()
    for name, version in versions.items():
        assert load(home, name).version != version
        assert "cause" in load(home, name).moves.columns
        assert all(load(home, version).table(t).equals(before) for t, before in tables[name].items())
    assert json.loads(dv("compare", "previous", "--home", home, "--json").output)


def test_an_old_model_counts_as_taken_as_far_as_it_was(old, tmp_path):
    with tarfile.open(ROOT / "tests/data/format-2.tar.xz") as archive:
        archive.extractall(tmp_path / "2", filter="data")
    assert [reach(Home.at(home), load(home).version) for home in (old, tmp_path / "2/home")] == ["report"] * 2
    with pytest.raises(StoreError, match="no table 'moves'"):
        dv("report", "--home", old)


def test_a_pinned_model_of_format_2_goes_on_with_the_same_weights(format_2):
    home = format_2 / "home"
    with edit(home / "store/slots.json") as registry:
        registry["production"]["pinned"] = True
        del registry["thesis-reward"]
    before = load(home)
    dv("run", "--home", home, "--source", format_2 / "source", "--workers", 1)
    assert (load(home).version != before.version, read_alias(Home.at(home)).pinned) == (True, True)
    assert_same_dv(load(home), before)
    assert set(load(home).table_names) == {*before.table_names, "appearances", "challenges", "levels", "strengths"}


@pytest.mark.parametrize(("file", "name"), [("model.dv", "production"), ("thesis-reward.dv", "thesis-reward")])
def test_a_model_exported_in_format_2_gives_the_same_dv(file, name, format_2):
    dv("model", "import", format_2 / file, "--home", format_2 / "new")
    update(format_2 / "new", format_2 / "source", "--workers", 1, "--until", "values")
    assert_same_dv(load(format_2 / "new"), load(format_2 / "home", name))


def test_a_changed_rule_outdates_a_model(results):
    rules = results.manifest.rules
    assert not why_outdated(results.manifest)
    assert why_outdated(replace(results.manifest, rules=rules | {"cheap": 0.1})) == "the rule cheap has changed"
