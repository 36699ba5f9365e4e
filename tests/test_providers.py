"""A folder with a matches.toml."""

import bz2
import json

import pytest

import decision_value
from decision_value.errors import BadFileError, SettingsError
from decision_value.pipeline.steps import matches
from decision_value.pipeline.workspace import Workspace
from decision_value.providers.kloppy_files import loaders
from tests.formats import events, script
from tests.formats.folders import feed, listing, one_match
from tests.kit import PREPARE, listed, prepare, run_steps, update, write

PLAYS = script.plays(attacks=6)


def wyscout_match(teams=script.TEAMS, game=7):
    content = events.wyscout_2(PLAYS)["event_data"][1]
    content["match"]["wyId"], content["events"] = game, events.wyscout_events(PLAYS, game)
    for entry, name in zip(content["teams"].values(), teams, strict=True):
        entry["team"]["name"] = name
    return content


def folder_with(tmp_path, *entries):
    """A source whose first match is sound, and whose second and later ones are these `events` tables."""
    folder = tmp_path / "source"
    write(folder / "7.json", wyscout_match())
    sound = 'provider = "wyscout", event_data = "7.json"'
    text = "".join(f"[[match]]\nid = {i}\nevents = {{ {entry} }}\n" for i, entry in enumerate((sound, *entries), 1))
    write(folder / "matches.toml", text.encode())
    return folder


def test_a_real_own_goal_counts_once(real, tmp_path):
    fixture = matches.read_fixture(prepare(real.parent / "wyscout", tmp_path, 2058017))
    assert (fixture.home_score, fixture.away_score) == (4, 2)


def test_files_saved_another_way_give_the_same_match(tmp_path):
    folder = folder_with(tmp_path)
    clean = prepare(folder, tmp_path / "clean", 1).reading().digest
    (folder / "7.json").unlink()
    write(
        folder / "7.JSON.bz2",
        bz2.compress(json.dumps(wyscout_match(), indent=1).replace("\n", "\r\n").encode("utf-8-sig")),
    )
    text = (folder / "matches.toml").read_text().replace("7.json", "7.json.bz2").replace("wyscout", "Wyscout")
    write(folder / "matches.toml", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert prepare(folder, tmp_path / "home", 1).reading().digest == clean


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('provider = "wyscout", event_data = "../outside.json"', "outside the folder"),
        ('provider = "wyscout", event_data = "link.json"', "outside the folder"),
        ('provider = "wyscout", event_data = "file:///7.json"', "not the name of a file"),
        ('provider = "wyscout", event_data = "absent.json"', "absent.json: no such file"),
        ('provider = "wyscout", event_data = "7.json", event_factory = "x"', "no argument 'event_factory'"),
        ('provider = "io", event_data = "7.json"', "no events provider 'io'"),
        ('provider = "opta", f7_data = "7.json"', "need f7_data, f24_data"),
        ('provider = "opta", f7_data = "entity.xml", f24_data = "entity.xml"', "entity.xml: declares a DOCTYPE"),
        ('provider = "opta", f7_data = "deep.xml", f24_data = "deep.xml"', "deep.xml: nested deeper"),
        ('provider = "wyscout", event_data = "deep.json.gz"', "deep.json.gz: nested deeper"),
        ('provider = "wyscout", event_data = "large.json.gz"', "large.json.gz: larger than the limit"),
        ('provider = "wyscout", event_data = "other.json"', "other.json: not in the expected format"),
        ('provider = "datafactory", event_data = "other.json"', "other.json: cannot be read as that provider's"),
        ('provider = "wyscout", event_data = []', "event_data names 0 files"),
        ('provider = "wyscout", event_data = ["7.json", "other.json"]', "event_data names 2 files"),
    ],
)
def test_one_bad_match_is_set_aside_and_the_rest_go_on(entry, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(loaders, "EVENT_BYTES", 2**20)
    folder = folder_with(tmp_path, entry)
    write(tmp_path / "outside.json", wyscout_match())
    (folder / "link.json").symlink_to(tmp_path / "outside.json")
    write(folder / "entity.xml", b'<!DOCTYPE a [<!ENTITY e SYSTEM "7.json">]><a>&e;</a>')
    write(folder / "deep.xml", b"<a>" * 5000)
    write(folder / "deep.json.gz", b"[" * 5000)
    write(folder / "large.json.gz", b" \n" * 2**20)
    write(folder / "other.json", {"events": 3})
    good, bad = (prepare(folder, tmp_path / "home", match_id).reading() for match_id in (1, 2))
    assert (good.status, bad.status) == ("ok", "set_aside")
    assert cause in bad.reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[match]", "TOML"),
        ("[[match]]\nid = 1", "neither"),
        ('[[match]]\nid = "../x"', "id"),
        ("[[matches]]", "matches"),
    ],
)
def test_a_listing_that_cannot_be_read_is_named(text, cause, tmp_path):
    write(tmp_path / "source/matches.toml", text.encode())
    with pytest.raises(BadFileError, match=rf"matches\.toml: .*{cause}"):
        listed(tmp_path / "source", tmp_path / "home")


def week(folder, teams=script.TEAMS, game=7, **more):
    return one_match(folder, "wyscout", {"event_data": ("events.json", wyscout_match(teams, game))}, **more)


def test_an_id_that_next_week_uses_again_is_refused_and_buries_nothing(tmp_path):
    first = prepare(week(tmp_path / "week-1"), tmp_path / "home", 1).reading().digest
    second, both = week(tmp_path / "week-2", ("Sim C", "Sim D"), 8), "Sim Home v Sim Away.*Sim C v Sim D"
    with pytest.raises(SettingsError, match=both):
        listed([tmp_path / "week-1", second], tmp_path / "home")
    with pytest.raises(SettingsError, match=both):
        prepare(second, tmp_path / "home", 1)
    assert prepare(week(tmp_path / "moved"), tmp_path / "home", 1).reading().digest == first


def test_one_game_under_several_ids_counts_once(tmp_path):
    names = ("./7.JSON", "b.json.gz", "exported-again.json")
    folder = folder_with(tmp_path, *(f'provider = "wyscout", event_data = "{name}"' for name in names))
    write(folder / names[1], wyscout_match())
    write(folder / names[2], wyscout_match() | {"meta": 1})
    run_steps(PREPARE[:1], home := listed(folder, tmp_path / "home"))
    work = Workspace(home)
    assert (list(work.usable), list(work.twins)) == ([1], [2, 3, 4])
    assert all("the same game as match 1" in reason for reason in work.twins.values())


def test_a_withdrawn_matchs_id_is_free(tmp_path):
    folder = folder_with(tmp_path, 'provider = "wyscout", event_data = "b.json"')
    both = (folder / "matches.toml").read_text()
    write(folder / "b.json", wyscout_match(("Sim C", "Sim D"), 8))
    prepare(folder, tmp_path / "home", 2)
    (folder / "matches.toml").write_text(both[: both.rindex("[[match]]")])
    listed(folder, tmp_path / "home", prune=True)
    (folder / "matches.toml").write_text(both)
    write(folder / "b.json", wyscout_match(("Sim E", "Sim F"), 9))
    assert matches.read_fixture(prepare(folder, tmp_path / "home", 2)).home_team == "Sim E"


def test_the_files_dates_order_matches_that_are_listed_without(tmp_path):
    entries = []
    for number, date in enumerate(("2024-09-01", "2024-08-01", "2024-08-15")):
        files = events.wyscout_2(PLAYS)
        files["event_data"][1]["match"]["dateutc"] = f"{date} 15:00:00"
        entries.append({"events": feed(tmp_path / "source", "wyscout", files, str(number))})
    update(tmp_path / "home", listing(tmp_path / "source", *entries))
    results = decision_value.load(tmp_path / "home")
    assert results.find_match("latest", None)["match_id"] == 1
    assert results.decisions["match_id"].unique(maintain_order=True).to_list() == [2, 3, 1]


@pytest.mark.parametrize("date", ['"2024-13-45"', '"last Saturday"', "45000", "true"])
def test_a_date_that_is_none_is_named(date, tmp_path):
    assert "is no date such as" in prepare(week(tmp_path / "source", date=date), tmp_path / "home", 1).reading().reason
