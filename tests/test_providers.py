"""Other providers' events, through kloppy and a matches.toml."""

import bz2
import json

import polars as pl
import pytest

from decision_value.errors import BadFileError
from decision_value.pipeline.steps import matches
from decision_value.providers.assembly import action_rows, facing_goal
from decision_value.providers.base import own_id
from decision_value.providers.kloppy_files import loaders
from tests.kit import listed, prepare, write

PASS, SHOT, ACCURATE, GOAL = (8, 85, "Pass", "Simple pass"), (10, 100, "Shot", "Shot"), 1801, 101


def wyscout_match():
    """In each half, each side moves up the pitch by three passes and shoots. The home side scores every time."""
    events = []
    for half in ("1H", "2H"):
        for team in (1, 2):
            for number, (kind, start, end) in enumerate(
                ((PASS, 20, 40), (PASS, 48, 70), (PASS, 70, 90), (SHOT, 90, 100))
            ):
                tags = [ACCURATE, GOAL] if kind is SHOT and team == 1 else [ACCURATE] if kind is PASS else [1802]
                events.append(
                    dict(zip(["eventId", "subEventId", "eventName", "subEventName"], kind, strict=True))
                    | {"id": len(events) + 1, "matchId": 7, "teamId": team, "playerId": 10 * team + number}
                    | {"matchPeriod": half, "eventSec": 60.0 * team + 4 * number, "tags": [{"id": tag} for tag in tags]}
                    | {"positions": [{"x": start, "y": 40}, {"x": end, "y": 40}]}
                )

    def player(number):
        names = {"firstName": "Simulated", "lastName": str(number), "shortName": f"S. {number}"}
        return {"playerId": number, "player": {"wyId": number, "role": {"code2": "MD"}} | names}

    return {
        "events": events,
        "teams": {str(t): {"team": {"wyId": t, "name": f"Sim {t}", "officialName": f"Sim {t}"}} for t in (1, 2)},
        "players": {str(team): [player(10 * team + number) for number in range(4)] for team in (1, 2)},
    }


def folder_with(tmp_path, *entries):
    """A source whose first match is sound, and whose second and later ones are these `events` tables."""
    folder = tmp_path / "source"
    write(folder / "7.json", wyscout_match())
    sound = 'provider = "wyscout", event_data = "7.json"'
    text = "".join(f"[[match]]\nid = {i}\nevents = {{ {entry} }}\n" for i, entry in enumerate((sound, *entries), 1))
    write(folder / "matches.toml", text.encode())
    return folder


def test_a_providers_match_gets_carries_spadl_a_score_and_its_own_ids(tmp_path):
    work = prepare(folder_with(tmp_path), tmp_path / "home", 1)
    rows, fixture = work.table(matches.episodes), matches.read_fixture(work)
    assert rows["type"].head(5).to_list() == ["pass", "carry", "pass", "pass", "shot"]
    assert rows.filter(type="shot").select(pl.col("x") > 90, pl.col("y") > 34).rows() == [(True, True)] * 4
    assert (fixture.home_score, fixture.away_score) == (2, 0)
    assert fixture.home_team_id not in (1, own_id("opta", "team", 1), own_id("wyscout", "player", 1))
    assert len(work.table(matches.spadl_actions)) == len(rows)
    assert "carries are inferred, xG is our own" in work.metadata(matches.raw_match)["notes"][0]


def test_goal_kicks_without_a_place_turn_no_team_round():
    kinds = [("shot", 92.0, 30.0), ("goalkick", 105.0, 0.0), ("goalkick", 105.0, 0.0), ("keeper_save", 105.0, 68.0)]
    rows = [{"type_name": kind, "x": x, "y": y, "team_id": 1, "period": 1} for kind, x, y in kinds]
    assert facing_goal(action_rows(rows))["x"].to_list() == [92, 5.5, 5.5, 5.5]


def test_a_real_own_goal_that_kloppy_splits_counts_once(real, tmp_path):
    fixture = matches.read_fixture(prepare(real.parent / "wyscout", tmp_path, 2058017))
    assert (fixture.home_score, fixture.away_score) == (4, 2)


def test_files_saved_another_way_give_the_same_match(tmp_path):
    folder = folder_with(tmp_path)
    clean = prepare(folder, tmp_path / "clean", 1).verdict().digest
    (folder / "7.json").unlink()
    write(
        folder / "7.JSON.bz2",
        bz2.compress(json.dumps(wyscout_match(), indent=1).replace("\n", "\r\n").encode("utf-8-sig")),
    )
    text = (folder / "matches.toml").read_text().replace("7.json", "7.json.bz2").replace("wyscout", "Wyscout")
    write(folder / "matches.toml", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert prepare(folder, tmp_path / "home", 1).verdict().digest == clean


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
        ('provider = "wyscout", event_data = "other.json"', "other.json: kloppy cannot read it"),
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
    good, bad = (prepare(folder, tmp_path / "home", match_id).verdict() for match_id in (1, 2))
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


@pytest.mark.parametrize(
    ("folder", "match_id", "score"),
    [("providers", 1, (2, 1)), ("providers", 2, (2, 1)), ("providers", 3, (0, 1)), ("wyscout", 2057954, (5, 0))],
)
def test_real_providers_attack_the_right_end_and_score_the_goals(folder, match_id, score, real, tmp_path):
    work = prepare(real.parent / folder, tmp_path, match_id)
    shots, fixture = work.table(matches.episodes).filter(type="shot"), matches.read_fixture(work)
    assert (shots.n_unique(["team_id", "period"]), shots["x"].min() > 60) == (4, True)
    goals = shots.filter(outcome="goal")["team_id"].to_list()
    assert (goals.count(fixture.home_team_id), goals.count(fixture.away_team_id)) == score
    assert work.table(matches.raw_match, "minutes")["minutes"].sum() == pytest.approx(22 * 95, rel=0.05)
