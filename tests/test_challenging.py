"""The weekly contest: when a challenger is trained, on what, and when it takes over."""

import datetime
import json

import dagster as dg
import pytest

from decision_value import load
from decision_value.pipeline import challenging
from decision_value.pipeline.releasing import release
from decision_value.simulation.league import League
from decision_value.store.home import Home
from decision_value.store.registry import read_alias, update_alias
from dv_assets.definitions import defs
from dv_resources.instance import open_instance
from tests.formats import script
from tests.formats.folders import public_files
from tests.kit import LAST, PREPARE, TINY, champion, copy_match, dv, edit, file_of, listed, run_steps, train, write

TUESDAY = datetime.datetime(2027, 1, 5, 3, tzinfo=datetime.UTC)


def tick(home, monkeypatch):
    monkeypatch.setenv("DV_HOME", str(home))
    with dg.DagsterInstance.ephemeral() as instance:
        context = dg.build_schedule_context(instance, TUESDAY, repository_def=defs.get_repository_def())
        return defs.resolve_schedule_def("weekly_retraining").evaluate_tick(context)


def retrain(home):
    with open_instance(Home.at(home)) as instance:
        assert defs.resolve_job_def("retrain").execute_in_process(instance=instance).success


def with_more_matches(source, home, count, frames=True):
    for new in range(1, count + 1):
        copy_match(source, LAST, new)
        if not frames:
            file_of(source, "three-sixty", new).unlink()
    run_steps(PREPARE, listed(source, home))


def test_the_schedule_fires_on_tuesday_night_only_with_enough_new_data_and_no_pin(own_home, source, monkeypatch):
    with_more_matches(source, own_home, 17)
    assert "It would have 8 and 19" in tick(own_home, monkeypatch).skip_message
    copy_match(source, LAST, 18)
    run_steps(PREPARE, listed(source, own_home))
    assert "no new data to learn from" in tick(own_home, monkeypatch).skip_message
    copy_match(source, LAST, 19)
    run_steps(PREPARE, listed(source, own_home))
    (request,) = tick(own_home, monkeypatch).run_requests
    assert dg.validate_run_config(defs.resolve_job_def("retrain"), request.run_config)
    assert "weekly_retraining" in json.dumps(request.tags)
    update_alias(Home.at(), "production", pinned=True)
    assert "pinned" in tick(own_home, monkeypatch).skip_message


@pytest.mark.parametrize(("count", "cause"), [(6, "too few matches"), (30, "8 matches with frames")])
def test_an_imported_champion_meets_no_challenger_that_has_seen_less(count, cause, home, source, tmp_path, monkeypatch):
    dv("model", "export", tmp_path / "model.dv", "--home", home)
    dv("model", "import", tmp_path / "model.dv", "--home", tmp_path / "new")
    with edit(source / "matches/9000/1.json") as listing:
        del listing[:-2]
    with_more_matches(source, tmp_path / "new", count, frames=False)
    assert cause in tick(tmp_path / "new", monkeypatch).skip_message


def test_a_challenger_keeps_to_the_training_seasons(source, tmp_path):
    second = League(teams=6, rounds=7, actions_per_half=20, season_id=2).write(tmp_path / "second")
    work = train([source, second], tmp_path / "home", TINY | {"train": "9000/1"})
    release(work, "production")
    copy_match(source, LAST, 1)
    run_steps(PREPARE, listed([source, second], tmp_path / "home"))
    assert not challenging.why_no_contest(work.home)
    challenger = challenging.choose_challenger(work.home).manifest
    assert (challenger.settings, set(challenger.seen)) == (work.manifest.settings, {1, *work.manifest.seen})


@pytest.mark.parametrize(
    ("high", "matches", "is_won"), [(-1e-6, 20, True), (1e-6, 20, False), (-1e-6, 19, False), (0.0, 99, False)]
)
def test_a_challenger_must_be_shown_better_on_enough_matches(high, matches, is_won):
    assert challenging.Contest(0.009, 0.01, -0.002, high, matches).is_won(0.0) == is_won


def test_matches_without_the_providers_xg_get_a_real_contest(tmp_path, monkeypatch):
    home, source, contests = tmp_path / "home", tmp_path / "source", []

    def played(count):
        for name, content in public_files({key: script.plays(attacks=3 + key % 3) for key in range(1, count)}).items():
            write(source / name, content)

    def noted(*snapshots):
        contests.append(real_contest(*snapshots))
        return contests[-1]._replace(high=1.0 if len(contests) == 1 else -1e-9)

    real_contest = challenging.contest
    monkeypatch.setattr(challenging, "contest", noted)
    monkeypatch.setenv("DV_HOME", str(home))
    write(home / "dv.toml", b"workers = 1")
    played(5)
    first = release(train(source, home, TINY), "production").manifest.version
    for count, is_promoted in ((26, False), (27, True)):
        played(count)
        retrain(home)
        assert (champion(home) == read_alias(Home.at(), "challenger").published != first) == is_promoted
        assert not tick(home, monkeypatch).run_requests
    result, old, new = contests[-1], load(home, first).decisions, load(home).decisions
    unseen = (new["split"] == "held_out") & new["restart"].is_null()
    errors = [((model["dv"] - old["net_xg"]).filter(unseen) ** 2).mean() for model in (new, old)]
    assert [result.challenger, result.champion] == pytest.approx(errors)
    assert result.low <= errors[0] - errors[1] <= result.high
    assert result.matches == 20
