"""Files as people really save them, and as they get damaged."""

import gzip
import json
import subprocess

import pytest

from decision_value import json_files
from decision_value.errors import BadFileError, SettingsError, StoreError
from decision_value.pipeline.steps import matches
from decision_value.providers.kloppy_files.unpacking import unpack
from decision_value.settings import build_settings
from decision_value.store.catalogue import refresh_catalogue
from decision_value.store.home import Home
from decision_value.store.registry import alias_of_variant
from tests.kit import FIRST, command, dv, edit, file_of, listed, prepare, read, refused, write

SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.fixture(scope="module")
def clean(league, tmp_path_factory):
    return prepare(league, tmp_path_factory.mktemp("clean"))


@pytest.mark.parametrize("form", SAVED)
def test_a_file_saved_another_way_has_the_same_content(form, source, clean, tmp_path):
    for path in [*source.glob(f"*/{FIRST}.json.gz"), source / "competitions.json", source / "matches/9000/1.json"]:
        text = json.dumps(read(path), indent=1, ensure_ascii=False)
        path.unlink()
        path.with_name(path.name.removesuffix(".gz").upper()).write_bytes(SAVED[form](text))
    (source / "events").rename(source / "Events")
    assert prepare(source, tmp_path / "home").reading().digest == clean.reading().digest


def test_optional_fields_stay_optional(source, clean, tmp_path):
    with edit(source / "matches/9000/1.json") as listing:
        listing[0] = {key: listing[0][key] for key in ("match_id", "match_date", "home_team", "away_team")}
        listing[0]["home_team"]["home_team_id"] = str(listing[0]["home_team"]["home_team_id"])
    with edit(file_of(source, "events")) as events:
        events[0]["tactics"]["formation"] = 98765
        events.append(events[-1] | {"id": "new", "index": 99999, "type": {"name": "Something New"}})
        for event in events:
            event.pop("duration", None)
    file_of(source, "lineups").unlink()
    work = prepare(source, tmp_path / "home")
    assert work.table(matches.episodes).equals(clean.table(matches.episodes))
    assert matches.read_fixture(work) == matches.read_fixture(clean)


def test_any_file_may_be_keyed_by_id_and_a_listing_may_hold_fixtures_to_come(source, clean, tmp_path):
    with edit(source / "matches/9000/1.json") as listing:
        unknown = dict.fromkeys(["match_date", "kick_off", "home_score", "away_score"])
        listing.append(listing[0] | unknown | {"match_id": 5, "match_status": "scheduled"})
    keys = {"events": "id", "three-sixty": "event_uuid", "lineups": "team_id"}
    paths = {file_of(source, kind): key for kind, key in keys.items()}
    for path, key in (
        paths | {source / "matches/9000/1.json": "match_id", source / "competitions.json": "season_id"}
    ).items():
        write(path, {str(entry[key]): entry for entry in read(path)})
    work = prepare(source, tmp_path / "home")
    assert (work.reading().digest, len(work.catalogue.matches)) == (clean.reading().digest, 10)


def scaled(events, factor):
    return [e | {"location": [factor * value for value in e["location"]]} if "location" in e else e for e in events]


def text_of(content):
    return json.dumps(content).encode()


@pytest.mark.parametrize(
    ("kind", "damage", "cause"),
    [
        ("three-sixty", lambda c: text_of(c)[:5000] + b"\0" * 99 + text_of(c)[5000:], "NUL"),
        ("three-sixty", lambda c: text_of(c)[:5000], "cut short"),
        ("three-sixty", lambda c: [frame | {"event_uuid": "x" + frame["event_uuid"]} for frame in c], "re-issued"),
        ("three-sixty", lambda c: [c[0] | {"freeze_frame": c[0]["freeze_frame"] * 20}], "length <= 64"),
        ("three-sixty", lambda c: b"[" * 100_000, "nested deeper"),
        ("events", lambda c: b"<!DOCTYPE html><html>Bad gateway</html>", "HTML"),
        ("events", lambda c: b"", "empty"),
        ("events", lambda c: [], "no passes"),
        ("events", lambda c: {"error": "none"}, "expected format"),
        ("events", lambda c: [*c, c[10]], "repeats"),
        ("events", lambda c: [event | {"team": {"id": 7}} for event in c], "not the listed"),
        ("events", lambda c: [*c[:9], c[9] | {"location": ["left", 3]}], "location"),
        ("events", lambda c: b'["\xe9"]', "UTF-8"),
        ("events", lambda c: scaled(c, 10), "not in the provider's units"),
        ("events", lambda c: scaled(c, 0.01), "not in the provider's units"),
        ("events", lambda c: [event | {"timestamp": "00:00:00.000"} for event in c], "clock"),
        ("events", lambda c: [event | {"timestamp": "09" + event["timestamp"][2:]} for event in c], "clock"),
    ],
)
def test_damage_is_named_with_file_and_cause_and_costs_a_match_only_if_it_is_in_the_events(
    kind, damage, cause, source, tmp_path
):
    path = file_of(source, kind)
    write(path, damage(read(path)))
    verdict = prepare(source, tmp_path / "home").reading()
    status, said = ("set_aside", verdict.reason) if kind == "events" else ("ok", verdict.warning)
    assert verdict.status == status
    assert str(path) in said
    assert cause in said


def test_a_gzip_file_that_is_cut_short_or_unpacks_past_the_limit(tmp_path, monkeypatch):
    path = tmp_path / "1.json.gz"
    path.write_bytes(gzip.compress(b" " * 2**21)[:-20])
    with pytest.raises(BadFileError, match="cut short"):
        json_files.read_limited(path)
    monkeypatch.setattr(json_files, "MAX_BYTES", 2**20)
    with pytest.raises(BadFileError, match="larger than the limit"):
        json_files.read_limited(path)


def test_a_small_file_of_millions_of_values_is_refused_before_it_is_parsed(source, tmp_path):
    write(file_of(source, "events"), b"[" + b"{}," * 3_000_000 + b"{}]")
    assert "limit of 4,000,000 values" in prepare(source, tmp_path / "home").reading().reason
    write(tmp_path / "events.xml.gz", b"<a>" + b"<e/>" * 3_000_000 + b"</a>")
    for path in (file_of(source, "events"), tmp_path / "events.xml.gz"):
        with pytest.raises(BadFileError, match="limit of 4,000,000 values"):
            unpack(path, tmp_path / "copy", json_files.MAX_BYTES)


@pytest.mark.parametrize("part", ["events", "three-sixty", "matches", "matches/9000"])
def test_a_part_of_a_source_is_refused_with_the_name_of_the_whole(part, source, tmp_path):
    with pytest.raises(SettingsError, match=f"only a part of the source {source}. Give that"):
        listed(source / part, tmp_path / "home")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--where", "date > 10/01/2001"], "a whole date"),
        (["--where", "2001 < date"], "a whole date"),
        (["--offset", "77:1=30"], "no valued match 77"),
        (["--lead-out", "nan"], "not a number"),
    ],
)
def test_clips_refuses_what_it_would_misread(arguments, message, home):
    assert message in refused("clips", "--home", home, *arguments)


@pytest.mark.parametrize("where", ["date >= {}", "date >= '{}'", "date >= DATE '{}'", "date between {} and 2099-01-01"])
def test_a_date_gives_the_right_clips(where, home, results):
    last = results.moves["date"].max()
    said = dv("clips", "--home", home, "--format", "csv", "--where", where.format(last)).stderr
    assert said.startswith(f"{len(results.moves.filter(date=last)):,} clips from 2 match")


def test_brackets_in_strings_are_no_nesting():
    assert json_files.nesting_depth(json.dumps([{"a": '[[[\\"[[', "": "\\", "b": [["]"]]}]).encode()) == 4


@pytest.mark.parametrize("match_id", ["../../escape", -1, 1.5])
def test_an_id_cannot_steer_a_path(match_id, source, tmp_path):
    with edit(source / "matches/9000/1.json") as listing:
        listing[0]["match_id"] = match_id
    with pytest.raises(BadFileError, match="match_id"):
        refresh_catalogue(Home.at(tmp_path / "home"), [str(source)])
    with pytest.raises(SettingsError):
        alias_of_variant("../escape")


def test_an_unreadable_listing_withdraws_nothing(source, tmp_path):
    with edit(source / "competitions.json") as seasons:
        seasons.append(seasons[0] | {"season_id": 2})
    write(source / "matches/9000/2.json", [read(source / "matches/9000/1.json")[0] | {"match_id": 5}])
    home = listed(source, tmp_path / "home")
    write(source / "matches/9000/1.json", b"[{")
    assert len(refresh_catalogue(home).matches) == 11
    assert len(refresh_catalogue(home, [str(source)], "9000/2").matches) == 11


def test_settings_are_checked_and_layered(tmp_path, monkeypatch):
    with pytest.raises(SettingsError, match="did you mean 'max_steps'"):
        build_settings({"max_step": 5})
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "dv.toml", b'\xef\xbb\xbfseed = 1\r\nhidden = 9\r\npreset = "quick"\r\ntrain = ["55/43"]\r\n')
    write(tmp_path / "home/dv.toml", b"seed = 2\nhidden = 10")
    settings = Home.at("home").settings({"seed": 3})
    assert (settings.seed, settings.hidden, settings.train, settings.policy_width) == (3, 10, "55/43", 16)
    write(tmp_path / "home/dv.toml", b"gamma = 7")
    with pytest.raises(SettingsError, match=r"dv\.toml: setting gamma"):
        Home.at("home").settings()


def test_a_newer_store_is_refused(tmp_path):
    write(tmp_path / "format.json", {"format_version": 4})
    with pytest.raises(StoreError, match="format 4"):
        Home.at(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--source", "nowhere"], "is not a folder"),
        (["run", "--source", ".", "--train", "Euro"], "such as 55/43"),
        (["run", "--source", "api"], "SB_USERNAME"),
        (["players"], "no results yet"),
        (["run", "--source", "source"], "None of the 10 listed matches is usable"),
    ],
)
def test_a_mistake_gives_one_message_and_no_traceback(arguments, message, source, tmp_path):
    for path in (source / "events").iterdir():
        path.unlink()
    done = subprocess.run(command(*arguments), cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
