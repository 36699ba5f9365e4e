"""Wyscout's own ways of recording play, and its public data set from a folder and from a host."""

import bz2
import io
import json
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from decision_value.errors import SourceError
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.steps import matches
from decision_value.pipeline.workspace import Workspace
from decision_value.providers import downloading
from decision_value.providers.sources import open_source
from decision_value.providers.wyscout.public import DOWNLOADS
from tests.formats import events, script
from tests.formats.folders import one_match, public_files
from tests.kit import command, dv, edit, listed, prepare, write

PLAYS = script.plays()
FILES = public_files({7: PLAYS, 8: script.plays(attacks=6)})


def edited(writer, tmp_path, change):
    """The match after `change` has edited its events, which it is given by id."""
    files = events.WRITERS[writer](PLAYS)
    played = files["event_data"][1]["events"]
    played += change({event["id"]: event for event in played}) or []
    work = prepare(one_match(tmp_path / "source", writer, files), tmp_path / "home", 1)
    return work, work.table(matches.raw_match, "actions").rows_by_key("event_id", named=True, unique=True)


def duel(event, key, sub, *tags, **more):
    return event | {"id": key, "eventId": 1, "subEventId": sub, "tags": [{"id": tag} for tag in tags]} | more


def test_duels_give_take_ons_and_carries_and_cost_no_pass(tmp_path):
    def change(by_id):
        by_id[1002]["positions"][1]["x"] -= 10
        received = {"positions": by_id[1002]["positions"][1:], "eventSec": 3}
        return [
            duel(by_id[1003], 2, 11, 503, 703, 1801, **received),
            duel(by_id[1010], 3, 13, 1401, 703, eventSec=by_id[1009]["eventSec"] + 1),
        ]

    _, rows = edited("wyscout_2", tmp_path, change)
    assert [rows[key]["type"] for key in ("1002", "2", "1003-carry", "1003", "1009")] == [
        "pass",
        "take_on",
        "carry",
        "pass",
        "pass",
    ]
    assert rows["3"]["type_name"] == "interception"


def test_placeholders_are_no_places_and_nobody_is_no_player(tmp_path):
    def change(by_id):
        by_id[1006] |= {"eventId": 3, "subEventId": 34, "tags": []}
        by_id[1006]["positions"][0] = by_id[1007]["positions"][1] = {"x": 100, "y": 100}
        by_id[1008] |= {"eventId": 3, "subEventId": 31, "playerId": 0}

    work, rows = edited("wyscout_2", tmp_path, change)
    assert [rows["1006"][name] for name in ("restart", "x", "y", "result_name")] == ["goal_kick", 5.5, 34, "success"]
    assert (rows["1007"]["end_x"], rows["1007"]["end_y"]) == (rows["1008"]["x"], rows["1008"]["y"])
    assert (work.metadata(matches.raw_match)["events"]["no_player"], work.reading().warning) == (1, "")


def test_an_end_that_was_placed_from_the_wrong_side_is_named_and_a_goal_kicks_placeholder_is_not(tmp_path):
    cleared = [play for play in PLAYS if play.kind == "pass" and not play.ok][:2]

    def change(by_id):
        by_id[cleared[0].id]["positions"] = [{"x": 85, "y": 20}, {"x": 10, "y": 50}]
        by_id[cleared[1].id] |= {"eventId": 3, "subEventId": 34}
        by_id[cleared[1].id]["positions"] = [{"x": 100, "y": 100}, {"x": 30, "y": 50}]

    _, rows = edited("wyscout_2", tmp_path, change)
    assert [rows[str(play.id)]["left_out"] for play in cleared] == ["impossible_end", None]


def test_of_passes_that_only_the_whistle_follows_a_kick_off_is_a_decision(tmp_path):
    def change(by_id):
        halves = {event["matchPeriod"]: event for event in by_id.values()}
        unended = {"eventId": 8, "subEventId": 85, "tags": [{"id": 1802}]}
        positions = [{"x": 50, "y": 50}, {"x": 100, "y": 100}]
        goal = next(by_id[play.id] for play in PLAYS if play.kind == "shot" and play.ok and play.period == 2)
        return [
            halves["1H"] | unended | {"id": 1, "eventSec": 2750, "positions": positions},
            goal | {"id": 2, "eventSec": 2750},
            halves["2H"] | unended | {"id": 3, "eventSec": 2800, "positions": positions},
        ]

    _, rows = edited("wyscout_2", tmp_path, change)
    assert (rows["1"]["left_out"], rows["3"]["left_out"], rows["3"]["restart"]) == ("no_end_location", None, "kick_off")


def test_version_3_reads_a_pass_inside_an_interception_and_infers_the_carries_that_it_lacks(tmp_path):
    def change(by_id):
        by_id[1006]["type"] = {"primary": "interception", "secondary": ["pass"]}
        for key in (1002, 1007):
            by_id[key]["pass"]["endLocation"]["x"] -= 10
        carry = {"id": 2, "type": {"primary": "touch", "secondary": ["carry"]}, "pass": None, "second": 3}
        ends = {"location": by_id[1002]["pass"]["endLocation"], "carry": {"endLocation": by_id[1003]["location"]}}
        return [by_id[1003] | carry | ends]

    _, rows = edited("wyscout_3", tmp_path, change)
    assert [key for key, row in rows.items() if row["type"] == "carry"] == ["2", "1008-carry"]
    assert (rows["1006"]["type"], rows["1006-interception"]["type_name"]) == ("pass", "interception")


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.json", json.dumps(content))
    return buffer.getvalue()


ZIPPED = {
    "teams.json": json.dumps(FILES["teams.json"]).encode(),
    "players.json": json.dumps(FILES["players.json"]).encode(),
    "matches.zip": zipped(matches_England=FILES["matches_England.json"], matches_Italy=[]),
    "events.zip": zipped(events_England=FILES["events_England.json"]),
}
PACKED = {
    f"a/{name.upper()}.bz2": bz2.compress(json.dumps(content, indent=1).encode("utf-8-sig"))
    for name, content in FILES.items()
}


@pytest.mark.parametrize("saved", [FILES, ZIPPED, PACKED], ids=["plain", "zipped", "packed"])
def test_the_data_set_gives_the_match_that_its_own_file_does(saved, tmp_path):
    for name, content in saved.items():
        write(tmp_path / "set" / name, content)
    work = prepare(tmp_path / "set", tmp_path / "home", 7)
    alone = prepare(one_match(tmp_path / "source", "wyscout", events.wyscout_2(PLAYS)), tmp_path / "other", 1)
    assert (list(work.catalogue.matches), work.reading().warning) == ([7, 8], "")
    for name in ("actions", "challenges", "line_ups", "squads"):
        assert work.table(matches.raw_match, name).equals(alone.table(matches.raw_match, name))
    assert work.table(matches.episodes)["player_name"][0].startswith("Simulé ")
    assert set(work.table(matches.raw_match, "squads")["born"].cast(pl.String)) == {"2000-01-02"}
    assert "CC BY 4.0" in work.metadata(matches.raw_match)["credits"][0]


def test_a_damaged_season_is_named_until_it_is_mended(tmp_path):
    for name, content in (
        FILES | {"events_England.json": json.dumps(FILES["events_England.json"]).encode()[:-9]}
    ).items():
        write(tmp_path / "set" / name, content)
    assert "events_England.json: is cut short" in prepare(tmp_path / "set", tmp_path / "home", 7).reading().reason
    write(tmp_path / "set/events_England.json", FILES["events_England.json"])
    assert prepare(tmp_path / "set", tmp_path / "home", 7).reading().status == "ok"


def test_a_correction_in_a_competitions_file_outdates_only_its_own_match(tmp_path):
    def due():
        home = listed(tmp_path / "set", tmp_path / "home")
        return [i for i in (7, 8) if run_step(matches.raw_match, Workspace(home, match_id=i))]

    for name, content in FILES.items():
        write(tmp_path / "set" / name, content)
    assert (due(), due()) == ([7, 8], [])
    for match_id in (8, 7):
        with edit(tmp_path / "set/events_England.json") as played:
            next(event for event in played if event["matchId"] == match_id)["positions"][1]["x"] -= 1
        assert due() == [match_id]
    with edit(tmp_path / "set/events_England.json") as played:
        played[:] = [event for event in played if event["matchId"] == 7]
    assert due() == [8]


def test_a_date_in_another_form_is_named(tmp_path):
    first, second = FILES["matches_England.json"]
    dated = [first | {"dateutc": "17/08/2024 15:00"}, second | {"dateutc": "2024-08-18T15:00:00"}]
    for name, content in (FILES | {"matches_England.json": dated}).items():
        write(tmp_path / "set" / name, content)
    assert "matches_England.json: the date '17/08" in prepare(tmp_path / "set", tmp_path / "home", 7).reading().reason
    assert matches.read_fixture(prepare(tmp_path / "set", tmp_path / "home", 8)).date == "2024-08-18"


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        name = next(name for name, key in DOWNLOADS.items() if self.path == f"/files/{key}")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.resumes else 0
        self.server.asked.append((name, start))
        body = self.server.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.breaks.pop()] if name == "events.zip" and self.server.breaks else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.files, server.asked, server.breaks, server.resumes = dict(ZIPPED), [], [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DV_WYSCOUT_URL", f"http://127.0.0.1:{server.server_port}/files")
        monkeypatch.setattr(downloading, "FIRST_WAIT", 0.001)
        yield server
        server.shutdown()


def test_seasons_are_listed_without_the_events(host, tmp_path):
    line = dv("seasons", "--source", "wyscout-open", "--home", tmp_path).output.splitlines()[-1]
    assert line.split() == ["364/181150", "Premier", "League", "2024", "2", "0"]
    assert {name for name, _ in host.asked} == {"matches.zip", "teams.json"}
    assert prepare("wyscout-open", tmp_path, 7).reading().status == "ok"  # in the home that the listing left


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_goes_on_where_it_stopped_even_in_a_later_run(resumes, host, tmp_path):
    host.resumes, host.breaks = resumes, [1000] * downloading.ATTEMPTS
    home = listed("wyscout-open", tmp_path, wanted="364/181150")
    with pytest.raises(SourceError):
        open_source("wyscout-open", home.downloads).prepare(["a match"])
    assert prepare("wyscout-open", tmp_path, 7).reading().status == "ok"
    assert [start for name, start in host.asked if name == "events.zip"] == [1000 * n * resumes for n in range(5)]
    host.asked.clear()
    assert (prepare("wyscout-open", tmp_path, 8).reading().status, host.asked) == ("ok", [])


def test_an_error_page_is_not_kept_as_the_data(host, tmp_path):
    host.files["events.zip"] = b"<html>Try later</html>"
    assert "did not arrive sound" in prepare("wyscout-open", tmp_path, 7).reading().reason
    host.files = ZIPPED
    assert prepare("wyscout-open", tmp_path, 7).reading().status == "ok"


def test_a_run_shows_the_downloads_progress(host, tmp_path):
    done = subprocess.run(
        command("run", "--source", "wyscout-open", "--until", "values"), cwd=tmp_path, capture_output=True, text=True
    )
    assert ("Downloading events.zip: 0.1 of 0.1 MB" in done.stderr, "in 2 of 2 matches" in done.stdout) == (True, True)
