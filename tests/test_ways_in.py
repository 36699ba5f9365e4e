"""Every way that a match can come: without frames, from several sources, loose, with tracking, or in memory."""

import gzip
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from kloppy import statsbomb
from polars.testing import assert_frame_equal

import decision_value
from decision_value import pitch
from decision_value.errors import SettingsError
from decision_value.pipeline.step import Until
from decision_value.pipeline.steps import matches, tables
from decision_value.simulation.league import League
from tests.kit import FIRST, LAST, TINY, dv, edit, file_of, listed, prepare, read, table, train, write

VALUES = ["event_id", "view", "aim_x", "aim_y", "net_xg", "dv", "regret", "choice", "explanation"]
SMALL = League(seed=2, teams=2, rounds=3, actions_per_half=150, season_id=2)
TRACKED = 900002001


def assert_same_values(found, results):
    assert_frame_equal(found.select(VALUES), results.decisions.filter(match_id=LAST).select(VALUES), abs_tol=1e-6)


def test_a_season_of_events_alone_trains_and_reports_and_invents_nobody(tmp_path):
    source = replace(SMALL, frames=False, rounds=6).write(tmp_path / "source")
    work = train(source, tmp_path / "home", TINY, Until.REPORT)
    rows = work.table(tables.decisions)
    assert (set(rows["view"]), rows["regret"].count(), rows["best_x"].count()) == ({"events"}, 0, 0)
    assert rows["choice"].count() > 1000
    assert work.table(tables.matches).select("status", "reason").unique().rows() == [("ok", None)]
    assert np.isnan(matches.read_scenes(work.on(TRACKED)).mates).all()


def test_two_sources_share_a_home_but_not_a_match(league, source, tmp_path):
    other = SMALL.write(tmp_path / "other")
    assert len(prepare([league, other], tmp_path / "home", TRACKED).catalogue.matches) == 13
    with pytest.raises(SettingsError) as refusal:
        listed([league, source], tmp_path / "clash")
    assert all(str(part) in str(refusal.value) for part in (league, source, FIRST))


def test_loose_files_give_the_pipelines_values(home, league, results, tmp_path):
    for kind, name in (("events", "Match Events.JSON"), ("three-sixty", "360.json"), ("lineups", "teams.json")):
        write(tmp_path / "mail" / name, read(file_of(league, kind, LAST)))
    dv("model", "export", tmp_path / "model.zip", "--home", home)
    dv("model", "import", tmp_path / "model.zip", "--home", tmp_path / "home")
    dv("run", "--source", tmp_path / "mail", "--home", tmp_path / "home", "--until", "values")
    assert_same_values(table(tmp_path / "home", "decisions"), results)


def test_another_providers_folder_is_shown_the_listing_to_write(tmp_path):
    for name in ("f7-1-matchresults.xml", "f24-1-eventdetails.xml"):
        write(tmp_path / "opta" / name, b"<Games/>")
    with pytest.raises(
        SettingsError, match=r'provider = "opta", f7_data = "f7-1-matchresults\.xml", f24_data = "f24-1'
    ):
        listed(tmp_path / "opta", tmp_path / "home")


def flattened(event):
    """As statsbombpy's table has it: names in place of objects, and each detail in a column of its own."""
    row = {}
    for key, value in event.items():
        if key in ("pass", "shot", "carry", "dribble", "clearance", "ball_receipt"):
            row |= {f"{key}_{name}": item for name, item in flattened(value).items()}
        elif isinstance(value, dict) and "name" in value:
            row |= {key: value["name"]} | ({f"{key}_id": value["id"]} if key in ("team", "player") else {})
        else:
            row[key] = value
    return row


def test_a_notebook_values_statsbombpys_tables_and_dicts(league, results):
    events, frames = (read(file_of(league, kind, LAST)) for kind in ("events", "three-sixty"))
    players = [
        {"id": frame["event_uuid"], "visible_area": frame["visible_area"]} | player
        for frame in frames
        for player in frame["freeze_frame"]
    ]
    by_type = pd.DataFrame(map(flattened, events)).sort_values("type")
    assert_same_values(results.value(by_type, pd.DataFrame(players)), results)
    assert_same_values(results.value({event["id"]: event for event in events}, frames), results)
    assert results.value(events).columns == results.decisions.columns


def test_a_notebook_values_spadl_whichever_way_it_is_turned(work, results):
    spadl = work.on(LAST).table(matches.spadl_actions)
    turned = spadl.with_columns(
        pl.when("at_home").then(name).otherwise((105 if "x" in name else 68) - pl.col(name)).alias(name)
        for name in ("start_x", "start_y", "end_x", "end_y")
    )
    with pytest.warns(UserWarning, match="xG is our own|being applied"):
        first, second = results.value(spadl.to_pandas()), results.value(turned)
    np.testing.assert_allclose(first["dv"], second["dv"], atol=1e-5)
    assert first.filter(type="shot")["x"].min() > 70
    assert first.join(results.decisions, on="event_id").select(pl.corr("dv", "dv_right")).item() > 0.85


@pytest.mark.parametrize("given", ["events.json", 3, [], pl.DataFrame({"x": [1]}), {"a": 1}])
def test_anything_else_is_told_what_can_be_valued(given, results):
    with pytest.raises(SettingsError, match=r"kloppy event dataset.*statsbombpy.*SPADL"):
        results.value(given)


def test_a_notebook_values_a_kloppy_dataset(real, results):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dataset = statsbomb.load(*(str(file_of(real, kind, 3869685)) for kind in ("events", "lineups")))
    direct = results.value(read(file_of(real, "events", 3869685)))
    assert_frame_equal(results.value(dataset).select(VALUES), direct.select(VALUES))


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    return replace(SMALL, tracking=True).write(tmp_path_factory.mktemp("tracked"))


def test_tracking_is_put_in_step_and_gives_everyone_with_speeds_and_names(tracked, tmp_path):
    framed = matches.read_scenes(prepare(tracked, tmp_path / "frames", TRACKED))
    work = prepare([tracked, tracked / "tracking"], tmp_path / "home", TRACKED)
    rows, scenes = work.table(matches.episodes), matches.read_scenes(work)
    by_tracking = (rows["view"] == "tracking").to_numpy()
    assert (by_tracking.mean() > 0.98, work.reading().warning) == (True, "")
    both = by_tracking & framed.seen
    assert np.median(pitch.length_of(scenes.opponents[both, 0] - framed.opponents[both, 0])) < 0.05
    scenes, rows = scenes[by_tracking], rows.filter(by_tracking)
    assert np.isfinite(scenes.mates[:, :10]).all() and np.isfinite(scenes.opponents[:, :11]).all()
    assert np.isfinite(scenes.opponent_velocities[:, :11]).mean() > 0.95
    assert scenes.keeper[:, 0].min() > 80
    assert (scenes.mate_ids[:, :10] // 100 == rows["team_id"].to_numpy()[:, None]).all()


def test_tracking_that_is_out_of_step_falls_back_to_the_frames(tracked, tmp_path):
    source = shutil.copytree(tracked, tmp_path / "source")
    own, other = (source / f"tracking/{match_id}/raw_data.json.gz" for match_id in (TRACKED, TRACKED + 1))
    halves = [
        line
        for path, period in ((own, b'"period":1'), (other, b'"period":2'))
        for line in gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        if period in line
    ]
    write(own, b"".join(halves))
    work = prepare([source, source / "tracking"], tmp_path / "home", TRACKED)
    assert "period 2: it is out of step" in work.reading().warning
    assert set(work.table(matches.episodes).filter(period=2)["view"]) == {"360", "events"}
    assert "tracking" in work.table(matches.episodes).filter(period=1)["view"]


def test_a_better_option_names_its_player_where_there_is_tracking(values_home, league, tracked):
    sources = [word for source in (league, tracked, tracked / "tracking") for word in ("--source", source)]
    dv("run", *sources, "--home", values_home, "--until", "values")
    results = decision_value.load(values_home)
    row = results.decisions.filter("gap_counts", view="tracking", best_type="pass").row(0, named=True)
    assert f" to {row['best_player']} (" in row["explanation"]
    assert results.what_if(row["event_id"], [("pass", row["best_x"], row["best_y"])])["player"][0] == row["best_player"]
    assert results.decisions.filter(view="360")["best_player"].count() == 0


def test_tracking_joins_events_that_have_no_line_up_file(tracked, tmp_path):
    source = shutil.copytree(tracked, tmp_path / "source")
    file_of(source, "lineups", TRACKED).unlink()
    with edit(source / f"tracking/{TRACKED}/roster_meta_data.json.gz") as roster:
        roster.reverse()
    work = prepare([source, source / "tracking"], tmp_path / "home", TRACKED)
    assert work.metadata(matches.freeze_frames)["tracking_coverage"] > 0.98
