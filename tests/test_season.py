"""A home over a season: drops, variants and tuning."""

import datetime
import json
import shutil

import polars as pl
import pytest

import decision_value
from decision_value.errors import SettingsError
from decision_value.scorecard.measures import ON_THE_WAY
from decision_value.store.home import Home
from dv_assets import runner
from dv_assets.definitions import defs
from dv_resources.compute import DeviceResource
from dv_resources.instance import open_instance
from dv_resources.tracking import MlflowResource
from tests.kit import CORE, FIRST, LAST, champion, copy_match, dv, edit, file_of, read, stamps, table, update, write


def test_new_corrected_late_damaged_and_withdrawn_matches(own_home, source, results, caplog):
    for new in (1, 2, 3):
        copy_match(source, LAST, new)
    late, damaged = file_of(source, "three-sixty", 2), file_of(source, "three-sixty", 3)
    frames = read(late)
    late.unlink()
    write(damaged, json.dumps(frames).encode()[:9000])
    with edit(file_of(source, "events", FIRST)) as events:
        shot = next(event for event in events if event["id"] in results.decisions.filter(type="shot")["event_id"])
        shot["shot"]["statsbomb_xg"] = 0.875
        for event in events:
            if "player" in event:
                event["player"]["name"] = "An Old Spelling"
    with edit(source / "matches/9000/1.json") as listing:
        withdrawn = listing.pop(4)["match_id"]
    shards, models = (
        stamps(own_home / "store/matches", "*.parquet"),
        stamps(own_home / "store", "models/*/*.safetensors"),
    )

    reported = (own_home / "report/index.html").stat().st_mtime
    output = update(own_home, source).output
    assert str(damaged) in output
    decisions, status = (
        table(own_home, "decisions"),
        dict(table(own_home, "matches").select("match_id", "status").rows()),
    )
    assert (status[1], status[2], status[3]) == ("ok", "ok", "ok")
    assert set(decisions.filter(pl.col("match_id").is_in([2, 3]))["view"]) == {"events"}
    assert str(damaged) in table(own_home, "matches").filter(match_id=3)["reason"][0]
    assert withdrawn not in status
    assert withdrawn not in decisions["match_id"]
    assert decisions.filter(event_id=shot["id"])["xg"].to_list() == [0.875]
    assert decisions.filter(match_id=1)["dv"].equals(results.decisions.filter(match_id=LAST)["dv"])
    assert "An Old Spelling" not in table(own_home, "players")["player_name"]
    assert {path.parent.name for path, stamp in shards.items() if path.stat().st_mtime_ns != stamp} == {str(FIRST)}
    assert models.items() <= stamps(own_home / "store", "models/*/*.safetensors").items()
    assert not (own_home / "tables/passes.parquet").exists()  # it would still hold the withdrawn match

    made = datetime.date.fromtimestamp(reported)
    assert all(f"This page is of {made}" in page.read_text() for page in (own_home / "report").glob("*.html"))
    assert "10 matches" in (own_home / "report/index.html").read_text()
    assert "passes, policy_evaluation" in caplog.text

    records = stamps(own_home / "store")
    update(own_home, source)
    assert records == stamps(own_home / "store")
    for path in (late, damaged):
        write(path, frames)
    # One of them turns out to be of another competition, which has the same season id.
    with edit(source / "matches/9000/1.json") as listing:
        write(source / "matches/77/1.json", [listing.pop()])
    with edit(source / "competitions.json") as seasons:
        seasons.append(seasons[0] | {"competition_id": 77})
    dv("run", "--home", own_home)
    assert table(own_home, "decisions").filter(match_id=2)["dv"].equals(decisions.filter(match_id=1)["dv"])
    assert set(table(own_home, "matches")["status"]) == {"ok"}
    assert set(table(own_home, "passes")["match_id"]) == set(table(own_home, "matches")["match_id"])
    assert "11 matches" in (own_home / "report/index.html").read_text()
    assert not any("This page is of" in page.read_text() for page in (own_home / "report").glob("*.html"))
    for name in (*CORE, "passes", "scorecard", "team_epo", "propensities", "policy_evaluation"):
        assert set(table(own_home, name)["competition_id"]) == {77, 9000}, name
    for name in ("teams", "players", "zones"):
        assert table(own_home, name).filter(competition_id=77)["decisions"].sum() == len(
            decisions.filter(pl.col("restart").is_null(), match_id=1)
        )


def test_a_variant_is_compared_promoted_pinned_and_rolled_back(values_home, league, results):
    home, production = values_home, stamps(values_home / "tables")
    update(home, league, "--variant", "thesis", "--reward", "thesis", "--set", "possession_value=vaep")
    assert production == stamps(home / "tables")
    variant = decision_value.load(home, "thesis")
    assert variant.decisions.filter(~pl.col("kept"), type="pass")["reward"].unique().to_list() == [-1]
    event = variant.decisions["event_id"][0]
    assert "(thesis reward)" in dv("what-if", "--home", home, "--model", "thesis", "--event", event).output
    moment = variant.moment(event)
    figure = variant.plots.what_if(moment, variant.what_if(moment), variant.pass_surface(moment))
    assert all(variant.moment_unit in label for label in (figure.get_supxlabel(), figure.axes[-1].get_xlabel()))
    tables = variant.teams, variant.teams.drop("unit")
    labels = [variant.plots.league_table(teams).axes[1].get_xlabel().replace("\n", " ") for teams in tables]
    assert labels == ["DV, thesis reward per 100 decisions", "DV, the model's unit per 100 decisions"]
    rows = json.loads(dv("compare", "thesis", "--home", home, "--json").output)
    row = next(row for row in rows if row["metric"] == "later_xg_correlation")
    assert row["low"] <= row["difference"] <= row["high"]
    shared = results.decisions.join(variant.decisions, on="event_id", how="semi").filter(ON_THE_WAY, split="held_out")
    assert row["second"] == pytest.approx(shared.select(pl.corr("dv", "later_xg")).item())

    (home / "tables/mine.parquet").write_text("a user's own file")
    dv("promote", "thesis", "--home", home, "--pin")
    assert champion(home) == variant.version
    for path in set((home / "tables").iterdir()) - {home / "tables/mine.parquet"}:
        # The thesis values no restarts.
        assert set(pl.read_parquet(path)["model_version"]) == ({variant.version} if path.stem != "restarts" else set())
    assert decision_value.load(home, results.version).teams.equals(results.teams)
    with pytest.raises(SettingsError, match="pinned"):
        update(home, league, "--retrain")
    dv("promote", "previous", "--home", home, "--unpin")
    assert champion(home) == results.version
    assert table(home, "decisions").equals(results.decisions)
    assert (home / "tables/mine.parquet").exists()


def test_the_launchpads_mlflow_address_is_where_a_whole_update_goes(values_home, league, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    uri = f"sqlite:///{shutil.copy(values_home / 'mlflow/mlflow.db', tmp_path / 'other.db')}"
    config = {
        "resources": {
            "store": {"config": {"home": str(values_home)}},
            "mlflow": {"config": {"uri": uri}},
        },
        "ops": {
            "update_home": {
                "config": {
                    "source": str(league),
                    "until": "values",
                    "variant": "b",
                    "max_steps": 10,
                    "helper_steps": 10,
                }
            }
        },
    }
    with open_instance(Home.at(values_home)) as instance:
        assert defs.resolve_job_def("update").execute_in_process(config, instance=instance).success
    there, here = (MlflowResource(uri=address).tracker(Home.at(values_home), "") for address in (uri, ""))
    assert there.version_numbered("2") == decision_value.load(values_home, "b").version
    assert len(here.client.search_runs([here.experiment_id])) == 1


def test_tuning_tries_every_algorithm_resumes_and_hands_over_its_winner(values_home):
    def tune(trials):
        dv(
            "tune",
            "--home",
            values_home,
            "--trials",
            trials,
            "--steps",
            10,
            "--workers",
            1,
            "--set",
            "batch_size=32",
            "--set",
            "helper_steps=10",
        )
        return pl.read_parquet(values_home / "tuning/trials.parquet")

    first, second = tune(2), tune(5)
    assert second.head(2)["seconds"].equals(first["seconds"])
    assert second["algorithm"].to_list() == ["iql", "cql", "td3_bc", "awac", "crr"]
    winner = second.filter("winner").row(0, named=True)
    assert winner["validation_error"] == second["validation_error"].min()
    tracker = MlflowResource().tracker(Home.at(values_home), "")
    assert (
        sum("mlflow.parentRunId" in run.data.tags for run in tracker.client.search_runs([tracker.experiment_id])) == 5
    )
    assert {run.info.status for run in tracker.client.search_runs([tracker.experiment_id])} == {"FINISHED"}
    dv("run", "--home", values_home, "--tuned", "--variant", "best", "--until", "values", "--set", "max_steps=10")
    assert decision_value.load(values_home, "best").settings.critic_learning_rate == winner["critic_learning_rate"]


def test_due_partitions_become_few_ranges():
    assert runner.spans([0, 1, 5, 40, 41, 200]) == [(0, 5), (40, 41), (200, 200)]


def test_one_more_match_rewrites_only_the_pages_that_it_changes(own_home, source):
    before = stamps(own_home / "report")
    copy_match(source, LAST, 1)
    dv("run", "--source", source, "--home", own_home)
    rewritten = {path.name for path, stamp in stamps(own_home / "report").items() if before.get(path) != stamp}
    assert {name for name in rewritten if name.startswith("match-")} == {"match-1.html"}
    assert {"index.html", "trust.html"} <= rewritten


def test_trials_for_a_gpu_stay_in_the_process_that_has_it(values_home, monkeypatch):
    from decision_value.pipeline import tuning

    monkeypatch.setattr(DeviceResource, "resolve", lambda *_: "cuda:0")
    monkeypatch.setattr(
        tuning, "tune", lambda work, trials, steps, select, at_once, _: (work.map, work.device, at_once)
    )
    with open_instance(home := Home.at(values_home)) as instance:
        assert runner.Runner(home, instance, {"workers": 2}).tune(2, 10, "returns") == (map, "cuda:0", 1)
