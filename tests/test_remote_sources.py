"""Both clients, against servers on loopback."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from decision_value.errors import CredentialsError, SettingsError, SourceError
from decision_value.pipeline.engine import is_due
from decision_value.pipeline.steps import matches
from decision_value.providers.statsbomb import remote
from decision_value.providers.statsbomb.remote import RemoteSource
from decision_value.store.catalogue import refresh_catalogue
from decision_value.store.home import Home
from tests.kit import FIRST, dv, file_of, listed, prepare, read

PASSWORD = "correct-horse-battery"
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
            kind: "/" + path.format(*((9000, 1) if kind == "matches" else (FIRST,))) for kind, path in paths.items()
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
    monkeypatch.setattr(remote, "FIRST_WAIT", 0.001)
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("name", ["open-data", "api"])
def test_a_download_is_retried_cached_and_fetched_again_when_reissued(name, serve, league, tmp_path):
    server = serve(name)
    server.first[server.paths["events"]] = [(503, b""), (200, b"<html>Unicorn!</html>"), (200, b'[{"id": ')]
    work = prepare(name, tmp_path / "home")
    assert work.verdict().digest == prepare(league, tmp_path / "local").verdict().digest
    assert {sent for _, sent in server.asked} == {f"Basic {TOKEN}" if name == "api" else None}

    server.asked.clear()
    work.path(matches.raw_match, "actions.parquet").unlink()
    assert prepare(name, tmp_path / "home").verdict().status == "ok"
    assert len(server.asked) == 2  # the two listings

    server.listing[0]["last_updated_360"] = "2030-01-01T00:00:00"
    prepare(name, tmp_path / "home")
    assert {server.paths["events"], server.paths["three-sixty"]} <= {path for path, _ in server.asked}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert PASSWORD.encode() not in stored
    assert TOKEN.encode() not in stored


def test_frames_that_answer_404_are_asked_for_again(serve, tmp_path):
    server = serve("open-data")
    server.first[server.paths["three-sixty"]] = [(404, None)]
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
    server.first[server.paths["events"]] = [(500, b"")] * remote.ATTEMPTS
    work = prepare("open-data", tmp_path)
    assert "HTTP 500" in work.verdict().reason
    assert is_due(matches.raw_match, work)
    assert prepare("open-data", tmp_path).verdict().status == "ok"


def test_a_silent_server_times_out(serve, tmp_path, monkeypatch):
    server = serve("open-data")
    server.first[server.paths["competitions"]] = [("slow", None)] * remote.ATTEMPTS
    monkeypatch.setattr(remote, "TIMEOUT", 0.05)
    with pytest.raises(SourceError, match="ReadTimeout"):
        RemoteSource.open_data(tmp_path).competitions()


def test_credentials_do_not_follow_a_redirect_and_are_not_repeated_in_errors(serve, tmp_path):
    elsewhere, server = serve("api"), serve("api")
    path = server.paths["competitions"]
    server.first[path] = [(302, elsewhere.url + path), (401, b"")]
    assert RemoteSource.api(tmp_path).competitions()[0].competition_id == 9000
    assert elsewhere.asked == [(path, None)]
    with pytest.raises(CredentialsError) as refusal:
        RemoteSource.api(tmp_path).competitions()
    assert PASSWORD not in str(refusal.value) + repr(RemoteSource.api(tmp_path))


def test_seasons_lists_names_and_counts(serve, tmp_path):
    server = serve("open-data")
    server.listing.append(server.listing[0] | {"match_id": 2, "match_status_360": "unscheduled"})
    line = dv("seasons", "--source", "open-data", "--home", tmp_path).output.splitlines()[-1]
    assert line.split() == ["9000/1", "Simulated", "League", "Season", "1", "2", "1", "simulated"]


@pytest.mark.parametrize("kind", ["events", "three-sixty"])
@pytest.mark.parametrize("answers", [[(404, None)], [(500, b"")] * remote.ATTEMPTS])
def test_a_good_match_outlasts_a_failed_download_and_is_asked_for_again(kind, answers, serve, tmp_path):
    server = serve("open-data")
    good = prepare("open-data", tmp_path).verdict()
    server.listing[0] |= {"last_updated": "2030-01-01T00:00:00", "home_score": 17}
    server.first[server.paths[kind]] = list(answers)
    work = prepare("open-data", tmp_path)
    assert work.verdict().digest == good.digest
    assert f"HTTP {answers[0][0]}" in work.verdict().warning
    assert len(work.table(matches.episodes))
    work = prepare("open-data", tmp_path)
    assert (work.verdict().warning, matches.read_fixture(work).home_score) == ("", 17)
