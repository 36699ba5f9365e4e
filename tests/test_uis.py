"""What an operator sees in Dagster and in MLflow."""

import json
import shutil

import dagster as dg
import pytest
from filelock import FileLock

from decision_value import load
from decision_value.errors import SettingsError
from decision_value.pipeline import graph, model_choice
from decision_value.pipeline.steps import critic
from decision_value.store.home import Home
from dv_app.report_server import create_app
from dv_assets import step_assets
from dv_assets.catalogue import MATCHES
from dv_assets.definitions import defs
from dv_resources import links
from dv_resources.instance import open_instance
from dv_resources.tracking import MlflowResource
from tests.kit import (
    BRIEFLY,
    FIRST,
    LAST,
    command,
    copy_match,
    dv,
    edit,
    file_of,
    listed,
    read,
    running,
    update,
    wait_for,
    write,
)


def shown(home, asset):
    with open_instance(Home.at(home)) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(asset))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def mlflow_runs(home):
    tracker = MlflowResource().tracker(Home.at(home), "")
    return {run.data.tags.get("model_version"): run for run in tracker.client.search_runs([tracker.experiment_id])}


def launch_update(home, **config):
    run_config = {"resources": {"store": {"config": {"home": str(home)}}}, "ops": {"update_home": {"config": config}}}
    with open_instance(Home.at(home)) as instance:
        return defs.resolve_job_def("update").execute_in_process(run_config, instance=instance, raise_on_error=False)


def test_a_variant_is_named_and_scored_like_production_and_leaves_its_assets_alone(
    values_home, source, results, monkeypatch
):
    copy_match(source, LAST, 1)  # which production has not valued
    links.remember(Home.at(values_home), "http://127.0.0.1:5123", "http://127.0.0.1:8123")

    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(critic, "train_critic", stop)
        with pytest.raises(BaseException, match=r"^$|Abort|interrupted"):
            update(values_home, source, "--variant", "brief", *BRIEFLY)
    assert sorted(run.info.status for run in mlflow_runs(values_home).values()) == ["FINISHED", "KILLED"]
    update(values_home, source, "--variant", "brief", *BRIEFLY)

    variant, runs = load(values_home, "brief"), mlflow_runs(values_home)
    ours, theirs = runs[results.version], runs[variant.version]
    assert ours.info.run_name.startswith("production: preset=quick")
    assert theirs.info.run_name == f"brief: max_steps=10, helper_steps=10 ({variant.version})"
    assert ours.info.status == theirs.info.status == "FINISHED"
    assert (
        ours.data.tags["held_out_matches"] == theirs.data.tags["held_out_matches"] == "2 of Simulated League Season 1"
    )
    held_out = results.decisions.filter(split="held_out")
    open_play = held_out.filter(held_out["restart"].is_null())
    assert ours.data.metrics["held_out/decisions"] == theirs.data.metrics["held_out/decisions"] == len(open_play)
    assert ours.data.metrics["held_out/mean_dv"] == pytest.approx(open_play["dv"].mean())
    assert theirs.data.metrics["held_out/mean_dv"] != ours.data.metrics["held_out/mean_dv"]
    best = results.snapshot.table("critic_curves")["validation_error"].min()
    assert ours.data.metrics["critic/validation_error"] == best
    assert "http://127.0.0.1:5123/#/compare-runs" in dv("compare", "brief", "--home", values_home).output

    assets = ("training_set", "critic", "decision_values", "teams", "snapshot")
    assert {shown(values_home, asset)["model_version"] for asset in assets} == {results.version}
    with open_instance(Home.at(values_home)) as instance:
        (failed,) = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
    assert (failed.job_name, failed.tags["variant"]) == ("make_variant", "brief")

    dv("promote", "brief", "--home", values_home)
    assert {shown(values_home, asset)["model_version"] for asset in assets} == {variant.version}
    teams = shown(values_home, "teams")
    assert teams["mlflow_run"].startswith(f"http://127.0.0.1:5123/#/experiments/1/runs/{theirs.info.run_id}")
    assert teams["report"] == "http://127.0.0.1:8123/report/index.html"
    assert mlflow_runs(values_home)[results.version].info.run_name.startswith("earlier production")


def test_a_variant_keeps_productions_split_when_one_of_its_matches_is_gone(own_home, source, results):
    with edit(source / "matches/9000/1.json") as listing:
        gone = listing.pop(0)["match_id"]
    variant = model_choice.choose(listed(source, own_home), "other", {"seed": 3}, retrain=False).manifest
    assert gone in results.manifest.seen
    assert set(variant.train) == set(results.manifest.train) - {gone}
    assert set(variant.validation) == set(results.manifest.validation) - {gone}


def statuses(home, asset):
    with open_instance(Home.at(home)) as instance:
        found = instance.get_status_by_partition(
            dg.AssetKey(asset), instance.get_dynamic_partitions("matches"), MATCHES
        )
    return {int(key): status and status.name for key, status in found.items()}


def data_versions(home, asset):
    with open_instance(Home.at(home)) as instance:
        records = instance.fetch_materializations(dg.AssetKey(asset), 1000, ascending=True).records
    return {int(r.partition_key): r.asset_materialization.tags["dagster/data_version"] for r in records}


def test_each_partition_has_its_own_data_version_and_one_that_was_not_made_is_failed(values_home, source):
    assets = ("raw_match", "pcm_rasters", "decision_values")
    before = {asset: data_versions(values_home, asset) for asset in assets}
    assert all(len(set(versions.values())) == 10 for versions in before.values())
    with edit(file_of(source, "three-sixty", LAST)) as frames:
        del frames[-5:]
    copy_match(source, FIRST, 1)
    whole = read(file_of(source, "events", FIRST))
    for match_id in (FIRST, 1):
        write(file_of(source, "events", match_id), json.dumps(whole).encode()[:5000])
    update(values_home, source)
    for asset in assets:
        assert {i for i, version in data_versions(values_home, asset).items() if before[asset][i] != version} == {LAST}
    assert {i for i, status in statuses(values_home, "raw_match").items() if status != "MATERIALIZED"} == {FIRST, 1}
    assert statuses(values_home, "raw_match")[FIRST] == statuses(values_home, "raw_match")[1] == "FAILED"
    with open_instance(Home.at(values_home)) as instance:
        (failed,) = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
    assert f"Match {FIRST} (" in failed.tags["damaged"]
    assert f"{file_of(source, 'events', FIRST)}: is cut short" in failed.tags["damaged"]
    assert "nothing was recomputed" in update(values_home, source).output

    for match_id in (FIRST, 1):
        write(file_of(source, "events", match_id), whole)
    update(values_home, source)
    assert {status for asset in assets for status in statuses(values_home, asset).values()} == {"MATERIALIZED"}


def test_partitions_that_a_stopped_run_left_with_another_model_are_shown_again(values_home, results, monkeypatch):
    before = data_versions(values_home, "decision_values")
    with open_instance(Home.at(values_home)) as instance:
        for match_id in before:
            other = {"metadata": {"model_version": "v0123456789"}, "tags": {"dagster/data_version": "other"}}
            instance.report_runless_asset_event(
                dg.AssetMaterialization("decision_values", partition=str(match_id), **other)
            )
    event, allowed = step_assets._event, iter(range(4))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(step_assets, "_event", lambda *given: event(*given) if next(allowed, None) is not None else 1 / 0)
        dv("run", "--home", values_home, "--until", "values")
    dv("run", "--home", values_home, "--until", "values")
    assert data_versions(values_home, "decision_values") == before


def test_a_backfill_runs_each_asset_in_turn_and_gives_each_partition_its_version(own_home):
    before = data_versions(own_home, "episodes")
    (Home.at(own_home).match(LAST) / "freeze_frames.record.json").unlink()
    tags = {"dagster/asset_partition_range_start": str(FIRST), "dagster/asset_partition_range_end": str(LAST)}
    config = {"resources": {"store": {"config": {"home": str(own_home)}}}}
    with open_instance(Home.at(own_home)) as instance:
        done = defs.resolve_job_def("prepare_matches").execute_in_process(config, instance, tags=tags)
    assert len(done.get_step_success_events()) == 4
    assert data_versions(own_home, "episodes") == before


def test_after_a_retraining_is_terminated_everything_shows_production(values_home, league, results):
    def runs(status):
        with open_instance(Home.at(values_home)) as instance:
            return instance.get_runs(dg.RunsFilter(job_name="train_and_value", statuses=[status]))

    arguments = ["--home", values_home, "--until", "values", "--retrain", "--workers", 2, "--set", "patience=9999"]
    endless = ["--set", "max_steps=1000000", "--set", "max_passes=1000000"]
    with running(command("run", *arguments, *endless)) as process:
        wait_for(lambda: list(values_home.glob("store/models/*/critic.*.resume")), "the critic's training")
        with open_instance(Home.at(values_home)) as instance:
            instance.report_run_canceling(*runs(dg.DagsterRunStatus.STARTED))  # all that Terminate does to such a run
        assert process.wait(120) == 1
    assert len(runs(dg.DagsterRunStatus.CANCELED)) == 1
    assert launch_update(values_home, until="values").success
    top, production = mlflow_runs(values_home).values()
    assert (top.info.run_name.split(":")[0], top.info.status) == ("unpublished", "KILLED")
    assert production.info.run_name.startswith("production")
    for asset in ("training_set", "xg_model", "rewards", "critic", "impact_weights"):
        assert shown(values_home, asset)["model_version"] == results.version
        with open_instance(Home.at(values_home)) as instance:
            (record,) = instance.get_asset_records([dg.AssetKey(asset)])
            assert instance.get_run_by_id(record.asset_entry.last_run_id).is_success


def test_each_part_is_trained_in_a_process_of_its_own(home):
    with open_instance(Home.at(home)) as instance:
        (run,) = instance.get_runs(dg.RunsFilter(job_name="train_and_value"))
        started = instance.all_logs(run.run_id, dg.DagsterEventType.STEP_WORKER_STARTED)
    processes = {entry.step_key: entry.dagster_event.event_specific_data.metadata["pid"].value for entry in started}
    assert len({processes[part.name] for part in graph.trained_parts()}) == len(graph.trained_parts())


def test_a_run_that_a_kill_left_running_is_ended_by_the_next(own_home, results):
    tracker = MlflowResource().tracker(Home.at(own_home), results.version)
    tracker.client.update_run(tracker.run_id, status="RUNNING")
    dv("run", "--home", own_home)
    assert mlflow_runs(own_home)[results.version].info.status == "KILLED"


def test_a_damaged_match_fails_a_check_that_names_it_until_it_is_withdrawn(values_home, source):
    def check():
        key = dg.AssetCheckKey(dg.AssetKey("raw_match"), "files_are_sound")
        with open_instance(Home.at(values_home)) as instance:
            return instance.get_latest_asset_check_evaluation_record(key).evaluation

    copy_match(source, LAST, 1)
    write(file_of(source, "events", 1), b"<html>")
    done = launch_update(values_home, source=str(source), until="values")
    assert done.success
    assert not check().passed
    ((match, fault),) = check().metadata["offenders"].value.items()
    assert match.startswith("1 (") and " v " in match
    assert f"{file_of(source, 'events', 1)}: is an HTML page" in fault
    with open_instance(Home.at(values_home)) as instance:
        assert any(
            "is an HTML page" in entry.user_message for entry in instance.all_logs(done.run_id) if entry.level >= 30
        )
    assert " v " in shown(values_home, "episodes")["match"]

    with edit(source / "matches/9000/1.json") as listing:
        listing.pop()
    update(values_home, source)
    assert check().passed


def test_update_has_one_place_for_the_source_and_empty_means_the_homes_own(values_home, league):
    with pytest.raises(dg.DagsterInvalidConfigError, match="source"):
        dg.validate_run_config(defs.resolve_job_def("update"), {"resources": {"source": {"config": {"source": "x"}}}})
    assert dg.validate_run_config(defs.resolve_job_def("update"))["ops"]["update_home"]["config"]["source"] == ""
    assert launch_update(values_home, source="", until="values").success
    assert shown(values_home, "match_catalogue")["sources"] == [str(league)]


def test_a_failure_opens_on_its_cause_in_the_launchpads_words(tmp_path):
    (failure,) = launch_update(tmp_path / "home").get_step_failure_events()
    assert failure.step_failure_data.error.cls_name == "Failure"
    assert "No source is set. Give `source`" in failure.step_failure_data.error.message


def test_a_setting_that_would_be_ignored_is_refused_without_waiting_for_the_lock(own_home):
    with FileLock(own_home / "locks/home.lock"):
        with pytest.raises(SettingsError, match=r"seed: 0 → 9\. Add --retrain"):
            dv("run", "--home", own_home, "--seed", 9)
        (failure,) = launch_update(own_home, seed=9).get_step_failure_events()
    message = failure.step_failure_data.error.message
    assert "seed: 0 → 9. Set `retrain: true`" in message and "--" not in message


def test_the_report_server_serves_reports_and_nothing_else(own_home):
    shutil.copytree(own_home / "report/static", own_home / "variants/b/report")
    client = create_app(Home.at(own_home)).test_client()
    assert b"Strength and form" in client.get("/", follow_redirects=True).data
    assert client.get("/variants/b/report/report.css").status_code == 200
    for outside in ("/report/../dv.toml", "/variants/../report/../dv.toml", "/report/%2e%2e/dv.toml"):
        assert client.get(outside).status_code == 404
    assert client.get("/report/index.html", headers={"Host": "example.com"}).status_code == 400
