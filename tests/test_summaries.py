"""Large homes: summaries by season, and files that are checked by their size and time."""

import os

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from decision_value import load
from decision_value.errors import CheckError
from decision_value.pipeline import graph, model_choice, split
from decision_value.pipeline.drafts import draft_snapshot
from decision_value.pipeline.graph import steps_until
from decision_value.pipeline.step import Until
from decision_value.pipeline.steps.matches import raw_match
from decision_value.pipeline.steps.ratings import teams
from decision_value.pipeline.steps.report import report
from decision_value.pipeline.steps.tables import matches
from decision_value.pipeline.workspace import Workspace
from decision_value.report.build import write_report
from decision_value.report.parts import checksums_of
from decision_value.report.site import Site
from decision_value.results import Results
from decision_value.store.home import Home
from decision_value.valuing import values as valuing
from tests.kit import (
    FIRST,
    LAST,
    PREPARE,
    TINY,
    copy_match,
    dv,
    edit,
    file_of,
    listed,
    run_steps,
    stamps,
    train,
    update,
    write,
)


def move_last_to_a_second_season(source):
    with edit(source / "matches/9000/1.json") as listing:
        write(source / "matches/9000/2.json", [listing.pop()])
    with edit(source / "competitions.json") as seasons:
        seasons.append(seasons[0] | {"season_id": 2})


def test_a_correction_remakes_one_season_and_gives_what_a_rebuild_would(own_home, source, results):
    def run():
        run_steps(
            [step for step in steps_until(Until.REPORT) if step.name != "report"],
            listed(source, own_home),
            results.version,
        )
        work = Workspace(Home.at(own_home), results.version)
        return {step.name: work.metadata(step)["seasons_made"] for step in graph.all_steps() if step.by_season}

    def tables():
        return {path.name: pl.read_parquet(path) for path in folder.glob("*.parquet")}

    folder = Home.at(own_home).model(results.version) / "tables"
    copy_match(source, LAST, 1)
    move_last_to_a_second_season(source)
    assert set(run().values()) == {"9000/2"}
    with edit(file_of(source, "events", 1)) as events:
        del events[-40:]
    assert set(run().values()) == {"9000/2"}

    piecemeal = tables()
    for record in folder.glob("*.record.json"):
        record.unlink()
    assert set(run().values()) == {"9000/1, 9000/2"}
    for name, table in tables().items():
        assert_frame_equal(table, piecemeal[name], rel_tol=1e-6, abs_tol=1e-9)


def test_a_report_remakes_only_what_changed_and_equals_a_new_one(own_home, source, results, tmp_path, monkeypatch):
    def run():
        made.clear()
        run_steps(steps_until(Until.REPORT), listed(source, own_home), results.version)
        return set(made)

    def page(site, name, template, **context):
        made.append((template, context["match"]["match_id"] if template == "match" else None))
        write_page(site, name, template, **context)

    made, write_page = [], Site.page
    monkeypatch.setattr(Site, "page", page)
    work = Workspace(Home.at(own_home), results.version)
    folder = work.artefact(report).folder / "report"
    copy_match(source, LAST, 1)
    move_last_to_a_second_season(source)
    assert {match_id for _, match_id in run()} == {None, 1}

    (folder / f"match-{FIRST}.html").write_text("damaged")
    assert {match_id for _, match_id in run()} == {None, FIRST}
    (folder / "index.html").unlink()
    assert run() == {("trust", None), ("index", None)}

    new = checksums_of(write_report(Results(draft_snapshot(work, report.reads)), tmp_path / "new"))
    assert new == {name.removeprefix("report/"): c for name, c in work.record(report).files.items() if "/" in name}


def test_a_plain_copy_of_a_home_shares_its_snapshots_files_again_after_a_run(own_home, results):
    def is_shared():
        stored = Home.at(own_home).model(results.version) / "tables/decisions.parquet"
        return load(own_home).snapshot.table_path("decisions").samefile(stored)

    assert not is_shared()
    dv("run", "--home", own_home)
    assert is_shared()


def test_a_training_past_the_limit_takes_the_framed_and_the_latest_matches(source, tmp_path, monkeypatch):
    file_of(source, "three-sixty", LAST).unlink()
    home = listed(source, tmp_path / "home")
    run_steps(PREPARE[:1], home)
    work = Workspace(home)
    framed = [match for match in work.each() if match.match_id != LAST]
    monkeypatch.setattr(split, "MOST_ACTIONS", sum(match.metadata(raw_match)["rows"] for match in framed[-4:]))
    seen = model_choice.choose(home, "production", {"train": "9000/1"}, retrain=True).manifest.seen
    assert set(seen) == {match.match_id for match in framed[-4:]}


def test_damage_that_keeps_a_files_size_and_time_is_found_by_verify(own_home):
    path = Home.at(own_home).match(FIRST) / "episodes.parquet"
    dv("run", "--home", own_home)
    whole, before = path.read_bytes(), path.stat()
    path.write_bytes(bytes(len(whole)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "nothing was recomputed" in dv("run", "--home", own_home).output
    dv("run", "--home", own_home, "--verify")
    assert path.read_bytes() == whole


def test_a_season_in_which_the_model_values_nothing_is_left_unrated(source, tmp_path):
    copy_match(source, LAST, 1)
    file_of(source, "three-sixty", 1).unlink()
    move_last_to_a_second_season(source)
    work = train(source, tmp_path / "home", TINY | {"reward": "thesis", "train": "9000/1"}, Until.REPORT)
    assert work.table(matches).filter(match_id=1)["decisions"].to_list() == [0]
    assert set(work.table(teams)["season_id"]) == {1}


def test_a_value_that_is_no_number_fails_a_check_and_is_not_published(values_home, source, monkeypatch):
    sound, before = valuing.value_decisions, stamps(values_home / "tables")
    monkeypatch.setattr(valuing, "value_decisions", lambda *given: sound(*given).with_columns(xt=float("nan")))
    copy_match(source, LAST, 1)
    with pytest.raises(CheckError, match="match 1: xt not finite"):
        update(values_home, source, "--workers", 1)
    assert stamps(values_home / "tables") == before
