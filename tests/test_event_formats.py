"""Every provider of events, on one simulated match in its own format, and on its real samples."""

import copy
import math

import polars as pl
import pytest

from decision_value.football.minutes import minutes_table
from decision_value.pipeline.steps import matches
from decision_value.providers.base import own_id
from tests.formats import script
from tests.formats.events import WRITERS
from tests.formats.folders import listing, one_match
from tests.kit import prepare

PLAYS = script.plays()
PASSES = [play for play in PLAYS if play.kind == "pass"]
WHOLE = 2 * PLAYS[-1].seconds / 60


def read(writer, tmp_path, files=None):
    return prepare(one_match(tmp_path / "source", writer, files or WRITERS[writer](PLAYS)), tmp_path / "home", 1)


def minutes_of(work):
    """By the provider's id."""
    ids = dict(work.table(matches.raw_match, "actions").select("player_id", "provider_player_id").drop_nulls().rows())
    played = minutes_table(work.table(matches.raw_match, "line_ups")).group_by("player_id").agg(pl.sum("minutes"))
    return {int(ids[player]): minutes for player, minutes in played.rows()}


@pytest.fixture(scope="module", params=WRITERS)
def written(request, tmp_path_factory):
    return request.param, read(request.param, tmp_path_factory.mktemp(request.param))


def test_the_match_agrees_with_its_file(written):
    writer, work = written
    fixture = matches.read_fixture(work)
    assert (work.reading().status, work.reading().warning) == ("ok", "")
    assert (fixture.home_team, fixture.away_team) == script.TEAMS
    assert (fixture.home_score, fixture.away_score) == script.score(PLAYS) == (1, 2)
    assert fixture.date == ("" if writer in ("metrica", "impect") else script.DATE)
    assert fixture.home_team_id == own_id(writer.partition("_")[0], "team", 1)
    deleted = int(writer in ("opta", "statsperform", "sportec", "datafactory"))
    fates = work.metadata(matches.raw_match)["events"]
    assert (fates["decision"], fates.get("deleted", 0)) == (len(PLAYS) - 1, deleted)  # all but the own goal


def test_each_play_is_where_when_and_what_it_was(written):
    writer, work = written
    rows = work.table(matches.episodes).rows_by_key("event_id", named=True, unique=True)
    names = dict(work.table(matches.episodes).select("player_id", "provider_player_id").rows())
    for play in (play for play in PLAYS if play.kind != "own_goal"):
        row = rows[str(play.id)]
        said = row["type"], row["provider_team_id"], row["provider_player_id"], row["period"], row["seconds"]
        assert said == (play.kind, str(play.team), str(play.player), play.period, pytest.approx(play.seconds))
        assert math.dist((row["x"], row["y"]), play.start) < 4
        assert (row["restart"] == "kick_off") == play.kick_off
        if play.kind == "pass":
            assert math.dist((row["end_x"], row["end_y"]), play.end) < 4
            assert row["completed"] == play.ok
            assert names.get(row["receiver_id"]) == (str(script.player_id(play.side, play.to)) if play.ok else None)
    notes = work.metadata(matches.raw_match)["notes"][0]
    high = [rows[str(play.id)]["height"] == "high" for play in PASSES if not play.kick_off]
    assert high == [play.high and "heights" not in notes for play in PASSES if not play.kick_off]
    assert ("heights" in notes) == (writer in ("metrica", "datafactory"))


def test_minutes_follow_the_substitutions_and_the_red_card(written):
    writer, work = written
    minutes, change = minutes_of(work), WHOLE / 2 + script.CHANGE_AT / 60
    unlisted = writer == "metrica"  # whose substitutes are known only from when they act
    assert len(minutes) == 24
    assert minutes[200 + script.SENT_OFF] == pytest.approx(WHOLE / 2 + script.RED_AT / 60, abs=0.1)
    assert sum(minutes[player] for player in minutes if player < 200) == pytest.approx(11 * WHOLE, abs=0.1)
    for off, on in script.CHANGES:
        assert (minutes[100 + off], minutes[100 + on]) == pytest.approx(
            (change, WHOLE - change), abs=6 if unlisted else 0.1
        )


def test_positions_are_known_whatever_the_file_calls_them(written):
    held = written[1].table(matches.episodes).filter(provider_team_id="1")
    found = {int(key) - 100: group for key, group in held.select("provider_player_id", "position").rows()}
    assert {shirt: found[shirt] for shirt in script.GROUPS} == script.GROUPS


def content(files):
    return files["event_data"][1]


def test_a_formation_that_kloppy_does_not_list_costs_only_exact_positions(tmp_path):
    files = WRITERS["opta"](PLAYS)
    next(files["f7_data"][1].iter("TeamData")).set("Formation", "2323")
    next(q for q in files["f24_data"][1].iter("Q") if q.get("qualifier_id") == "130").set("value", "99")
    work = read("opta", tmp_path, files)
    assert "positions are estimated" in work.metadata(matches.raw_match)["notes"][0]
    assert set(work.table(matches.episodes).filter(provider_player_id="102")["position"]) == {"full-back"}


@pytest.mark.parametrize("side", ["in", "out"])
@pytest.mark.parametrize("writer", ["wyscout_2", "statsperform", "sportec", "datafactory"])
def test_a_substitution_with_a_side_missing_keeps_its_time(writer, side, tmp_path):
    files, comes_on = WRITERS[writer](PLAYS), side == "in"
    if writer == "wyscout_2":
        content(files)["match"]["teamsData"][1]["formation"]["substitutions"][0][f"player{side.title()}"] = "null"
    elif writer == "statsperform":
        live = files["ma3_data"][1]["liveData"]
        live["event"] = [event for event in live["event"] if event["id"] != (52 if comes_on else 42)]
    elif writer == "sportec":
        del next(content(files).iter("Substitution")).attrib[f"Player{side.title()}"]
    else:
        del content(files)["incidences"]["substitutions"][52]["inId" if comes_on else "offId"]
    work, change = read(writer, tmp_path, files), WHOLE / 2 + script.CHANGE_AT / 60
    assert (minutes_of(work)[102], minutes_of(work)[112]) == pytest.approx((change, WHOLE - change), abs=0.1)
    assert "some minutes are estimated" in work.metadata(matches.raw_match)["notes"][0]


@pytest.mark.parametrize(
    ("writer", "argument"), [("opta", "f7_data"), ("statsperform", "ma1_data"), ("sportec", "meta_data")]
)
def test_the_line_ups_of_another_game_are_named(writer, argument, tmp_path):
    files = WRITERS[writer](PLAYS)
    about = files[argument][1]
    if writer == "statsperform":
        about["matchInfo"]["id"] = "8"
    else:
        next(about.iter("SoccerDocument" if writer == "opta" else "General")).attrib |= {"uID": "f8", "MatchId": "8"}
    verdict = read(writer, tmp_path, files).reading()
    assert verdict.status == "set_aside"
    assert "events are of game 7, and the line-ups of game 8" in verdict.reason


def test_a_play_that_its_reader_loses_is_named(tmp_path):
    files = WRITERS["statsperform"](PLAYS)
    next(event for event in files["ma3_data"][1]["liveData"]["event"] if event["id"] == 1002)["periodId"] = 3
    work = read("statsperform", tmp_path, files)
    assert "1 of the passes and shots" in work.reading().warning
    assert work.metadata(matches.raw_match)["events"]["not_read"] == 1


def record_of(writer, files, play):
    """That play's entry in the file, and the list or element that holds it."""
    data = next(files[name][1] for name in ("event_data", "f24_data", "ma3_data") if name in files)
    if writer == "datafactory":
        return next((kind[play.id], None) for kind in data["incidences"].values() if play.id in kind)
    holder = {
        "opta": lambda: data[0],
        "statsperform": lambda: data["liveData"]["event"],
        "sportec": lambda: data,
        "metrica": lambda: data["data"],
    }.get(writer, lambda: data["events"])()
    key = {"sportec": "EventId", "metrica": "index"}.get(writer, "id")
    return next(event for event in holder if str(event.get(key)) == str(play.id)), holder


SHOT = next(play for play in PLAYS if play.kind == "shot")
GAPS = [
    ("opta", PASSES[1], lambda event: event.attrib.pop("x"), "no_place"),
    ("opta", PASSES[1], lambda event: event[0].attrib.pop("value"), None),
    ("opta", SHOT, lambda event: event.attrib.update(x="0", y="0"), "no_place"),
    ("statsperform", PASSES[1], lambda event: event.update(x=None), "no_place"),
    ("statsperform", PASSES[1], lambda event: event["qualifier"][0].update(value=""), None),
    ("sportec", PASSES[1], lambda event: event.set("X-Position", ""), "no_place"),
    ("sportec", PASSES[1], lambda event: [event[0].attrib.pop(name) for name in ("Evaluation", "Team")], None),
    ("datafactory", PASSES[1], lambda event: event.update(coord=None), "no_place"),
    ("metrica", PASSES[1], lambda event: event.update({"from": None}), "no_player"),
    ("metrica", PASSES[1], lambda event: event.update(to=None), None),
    ("wyscout_2", PASSES[1], lambda event: event.update(playerId=-1), "no_player"),
    ("wyscout_2", PASSES[1], lambda event: event.update(teamId=0), None),
    ("wyscout_3", PASSES[1], lambda event: event.update(player={"id": -1}), "no_player"),
]


@pytest.mark.parametrize(("writer", "play", "lose", "fate"), GAPS)
def test_a_missing_value_costs_at_most_its_own_event(writer, play, lose, fate, tmp_path):
    files = WRITERS[writer](PLAYS)
    lose(record_of(writer, files, play)[0])
    work = read(writer, tmp_path, files)
    assert (work.reading().reason, work.reading().warning) == ("", "")
    row = work.table(matches.raw_match, "actions").filter(event_id=str(play.id)).row(0, named=True)
    assert (row["left_out"], row["result_name"]) == (fate, "success" if play.ok else "fail")
    assert work.metadata(matches.raw_match)["events"]["decision"] == len(PLAYS) - 1 - bool(fate)


@pytest.mark.parametrize("writer", ["opta", "sportec", "wyscout_2", "wyscout_3"])
def test_an_event_that_a_file_holds_twice_is_one_decision(writer, tmp_path):
    files = WRITERS[writer](PLAYS)
    event, holder = record_of(writer, files, PASSES[1])
    holder.append(copy.deepcopy(event))
    work = read(writer, tmp_path, files)
    assert work.metadata(matches.raw_match)["events"]["repeated"] == 1
    assert work.table(matches.episodes)["event_id"].str.contains(f"^{PASSES[1].id}(-pass)?$").sum() == 1


def test_a_file_with_one_sides_events_is_set_aside(tmp_path):
    files = WRITERS["wyscout_2"]([play for play in PLAYS if play.side == 0])
    assert "no passes by a player of Sim Away" in read("wyscout_2", tmp_path, files).reading().reason


def test_optas_substitution_in_the_break_is_made_at_half_time(tmp_path):
    files = WRITERS["statsperform"]([play for play in PLAYS if play.period == 1 or play.player != 102])
    for event in files["ma3_data"][1]["liveData"]["event"]:
        if event["id"] in (42, 52):
            event |= {"periodId": 10, "timeMin": 45, "timeSec": 0}
    minutes = minutes_of(read("statsperform", tmp_path, files))
    assert (minutes[102], minutes[112]) == pytest.approx((WHOLE / 2, WHOLE / 2), abs=0.1)


def test_metricas_theft_is_no_pass_and_being_fouled_no_foul(tmp_path):
    files = WRITERS["metrica"](PLAYS)
    lost = [event for event in content(files)["data"] if event["type"]["name"] == "BALL LOST" and not event["subtypes"]]
    lost[0]["subtypes"], lost[1]["type"] = {"name": "THEFT", "id": 24}, {"name": "FAULT RECEIVED", "id": 4}
    kinds = dict(read("metrica", tmp_path, files).table(matches.raw_match, "actions")["event_id", "type_name"].rows())
    assert [kinds.get(str(event["index"])) for event in lost[:3]] == ["bad_touch", None, "pass"]


def test_datafactorys_goal_kick_goes_from_the_goal_area_to_the_next_touch(tmp_path):
    files, after = WRITERS["datafactory"](PLAYS), next(play for play in PLAYS if play.seconds == 60)
    kick = {"type": 48, "t": {"half": 1, "m": 0, "s": 55}, "team": after.team, "plyrId": 100 * after.team + 1}
    content(files)["incidences"]["goalkick"] = {5: kick | {"plyrId": 100 * after.team + 6}}
    row = read("datafactory", tmp_path, files).table(matches.episodes).filter(restart="goal_kick").row(0, named=True)
    assert (row["x"], row["y"], row["completed"]) == (5.5, 34, True)
    assert math.dist((row["end_x"], row["end_y"]), after.start) < 4


@pytest.mark.parametrize(
    ("folder", "match_id", "score"),
    [("providers", 1, (2, 1)), ("providers", 2, (2, 1)), ("providers", 3, (0, 1)), ("wyscout", 2057954, (5, 0))],
)
def test_real_providers_attack_the_right_end_and_score_the_goals(folder, match_id, score, real, tmp_path):
    work = prepare(real.parent / folder, tmp_path, match_id)
    shots, fixture = work.table(matches.episodes).filter(type="shot"), matches.read_fixture(work)
    assert (shots.n_unique(["team_id", "period"]), shots["x"].min() > 60, work.reading().warning) == (4, True, "")
    goals = shots.filter(outcome="goal")["team_id"].to_list()
    assert (goals.count(fixture.home_team_id), goals.count(fixture.away_team_id)) == score
    assert minutes_table(work.table(matches.raw_match, "line_ups"))["minutes"].sum() == pytest.approx(22 * 95, rel=0.05)


@pytest.mark.parametrize(
    ("entry", "score"),
    [
        ('provider = "datafactory", event_data = "datafactory_events.json.gz"', [4, 2]),
        (
            'provider = "metrica", event_data = "metrica_events.json.gz", meta_data = "epts_metrica_metadata.xml.gz"',
            [0, 2],
        ),
    ],
)
def test_real_samples_agree_with_their_files(entry, score, real, tmp_path):
    for path in (real.parent / "provider-samples").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    work = prepare(listing(tmp_path, {"events": f"{{ {entry} }}"}), tmp_path / "home", 1)
    assert (work.reading().warning, work.metadata(matches.raw_match)["goals"]) == ("", score)
    assert work.table(matches.episodes).filter(type="shot")["x"].min() > 60
