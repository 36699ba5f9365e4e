"""What an operator sees in Dagster and in MLflow."""

import importlib
import shutil

import dagster as dg
import pytest

from decision_value import load
from decision_value.pipeline import model_choice
from decision_value.pipeline.steps import critic
from decision_value.store.home import Home
from dv_app.report_server import create_app
from dv_assets import jobs
from dv_assets.definitions import defs
from dv_assets.launchpad import in_launchpad_words
from dv_resources import links
from dv_resources.instance import open_instance
from dv_resources.tracking import MlflowResource
from tests.kit import BRIEFLY, LAST, copy_match, dv, edit, file_of, listed, update, write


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


def test_a_step_that_a_stopped_run_finished_early_is_shown_by_the_next(own_home, results):
    def made_at():
        with open_instance(Home.at(own_home)) as instance:
            return instance.get_latest_materialization_event(dg.AssetKey("optimal_policy")).timestamp

    before, progress = made_at(), Home.at(own_home).model(results.version) / "optimal_policy.progress"
    progress.write_text('["metrics", {"heard": 1.0}, 0]\n')
    dv("run", "--home", own_home)
    assert made_at() > before
    assert mlflow_runs(own_home)[results.version].data.metrics["heard"] == 1
    assert not progress.exists()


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


def test_update_has_one_place_for_the_source_and_it_is_prefilled(home, league, monkeypatch):
    with pytest.raises(dg.DagsterInvalidConfigError, match="source"):
        dg.validate_run_config(defs.resolve_job_def("update"), {"resources": {"source": {"config": {"source": "x"}}}})
    with monkeypatch.context() as patch:
        patch.setenv("DV_HOME", str(home))
        prefilled = dg.validate_run_config(importlib.reload(jobs).update)["ops"]["update_home"]["config"]
    importlib.reload(jobs)
    assert prefilled["source"] == [str(league)]


def test_a_failure_opens_on_its_cause_in_the_launchpads_words(tmp_path):
    (failure,) = launch_update(tmp_path / "home").get_step_failure_events()
    assert failure.step_failure_data.error.cls_name == "Failure"
    assert "No source is set. Give `source`" in failure.step_failure_data.error.message
    assert in_launchpad_words("Add --retrain, or --variant NAME.") == "Add `retrain: true`, or `variant`."


def test_the_report_server_serves_reports_and_nothing_else(own_home):
    shutil.copytree(own_home / "report/static", own_home / "variants/b/report")
    client = create_app(Home.at(own_home)).test_client()
    assert b"Who decides well" in client.get("/", follow_redirects=True).data
    assert client.get("/variants/b/report/report.css").status_code == 200
    for outside in ("/report/../dv.toml", "/variants/../report/../dv.toml", "/report/%2e%2e/dv.toml"):
        assert client.get(outside).status_code == 404
    assert client.get("/report/index.html", headers={"Host": "example.com"}).status_code == 400
