"""Each match against what its own files say, and against the copy that the home holds."""

import gzip
import shutil
from dataclasses import replace

import pytest

from decision_value.football.minutes import minutes_table
from decision_value.pipeline.steps import matches
from decision_value.simulation.league import League
from tests.formats import events, script
from tests.formats.folders import one_match
from tests.kit import PREPARE, edit, file_of, listed, prepare, read, run_steps, write

TRACKED = 900002001


def half_time(source):
    write(file_of(source, "events"), [event for event in read(file_of(source, "events")) if event["period"] == 1])


def one_more_goal(source):
    with edit(file_of(source, "events")) as played:
        missed = next(e for e in played if "shot" in e and e["shot"]["outcome"]["name"] != "Goal")
        missed["shot"]["outcome"]["name"] = "Goal"


def twelve_men(source):
    with edit(file_of(source, "events")) as played:
        own = [event for event in played if event.get("player") == played[0]["tactics"]["lineup"][5]["player"]]
        for event in own[::2]:
            event["player"] = {"id": 1, "name": "Sim Twelfth"}


def no_frames(source):
    file_of(source, "three-sixty").unlink()


FAULTS = {
    half_time: "lack the second half",
    one_more_goal: "and it is listed as",
    twelve_men: "where its players on the pitch make",
    no_frames: "the listing says that it has 360 data",
}


@pytest.mark.parametrize("damage", FAULTS)
def test_what_fails_is_named_and_replaces_no_better_copy(damage, league, source, tmp_path):
    good = prepare(source, tmp_path / "held").reading()
    assert good.warning == ""
    damage(source)
    first, again = (prepare(source, tmp_path / home).reading() for home in ("new", "held"))
    assert (first.status, first.digest != good.digest, again.digest) == ("ok", True, good.digest)
    assert FAULTS[damage] in first.warning and FAULTS[damage] in again.warning
    shutil.copytree(league, source, dirs_exist_ok=True)
    for home in ("new", "held"):
        mended = prepare(source, tmp_path / home).reading()
        assert (mended.digest, mended.warning) == (good.digest, "")


def test_a_corrected_score_is_taken_with_the_events_that_bear_it_out_or_without(source, tmp_path):
    prepare(source, tmp_path / "home")
    with edit(source / "matches/9000/1.json") as listing:
        listing[0]["home_score"] = 17
    work = prepare(source, tmp_path / "home")
    assert (matches.read_fixture(work).home_score, "listed as 17" in work.reading().warning) == (17, True)


@pytest.mark.parametrize(
    ("seconds", "said"), [(1200, "stop 19 minutes into the second half"), (2500, "the copy that was read before has")]
)
def test_an_export_that_stops_early_is_named_though_its_own_score_agrees(seconds, said, tmp_path):
    plays = script.plays()
    early = events.wyscout_2([play for play in plays if (play.period, play.seconds) < (2, seconds)])
    whole = prepare(one_match(tmp_path / "source", "wyscout", events.wyscout_2(plays)), tmp_path / "home", 1).reading()
    verdict = prepare(one_match(tmp_path / "source", "wyscout", early), tmp_path / "home", 1).reading()
    assert (verdict.digest, said in verdict.warning) == (whole.digest, True)


def test_a_substitution_without_a_replacement_still_ends_a_match(source, tmp_path):
    with edit(file_of(source, "events")) as played:
        at = next(i for i, event in enumerate(played) if event["period"] == 2 and "pass" in event)
        change = {key: played[at][key] for key in ("period", "timestamp", "team", "player")}
        played[at:] = [change | {"id": "off", "type": {"name": "Substitution"}, "substitution": {}}] + [
            event | {"player": {"id": 1}} if event.get("player") == change["player"] else event for event in played[at:]
        ]
        played[:] = [event | {"index": index} for index, event in enumerate(played)]
    work = prepare(source, tmp_path / "home")
    minutes = dict(minutes_table(work.table(matches.raw_match, "line_ups")).select("player_id", "minutes").rows())
    whole = max(minutes.values())
    assert minutes[change["player"]["id"]] + minutes[1] == pytest.approx(whole)
    assert (0.4 < minutes[1] / whole < 0.6, work.reading().warning) == (True, "")


def test_tracking_stays_until_it_is_pruned(tmp_path):
    source = replace(League(seed=2, teams=2, rounds=1, actions_per_half=150, season_id=2), tracking=True).write(
        tmp_path / "s"
    )
    tracked = prepare([source, source / "tracking"], tmp_path / "home", TRACKED).reading().digest
    raw = source / f"tracking/{TRACKED}/raw_data.json.gz"
    write(
        raw,
        b"".join(line for line in gzip.decompress(raw.read_bytes()).splitlines(keepends=True) if b'"period":1' in line),
    )
    verdict = prepare([source, source / "tracking"], tmp_path / "home", TRACKED).reading()
    assert (verdict.digest, "period 2" in verdict.warning) == (tracked, True)
    work = prepare(source, tmp_path / "home", TRACKED)
    assert (work.reading().digest, "tracking of 1 match" in work.catalogue.warnings[0]) == (tracked, True)
    run_steps(PREPARE, listed(source, tmp_path / "home", prune=True))
    assert work.metadata(matches.freeze_frames)["tracking_coverage"] == 0
