"""Both clients, against servers on loopback."""

import base64
import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from decision_value.errors import CredentialsError, SettingsError, SourceError, ThrottledError, TrainingError
from decision_value.pipeline import engine, model_choice
from decision_value.pipeline.engine import is_due
from decision_value.pipeline.steps import matches
from decision_value.providers import downloading
from decision_value.providers.statsbomb import remote
from decision_value.providers.statsbomb.remote import LicensedApi, RemoteSource
from decision_value.providers.statsbomb.schema import MATCH_FILES
from decision_value.store import records
from decision_value.store.catalogue import refresh_catalogue
from decision_value.store.home import Home
from tests.kit import FIRST, PREPARE, dv, file_of, listed, prepare, read, run_steps

PASSWORD = "correct-horse-battery"
STRANGER = {"location": [1, 1], "teammate": True}
TOKEN = base64.b64encode(f"scout:{PASSWORD}".encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers.get("Authorization")))
        queued = self.server.first.get(self.path)
        status, body = queued.pop(0) if queued else (200, self.server.pages.get(self.path))
        if status == "slow":
            return time.sleep(0.5)
        self.send_response(404 if body is None else status)
        if status == 302:
            self.send_header("Location", body)
        if status == 429 and body:
            self.send_header("Retry-After", body)
        self.end_headers()
        return self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(league, monkeypatch):
    servers = []

    def start(name):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        paths = remote.API_PATHS if name == "api" else remote.OPEN_DATA_PATHS
        server.paths = {
            kind: "/"
            + path.format(*((9000, 1) if kind == "matches" else (FIRST,)), version=remote.API_VERSIONS[kind][1])
            for kind, path in paths.items()
        }
        server.listing = read(league / "matches/9000/1.json")[:1]
        content = {"competitions": read(league / "competitions.json"), "matches": server.listing}
        server.pages = {path: content.get(kind) or read(file_of(league, kind)) for kind, path in server.paths.items()}
        server.asked, server.first, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DV_API_URL" if name == "api" else "DV_OPEN_DATA_URL", server.url)
        servers.append(server)
        return server

    monkeypatch.setenv("SB_USERNAME", "scout")
    monkeypatch.setenv("SB_PASSWORD", PASSWORD)
    monkeypatch.setattr(downloading, "FIRST_WAIT", 0.001)
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("name", ["open-data", "api"])
def test_a_download_is_retried_cached_and_fetched_again_when_reissued(name, serve, league, tmp_path):
    server = serve(name)
    server.first[server.paths["events"]] = [(503, b""), (200, b"<html>Unicorn!</html>"), (200, b'[{"id": ')]
    work = prepare(name, tmp_path / "home")
    assert work.reading().digest == prepare(league, tmp_path / "local").reading().digest
    assert {sent for _, sent in server.asked} == {f"Basic {TOKEN}" if name == "api" else None}

    server.asked.clear()
    work.path(matches.raw_match, "actions.parquet").unlink()
    assert prepare(name, tmp_path / "home").reading().status == "ok"
    assert not {server.paths[kind] for kind in MATCH_FILES} & {path for path, _ in server.asked}

    server.listing[0]["last_updated_360"] = "2030-01-01T00:00:00"
    prepare(name, tmp_path / "home")
    assert {server.paths["events"], server.paths["three-sixty"]} <= {path for path, _ in server.asked}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert PASSWORD.encode() not in stored
    assert TOKEN.encode() not in stored


@pytest.mark.parametrize(
    "answers",
    [
        [(404, None)],
        [(200, b"[]")],
        [(200, b"[{\0}]")],
        [(200, [{"event_uuid": "x", "freeze_frame": [STRANGER]}])],
        [(200, b'[{"event_uuid": ')] * downloading.ATTEMPTS,
    ],
)
def test_frames_that_are_missing_or_corrupt_are_asked_for_again(answers, serve, tmp_path):
    server = serve("open-data")
    server.first[server.paths["three-sixty"]] = list(answers)
    for views in ({"events"}, {"events", "360"}):
        assert set(prepare("open-data", tmp_path).table(matches.episodes)["view"]) == views


@pytest.mark.parametrize("name", ["open-data", "api"])
def test_a_season_without_frames_is_read_only_when_it_is_named(name, serve, tmp_path):
    serve(name).listing[0]["match_status_360"] = "unscheduled"
    with pytest.raises(SettingsError, match="lists no matches"):
        listed(name, tmp_path)
    assert len(refresh_catalogue(Home.at(tmp_path), [name], "9000/1").matches) == 1


def test_an_outage_is_tried_again_by_the_next_run(serve, tmp_path):
    server = serve("open-data")
    server.first[server.paths["events"]] = [(500, b"")] * downloading.ATTEMPTS
    work = prepare("open-data", tmp_path)
    assert "HTTP 500" in work.reading().reason
    assert is_due(matches.raw_match, work)
    assert prepare("open-data", tmp_path).reading().status == "ok"


def test_a_silent_server_times_out(serve, tmp_path, monkeypatch):
    server = serve("open-data")
    server.first[server.paths["competitions"]] = [("slow", None)] * downloading.ATTEMPTS
    monkeypatch.setattr(downloading, "TIMEOUT", 0.05)
    with pytest.raises(SourceError, match="ReadTimeout"):
        RemoteSource.open_data(tmp_path).competitions()


def test_credentials_do_not_follow_a_redirect_and_are_not_repeated_in_errors(serve, tmp_path):
    elsewhere, server = serve("api"), serve("api")
    path = server.paths["competitions"]
    server.first[path] = [(302, elsewhere.url + path), (401, b"")]
    assert LicensedApi.of(tmp_path).competitions()[0].competition_id == 9000
    assert elsewhere.asked == [(path, None)]
    with pytest.raises(CredentialsError) as refusal:
        LicensedApi.of(tmp_path).competitions()
    assert PASSWORD not in str(refusal.value) + repr(LicensedApi.of(tmp_path))


def test_seasons_lists_names_and_counts(serve, tmp_path):
    server = serve("open-data")
    server.listing.append(server.listing[0] | {"match_id": 2, "match_status_360": "unscheduled"})
    line = dv("seasons", "--source", "open-data", "--home", tmp_path).output.splitlines()[-1]
    assert line.split() == ["9000/1", "Simulated", "League", "Season", "1", "2", "1", "simulated"]


@pytest.mark.parametrize("kind", ["events", "three-sixty"])
@pytest.mark.parametrize("answers", [[(404, None)], [(500, b"")] * downloading.ATTEMPTS])
def test_a_good_match_outlasts_a_failed_download_and_is_asked_for_again(kind, answers, serve, tmp_path):
    server = serve("open-data")
    good = prepare("open-data", tmp_path).reading()
    server.listing[0] |= {"last_updated": "2030-01-01T00:00:00", "match_date": "2029-12-31"}
    server.first[server.paths[kind]] = list(answers)
    work = prepare("open-data", tmp_path)
    assert work.reading().digest == good.digest
    assert f"HTTP {answers[0][0]}" in work.reading().warning
    assert len(work.table(matches.episodes))
    work = prepare("open-data", tmp_path)
    assert (work.reading().warning, matches.read_fixture(work).date) == ("", "2029-12-31")


def test_the_api_is_read_at_the_versions_that_it_names(serve, tmp_path):
    server = serve("api")
    server.pages["/endpoint-versions"] = {"api_events": 99, "api_lineups": "../x", "api_player_mapping": 1}
    server.pages[f"/v99/events/{FIRST}"] = server.pages.pop(server.paths["events"])
    assert prepare("api", tmp_path).reading().warning == ""
    assert {f"/v99/events/{FIRST}", server.paths["lineups"]} <= {path for path, _ in server.asked}


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_for(as_date, serve, slept, tmp_path):
    server, start = serve("open-data"), downloading.time.time()
    server.first[server.paths["competitions"]] = [(429, formatdate(start + 50, usegmt=True) if as_date else "50")]
    assert RemoteSource.open_data(tmp_path).competitions()
    assert sum(slept) == pytest.approx(50, abs=1)


def test_a_long_pause_holds_for_the_whole_host_and_nothing_trains_meanwhile(serve, tmp_path):
    server = serve("open-data")
    server.listing.append(server.listing[0] | {"match_id": 2, "match_date": "1999-01-01"})
    server.first["/events/2.json"] = [(429, "3600")]
    home = prepare("open-data", tmp_path).home
    run_steps(PREPARE, home)
    with pytest.raises(TrainingError, match="could not be fetched"):
        model_choice.choose(home, "production", {}, retrain=False)
    server.asked.clear()
    with pytest.raises(ThrottledError, match="60 more minutes"):
        refresh_catalogue(home, ["open-data"])
    assert server.asked == []


@pytest.mark.parametrize("throttled", [False, True])
def test_a_seasons_error_spares_the_listing_but_throttling_stops_it(throttled, serve, tmp_path):
    server = serve("open-data")
    seasons = server.pages[server.paths["competitions"]]
    seasons.append(seasons[0] | {"season_id": 2})
    server.first["/matches/9000/2.json"] = [(429, "0") if throttled else (500, b"")] * downloading.ATTEMPTS
    if throttled:
        with pytest.raises(ThrottledError):
            refresh_catalogue(Home.at(tmp_path), ["open-data"])
    else:
        found = refresh_catalogue(Home.at(tmp_path), ["open-data"])
        assert (list(found.matches), "HTTP 500" in found.warnings[0]) == ([FIRST], True)


@pytest.fixture
def slept(monkeypatch):
    """The pauses that were made, on a clock that only they move."""
    start, pauses = time.time(), []
    clock = {"time": staticmethod(lambda: start + sum(pauses)), "sleep": staticmethod(pauses.append)}
    for module in (downloading, engine, records):
        monkeypatch.setattr(module, "time", type("Clock", (), clock))
    return pauses


def test_a_host_that_names_no_pause_gets_one_that_grows_across_files(serve, slept, tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "FIRST_WAIT", 1)
    server, downloader = serve("open-data"), downloading.Downloader(tmp_path)
    for number in range(10):
        server.first[f"/{number}"] = [(429, "")]
        with pytest.raises(ThrottledError):
            downloader.get(f"{server.url}/{number}")
    assert (slept, len(server.asked)) == (pytest.approx([1, 2, 4, 8, 16, 32, 64]), 8)


def test_frames_that_stay_broken_are_asked_for_ever_less_often(serve, slept, tmp_path):
    server, hours = serve("open-data"), []
    server.pages[server.paths["three-sixty"]] = b"[{\0}]"
    for hour in range(40):
        server.asked.clear()
        assert "NUL" in prepare("open-data", tmp_path).reading().warning
        hours += [hour] * any(path == server.paths["three-sixty"] for path, _ in server.asked)
        slept.append(3600)
    assert hours == [0, 1, 2, 4, 8, 16, 32]
