"""The step engine: what a step may read, what outdates it, and what a version's name promises."""

import dataclasses
import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import polars as pl
import pytest

from decision_value import deferred, load
from decision_value.errors import StoreError, TrainingError
from decision_value.pipeline import graph, model_choice, summaries
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.graph import steps_until
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps import critic, matches, policy, scorecard, tables, values
from decision_value.pipeline.workspace import UndeclaredInputError, Workspace
from decision_value.presenting.columns import meaning
from decision_value.store.home import Home
from decision_value.store.schemas import SCHEMAS
from decision_value.store.table_schema import SchemaError
from tests.kit import FIRST, LAST, PREPARE, TINY, dv, edit, file_of, listed, run_steps, train


@pytest.fixture
def own_work(own_home, results):
    return Workspace(Home.at(own_home), results.version)


def correct(source, match_id):
    with edit(file_of(source, "events", match_id)) as events:
        for event in events:
            if "shot" in event:
                event["shot"]["statsbomb_xg"] = 0.9


@pytest.mark.parametrize(
    ("scope", "reading"),
    [
        (Scope.MATCH, matches.read_scenes),
        (Scope.MATCH, lambda work: work.path(matches.episodes, "scenes.npz")),
        (Scope.MATCH, lambda work: work.metadata(matches.raw_match)),
        (Scope.MATCH, lambda work: work.on(LAST).table(matches.episodes)),
        (Scope.MATCH, lambda work: work.settings),
        (Scope.SUMMARY, lambda work: work.catalogue),
        (Scope.SUMMARY, lambda work: work.home),
        (Scope.MODEL, lambda work: work.on(LAST).table(matches.episodes)),
    ],
)
def test_a_step_that_reads_an_undeclared_input_is_refused(scope, reading, own_work):
    @step(scope, matches.episodes)
    def nosy(work):
        reading(work)
        return Output()

    with pytest.raises(UndeclaredInputError, match="Step nosy reads"):
        run_step(nosy, own_work.on(FIRST) if nosy.per_match else own_work)


def test_a_whole_run_takes_every_step_once_and_after_its_inputs():
    done = []
    for member in steps_until(Until.REPORT):
        assert set(member.reads) <= set(done)
        assert member.description
        done.append(member)
    assert sorted(member.name for member in done) == sorted(member.name for member in graph.all_steps())
    assert [member for member in done if member.reads_source] == [matches.raw_match]


def test_no_modules_import_each_other_in_a_circle():
    imports = grimp.build_graph("decision_value", "dv_resources", "dv_assets", "dv_app", cache_dir=None)
    reads = {module: imports.find_modules_directly_imported_by(module) for module in imports.modules}
    reads["decision_value"].remove("decision_value.results")  # which only type checkers follow
    assert len(list(TopologicalSorter(reads).static_order())) > 200


def test_everything_that_is_deferred_exists():
    assert all(getattr(deferred, name) is not None for name in deferred._full_names())
    with pytest.raises(AttributeError, match="does not list"):
        _ = deferred.nothing


def test_a_raised_revision_rebuilds_just_what_follows_it(own_work, monkeypatch):
    home, everything = own_work.home, steps_until(Until.SCORECARD)
    assert run_steps(everything, home, own_work.version) == []
    monkeypatch.setattr(tables.decisions, "revision", 99)
    assert set(run_steps(everything, home, own_work.version)) == {
        follower.name for follower in everything if tables.decisions in (follower, *follower.reads)
    }
    monkeypatch.setattr(matches.freeze_frames, "revision", 99)
    assert set(run_steps(PREPARE, home)) == {"freeze_frames", "episodes", "pcm_rasters"}
    # The standing model's numbers came from the old scenes, so new ones need a new name.
    with pytest.raises(StoreError, match="step freeze_frames has changed"):
        run_steps(everything, home, own_work.version)
    successor = model_choice.choose(home, "production", {}, retrain=False).manifest
    assert successor.version != own_work.version
    assert (successor.settings, successor.seen) == (own_work.manifest.settings, own_work.manifest.seen)


def test_a_changed_revision_gives_a_new_version(own_work, monkeypatch):
    def chosen():
        return model_choice.choose(own_work.home, "production", {}, retrain=True).manifest.version

    assert chosen() == own_work.version
    monkeypatch.setattr(critic.critic, "revision", 99)
    assert chosen() != own_work.version


def test_a_change_to_the_policy_keeps_the_critic_and_trains_only_the_policy(own_home, results, monkeypatch, caplog):
    monkeypatch.setattr(policy.optimal_policy, "revision", 99)
    caplog.set_level("INFO")
    dv("run", "--home", own_home)
    trained = {part.name for part in graph.trained_parts() if f"{part.name}: done" in caplog.text}
    assert trained == {"optimal_policy"}
    now = load(own_home)
    assert now.version != results.version
    assert now.decisions["dv"].equals(results.decisions["dv"])
    assert now.table_names == results.table_names


def test_changing_a_held_out_match_leaves_the_weights_identical(source, tmp_path):
    def weights(name):
        work = train(source, tmp_path / name, TINY, Until.VALUES)
        return work.version, {path.name: path.read_bytes() for path in work.home.model(work.version).glob("*.safe*")}

    before = weights("before")
    correct(source, LAST)
    assert weights("held out") == before
    correct(source, FIRST)
    version, changed = weights("seen")
    assert version != before[0]
    assert changed["critic.safetensors"] != before[1]["critic.safetensors"]


@pytest.mark.parametrize("change", ["corrected", "withdrawn"])
def test_a_later_part_is_never_trained_from_other_inputs(change, source, tmp_path):
    work = train(source, tmp_path / "home", TINY)
    if change == "corrected":
        correct(source, FIRST)
    else:
        with edit(source / "matches/9000/1.json") as listing:
            del listing[0]
    run_steps(steps_until(Until.VALUES), listed(source, work.home.root), work.version)
    with pytest.raises(TrainingError, match="numbers never change"):
        run_steps([scorecard.peer_models], work.home, work.version)
    work.path(critic.critic, "critic.safetensors").unlink()
    with pytest.raises(TrainingError, match="numbers never change"):
        run_steps([critic.critic], work.home, work.version)


def test_lost_weights_are_trained_again_only_to_the_same_numbers(league, tmp_path, monkeypatch):
    work = train(league, tmp_path, TINY)
    path = work.path(critic.critic, "critic.safetensors")
    weights = path.read_bytes()
    path.unlink()
    with monkeypatch.context() as patch:
        plan_for = critic.plan_for
        patch.setattr(critic, "plan_for", lambda *given: dataclasses.replace(plan_for(*given), seed=7))
        with pytest.raises(StoreError, match="other numbers"):
            run_step(critic.critic, work)
    assert run_steps([critic.critic, values.decision_values], work.home, work.version) == ["critic"]
    assert path.read_bytes() == weights


def test_every_published_table_has_a_schema(results):
    assert results.table_names == sorted(SCHEMAS)
    assert not {name for schema in SCHEMAS.values() for name in schema.columns if not meaning(name)}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda table: table.drop("dv"), "differ in the columns"),
        (lambda table: table.with_columns(ending=pl.lit("sent off")), "ending holds 'sent off'"),
        (lambda table: table.with_columns(dv=float("inf")), "dv is not finite"),
        (lambda table: table.with_columns(x=pl.col("x") * 10), "x leaves the range"),
        (lambda table: table.with_columns(pl.col("team_id").cast(pl.String)), "team_id is String"),
        (lambda table: table.with_columns(pl.col("split").shift()), "split has nulls"),
        (lambda table: pl.concat([table, table.head(1)]), "two rows share"),
    ],
)
def test_a_table_that_breaks_its_schema_is_not_written(damage, cause, own_work, results, monkeypatch):
    def decisions(work):
        return summaries.tables(decisions=damage(results.decisions))

    monkeypatch.setattr(tables.decisions, "build", decisions)
    monkeypatch.setattr(tables.decisions, "revision", 99)
    with pytest.raises(SchemaError, match=cause):
        run_step(tables.decisions, own_work)
    assert own_work.table(tables.decisions).equals(results.decisions)


def test_reading_a_table_imports_neither_pytorch_nor_the_pipeline(home):
    code = "import sys, decision_value; assert len(decision_value.load(sys.argv[1]).teams); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code, home], text=True).split())
    assert "polars" in modules
    assert not modules & {"torch", "decision_value.pipeline", "dagster", "mlflow"}


def test_writing_the_report_needs_no_pytorch(home, tmp_path):
    code = (
        "import sys, pathlib, decision_value; from decision_value.report.build import write_report;"
        "write_report(decision_value.load(sys.argv[1]), pathlib.Path(sys.argv[2])); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, home, tmp_path], text=True).split()
    assert (tmp_path / "index.html").exists()
    assert "matplotlib" in modules
    assert "torch" not in modules


def test_a_run_with_nothing_to_do_imports_neither_pytorch_nor_mlflow(own_home):
    dv("run", "--home", own_home)
    code = "import sys; from dv_app.cli import dv; dv(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code, "run", "--home", own_home], text=True)
    assert "nothing was recomputed" in said
    assert not set(said.split()) & {"torch", "mlflow"}
