"""The home: whose files are whose, snapshots, recovery, and sharing a model."""

import gc
import json
import os
import shutil
import zipfile
from itertools import count
from pathlib import Path

import polars as pl
import pytest

from decision_value import load, starter
from decision_value.errors import BadFileError, CheckError, SettingsError, StoreError
from decision_value.pipeline import model_choice, model_files
from decision_value.pipeline.graph import steps_until
from decision_value.pipeline.releasing import release
from decision_value.pipeline.step import Check, Until
from decision_value.pipeline.steps import ratings
from decision_value.pipeline.workspace import Workspace
from decision_value.store import publishing
from decision_value.store.home import Home
from decision_value.store.registry import alias_of_variant, read_alias
from decision_value.store.snapshots import latest_snapshot
from dv_app.explorer.server import create_app
from dv_resources.instance import open_instance
from dv_resources.tracking import MlflowResource
from tests.kit import (
    BRIEFLY,
    FIRST,
    LAST,
    SMALL_SETTINGS,
    TINY,
    Killed,
    champion,
    copy_match,
    dv,
    edit,
    file_of,
    killed_at,
    listed,
    refused,
    run_steps,
    stamps,
    table,
    train,
    update,
    write,
)


def test_a_folder_that_is_no_home_is_refused_untouched(league, tmp_path):
    for name in ("report/index.html", "tables/players.parquet", "tables/.draft.partial"):
        write(tmp_path / name, b"mine")
    before = stamps(tmp_path)
    for arguments in (["run", "--source", league], ["demo"], ["ui"], ["clean"]):
        with pytest.raises(StoreError, match="not a Decision Value home"):
            dv(*arguments, "--home", tmp_path)
    assert stamps(tmp_path) == before


@pytest.mark.parametrize("name", ["challenger", "Tuning", "previous", "v0123456789"])
def test_reserved_names_cannot_name_a_variant(name):
    with pytest.raises(SettingsError, match="reserved"):
        alias_of_variant(name)


@pytest.fixture
def rival(own_home, league):
    """A second version in the home, checked and stored, but not production."""
    work = train(league, own_home, TINY)
    return release(work, "rival")


def published_versions(home):
    return {version for path in home.glob("tables/*.parquet") for version in pl.read_parquet(path)["model_version"]}


def test_publishing_killed_anywhere_never_mixes_versions_or_loses_a_users_file(own_home, rival, results, monkeypatch):
    home, mine = Home.at(own_home), ["tables/notes/a.txt", "tables/.b.partial", "report/mine.html"]
    for name in mine:
        write(own_home / name, b"mine")
    standing, new = latest_snapshot(home, results.version), rival.manifest.version
    for renames in count():
        try:
            with killed_at(renames, monkeypatch):
                publishing.publish(home, "production", rival, pinned=True)
            break
        except Killed:
            assert len(published_versions(own_home)) <= 1
            assert read_alias(home).pinned == (load(own_home).version == new)
            assert not ((own_home / "report/index.html").exists() and published_versions(own_home) == {new})
        home.tidy()
        publishing.publish(home, "production", standing, pinned=False)
        assert published_versions(own_home) == {results.version}
        assert [(own_home / name).read_bytes() for name in mine] == [b"mine"] * 3
    assert renames > 10
    assert published_versions(own_home) == {new}
    assert [(own_home / name).read_bytes() for name in mine] == [b"mine"] * 3

    write(own_home / "tables/passes.parquet", b"mine")
    publishing.publish(home, "production", standing)
    assert (own_home / "tables/passes.yours-1.parquet").read_bytes() == b"mine"


def test_a_reader_keeps_its_snapshot_and_the_explorer_takes_the_next(values_home, source, results):
    home = Home.at(values_home)

    def correct_and_release(shift):
        with edit(file_of(source, "three-sixty", LAST)) as frames:
            for player in (player for frame in frames for player in frame["freeze_frame"] if not player["actor"]):
                player["location"][1] += shift
        copy_match(source, FIRST, shift)
        run_steps(steps_until(Until.VALUES), listed(source, values_home), results.version)
        release(Workspace(home, results.version), "production")

    correct_and_release(1)
    reader, explorer = load(values_home), create_app(load(values_home)).test_client()
    decisions, event = table(values_home, "decisions"), results.decisions.filter(match_id=LAST)["event_id"][5]
    moment, folder = load(values_home).moment(event), reader.snapshot.folder
    correct_and_release(2)
    dv("clean", "--home", values_home, "--yes")
    assert reader.decisions.equals(decisions)
    assert reader.moment(event) == moment != load(values_home).moment(event)
    assert len(explorer.get("/api/home").json["matches"]) == len(reader.matches) + 1
    del reader
    gc.collect()
    correct_and_release(3)
    assert not folder.exists()


def test_a_failed_check_or_stage_publishes_nothing(values_home, league, results, monkeypatch):
    before = stamps(values_home / "tables") | stamps(values_home / "report")

    def impossible(work):
        return {FIRST: "planted"}

    monkeypatch.setattr(ratings.teams, "checks", [Check(impossible, blocking=True)])
    with pytest.raises(CheckError, match=f"impossible failed for match {FIRST}: planted"):
        update(values_home, league, "--retrain", *BRIEFLY)
    assert stamps(values_home / "tables") | stamps(values_home / "report") == before
    assert champion(values_home) == load(values_home).version == results.version
    assert "striker" in dv("players", "--home", values_home).output

    monkeypatch.setattr(ratings.teams, "checks", [Check(impossible, blocking=False)])
    assert "Checks: 5 of 6 passed.\n  Check impossible" in update(values_home, league, "--retrain", *BRIEFLY).output
    assert champion(values_home) == load(values_home).version != results.version


def test_settings_start_from_the_standing_models(own_home, results, caplog):
    home = Home.at(own_home)

    def chosen(name, retrain=False, **flags):
        choice = model_choice.choose(home, name, flags, retrain)
        model_choice.work_on(home, name, choice)
        publishing._point(home, name, choice.manifest.version, None)
        return choice.manifest.model_settings

    caplog.set_level("INFO")
    variant = chosen("b", max_steps=7, reward="thesis")
    assert "max_steps: 400 → 7" in caplog.text
    assert chosen("b") == chosen("b", retrain=True) == variant
    assert chosen("b", seed=3) == variant.model_copy(update={"seed": 3})

    tuned = chosen("production", retrain=True, batch_size=99, critic_learning_rate=0.002)
    assert chosen("production", retrain=True) == tuned
    (own_home / "dv.toml").write_text(SMALL_SETTINGS + "hidden = 9")
    assert chosen("production") == tuned
    assert chosen("production", retrain=True) == tuned.model_copy(update={"hidden": 9})
    assert chosen("thesis", preset="thesis").critic_learning_rate == 3.4e-7


def test_lost_weights_and_damaged_bookkeeping_lose_nothing(values_home, source, results, caplog):
    dv("promote", "--pin", "--home", values_home)
    alias, model = read_alias(Home.at(values_home)), Home.at(values_home).model(results.version)
    with edit(source / "matches/9000/1.json") as listing:
        del listing[0]
    for path in [*(values_home / "store").rglob("*.safetensors"), model / "critic.record.json"]:
        path.unlink()
    damaged = [values_home / "store/slots.json", model / "manifest.json", values_home / "format.json"]
    for path in damaged:
        path.write_bytes(path.read_bytes()[:9])
    assert load(values_home).teams.equals(results.teams)

    update(values_home, source)
    assert read_alias(Home.at(values_home)) == alias
    assert all(json.loads(path.read_bytes()) for path in damaged)
    assert table(values_home, "decisions").equals(results.decisions.filter(pl.col("match_id") != FIRST))
    assert "restored from a copy" in caplog.text


def test_dagsters_and_mlflows_databases_are_rebuilt_from_the_store(values_home, league, results, caplog):
    databases = [
        values_home / name for name in ("mlflow/mlflow.db", "dagster/history/runs.db", "dagster/history/runs/index.db")
    ]
    for path in databases:
        path.write_bytes(path.read_bytes()[:5000] + bytes(range(256)) * 99)
    update(values_home, league)
    assert all(f"{path} was damaged" in caplog.text for path in databases)
    with open_instance(Home.at(values_home)) as instance:
        assert {"critic", "episodes"} <= {key.to_user_string() for key in instance.all_asset_keys()}

    def client():
        return MlflowResource().tracker(Home.at(values_home), "").client

    for loss in (
        databases[0].unlink,
        lambda: client().delete_experiment(client().get_experiment_by_name("decision-value").experiment_id),
        lambda: client().delete_registered_model("decision-value"),
    ):
        assert champion(values_home) == results.version
        loss()
        update(values_home, league)
    run_id = client().get_model_version_by_alias("decision-value", "champion").run_id
    assert client().get_run(run_id).info.lifecycle_stage == "active"
    assert len(client().get_metric_history(run_id, "curves/critic/validation_error")) == 4


def test_an_exported_model_gives_identical_values_in_an_oddly_named_empty_home(home, source, results, tmp_path):
    file, empty = tmp_path / "model.dv", tmp_path / "homes" / "why?x My%20Data"
    dv("model", "export", file, "--home", home)
    assert file.stat().st_size < 2e6
    assert not any(name.encode() in data for data in model_files._unpack(file).values() for name in ("Sim ", "Kanté"))
    assert "now production" in dv("model", "import", file, "--home", empty).output
    scene = results.scene((60, 34), [(78, 30)], [(70, 32)])
    assert load(empty).what_if(scene).equals(results.what_if(scene))

    with edit(source / "matches/9000/1.json") as listing:
        del listing[:-2]  # none of the matches that it learned from
    update(empty, source)
    assert table(empty, "decisions").equals(results.decisions.filter(split="held_out"))
    assert champion(empty) == results.version
    assert os.listdir(empty.parent) == [empty.name]  # noqa: PTH208
    assert next((empty / "mlflow/artifacts").rglob("critic.safetensors"))
    assert next(empty.glob("dagster/history/runs.db"))


def rewritten(name, change):
    def damage(path):
        with zipfile.ZipFile(path) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, data in (members | {name: change(members.get(name))}).items():
                archive.writestr(member, data)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is damaged"),
        (Path.unlink, "No such file"),
        (rewritten("critic.safetensors", lambda data: data[:-4] + b"oops"), "'critic.safetensors' is damaged"),
        (rewritten("../escape.json", lambda _: b"{}"), "not those that it lists"),
        (rewritten("model.json", lambda data: data.replace(b'"seed": 0', b'"seed": 1')), "not that of the version"),
        (rewritten("model.json", lambda _: b"[]"), "not in the expected format"),
        (rewritten("huge.json", lambda _: bytes(2**23)), "past the limit"),
    ],
)
def test_a_bad_import_writes_nothing(damage, cause, home, tmp_path, monkeypatch):
    monkeypatch.setattr(model_files, "MAX_BYTES", 2**23)
    dv("model", "export", tmp_path / "model.dv", "--home", home)
    damage(tmp_path / "model.dv")
    with pytest.raises(BadFileError, match=cause) as refusal:
        dv("model", "import", tmp_path / "model.dv", "--home", tmp_path / "new")
    assert "model.dv" in str(refusal.value)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_would_be_unpacked_whole_is_refused_unread(method, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.dv", "w", method) as archive:
        archive.writestr("model.json", b"{}")
    with pytest.raises(BadFileError, match="another method than deflate"):
        dv("model", "import", tmp_path / "model.dv", "--home", tmp_path / "new")


def test_an_export_replaces_only_an_exported_model(home, tmp_path):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        archive.writestr("model.json", b"{}")
    before = (tmp_path / "backup.zip").read_bytes()
    assert "is no exported model" in refused("model", "export", tmp_path / "backup.zip", "--home", home)
    assert (tmp_path / "backup.zip").read_bytes() == before
    shutil.copy(starter.PATH, tmp_path / "model.zip")
    dv("model", "export", tmp_path / "model.zip", "--home", home)
    assert model_files.read_model_file(tmp_path / "model.zip")[0].simulated


def test_an_import_never_displaces_production_and_clean_keeps_old_tables(own_home, rival, results, home, tmp_path):
    other = shutil.copytree(home, tmp_path / "other")
    dv("model", "export", tmp_path / "rival.dv", "--home", own_home, "--model", "rival")
    dv("model", "import", tmp_path / "rival.dv", "--home", other)
    assert (load(other).version, load(other, "imported").version) == (results.version, rival.manifest.version)

    publishing.publish(Home.at(own_home), "production", rival)
    per_match = Home.at(own_home).model(results.version) / "matches"
    assert results.version in dv("clean", "--home", own_home).output
    assert per_match.exists()
    dv("clean", "--home", own_home, "--yes")
    assert not per_match.exists()
    assert (Home.at(own_home).model(rival.manifest.version) / "matches").exists()
    event = results.decisions["event_id"][3]
    assert load(own_home, "previous").what_if(event).equals(results.what_if(event))
    dv("promote", "previous", "--home", own_home, "--until", "values")
    assert table(own_home, "decisions").equals(results.decisions)


def test_a_settings_file_may_name_its_choices_in_any_letter_case(tmp_path):
    (tmp_path / "dv.toml").write_text('preset = "QUICK"\nalgorithm = "Awac"\ndevice = "CPU"\n')
    settings = Home.at(tmp_path).settings()
    assert (settings.preset, settings.max_steps, settings.algorithm, settings.device) == ("quick", 1000, "awac", "cpu")
