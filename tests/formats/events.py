"""Each writer takes plays, and gives {argument of the loader: (file name, content)}."""

import xml.etree.ElementTree as ET
from datetime import datetime, timedelta

from tests.formats.script import (
    CHANGE_AT,
    CHANGES,
    DATE,
    FORMATION,
    LINES,
    RED_AT,
    SENT_OFF,
    TEAMS,
    fixed,
    player_id,
    score,
)

SIDES, SHIRTS = (0, 1), sorted(LINES)


def xml(tag, attributes=None, *children):
    element = ET.Element(tag, {name: str(value) for name, value in (attributes or {}).items()})
    for child in children:
        if isinstance(child, ET.Element):
            element.append(child)
        else:
            element.text = str(child)
    return element


def wall_clock(period, seconds):
    return datetime.fromisoformat(DATE) + timedelta(hours=14 + period, seconds=seconds)


def is_whole(plays):
    """Whether they go on long enough for the substitutions and the red card."""
    return plays[-1].period == 2 and plays[-1].seconds > RED_AT


def percent(xy, downwards=False):
    return {"x": round(xy[0] / 1.05, 1), "y": round((68 - xy[1] if downwards else xy[1]) / 0.68, 1)}


def wyscout_players(side):
    roles = {1: "GK", 2: "DF", 3: "MD", 4: "FW"}
    return [
        {"wyId": player_id(side, shirt), "firstName": "Simul\\u00e9", "lastName": str(player_id(side, shirt))}
        | {
            "shortName": f"S. {player_id(side, shirt)}",
            "birthDate": "2000-01-02",
            "role": {"code2": roles[LINES[shirt]]},
        }
        for shirt in SHIRTS
    ]


def wyscout_record(plays, match_id=7):
    sides = {}
    for side in (1, 0):
        members = [{"playerId": player_id(side, shirt), "shirtNumber": shirt, "redCards": "0"} for shirt in SHIRTS]
        changes = [{"playerOut": 100 + off, "playerIn": 100 + on, "minute": 61} for off, on in CHANGES]
        formation = {"lineup": members[:11], "bench": members[11:]}
        formation["substitutions"] = changes if side == 0 and is_whole(plays) else "null"
        sides[side + 1] = {"side": ("home", "away")[side], "score": score(plays)[side], "formation": formation}
    about = {"wyId": match_id, "competitionId": 364, "seasonId": 181150, "status": "Played"}
    return about | {"dateutc": f"{DATE} 15:00:00", "teamsData": sides}


def wyscout_events(plays, match_id=7):
    def event(key, period, seconds, side, shirt, codes, tags, *places):
        return {"id": key, "matchId": match_id, "matchPeriod": f"{period}H", "eventSec": seconds} | {
            "teamId": side + 1,
            "playerId": player_id(side, shirt),
            **dict(zip(("eventId", "subEventId"), codes, strict=True)),
            "tags": [{"id": tag} for tag in tags],
            "positions": [percent(xy, downwards=True) for xy in places],
        }

    events = []
    for p in plays:
        codes = {"pass": (8, 83 if p.high else 85), "shot": (10, 100), "clearance": (7, 71), "own_goal": (7, 72)}[
            p.kind
        ]
        tags = [102] if p.kind == "own_goal" else [1801 if p.ok else 1802] + [101] * (p.kind == "shot" and p.ok)
        events.append(event(*p[:5], codes, tags, p.start, p.end))
    return events + [event(1, 2, RED_AT, 1, SENT_OFF, (2, 24), [1701], (50, 30))] * is_whole(plays)


def _wyscout_file(plays, events):
    return {
        "events": events,
        "match": wyscout_record(plays),
        "teams": {
            side + 1: {"team": {"wyId": side + 1, "name": TEAMS[side], "officialName": TEAMS[side]}} for side in SIDES
        },
        "players": {side + 1: [{"player": player} for player in wyscout_players(side)] for side in SIDES},
    }


def wyscout_2(plays):
    return {"event_data": ("match.json", _wyscout_file(plays, wyscout_events(plays)))}


def wyscout_3(plays):
    codes = {1: "GK", 2: "RB", 3: "LB", 4: "RCMF", 5: "RCB", 6: "LCB", 7: "RW", 8: "LCMF", 11: "LW", 12: "RB5"}
    events = []
    for p in plays:
        event = {"id": p.id, "matchId": 7, "matchPeriod": f"{p.period}H", "minute": p.clock[0], "second": p.clock[1]}
        event |= {"type": {"primary": p.kind, "secondary": []}, "location": percent(p.start, True)}
        event |= {"team": {"id": p.team}, "player": {"id": p.player, "position": codes.get(p.shirt, "CF")}}
        if p.kind == "pass":
            event["pass"] = {
                "accurate": p.ok,
                "endLocation": percent(p.end, True),
                "height": "high" if p.high else None,
            }
            event["pass"]["recipient"] = {"id": player_id(p.side, p.to) * p.ok}
        events.append(event | ({"shot": {"isGoal": p.ok, "xg": 0.25}} if p.kind == "shot" else {}))
    content = _wyscout_file(plays, events)
    if is_whole(plays):
        card = {"type": {"primary": "infraction", "secondary": ["foul", "red_card"]}, "id": 1, "matchPeriod": "2H"}
        events.append(card | {"minute": 80, "second": 30, "team": {"id": 2}, "player": {"id": 200 + SENT_OFF}})
        off, on = ([{"playerId": 100 + shirt} for shirt in side] for side in zip(*CHANGES, strict=True))
        content["substitutions"] = {1: {"2H": {int(CHANGE_AT): {"in": on, "out": off}}}, 2: []}
    return {"event_data": ("match.json", content)}


def opta_events(plays):
    """As (id, type, period, seconds, team, player, outcome, place, qualifiers)."""
    events = []
    for side in SIDES:
        lists = {
            30: [player_id(side, s) for s in SHIRTS],
            131: [s * (s < 12) for s in SHIRTS],
            44: map(LINES.get, SHIRTS),
        }
        lists = {key: ", ".join(map(str, values)) for key, values in lists.items()}
        events.append((10 + side, 34, 16, 0, side + 1, None, 1, (0, 0), lists | {130: "2"}))
    events += [(20 + period, 32, period, 0, 1, None, 1, (0, 0), {}) for period in (1, 2)]
    for p in plays:
        kind = {"pass": 1, "clearance": 12, "own_goal": 16, "shot": 16 if p.ok else 13}[p.kind]
        said = {140: percent(p.end)["x"], 141: percent(p.end)["y"]} | ({155: ""} if p.high else {}) if kind == 1 else {}
        said |= {28: ""} if p.kind == "own_goal" else {}
        # Opta gives an own goal's place as the other side sees it, and kloppy turns it back.
        start = (105 - p.start[0], 68 - p.start[1]) if p.kind == "own_goal" else p.start
        events.append((p.id, kind, p.period, p.seconds, p.team, p.player, int(p.ok), start, said))
    events.append((30, 43, 1, 500, 1, 105, 1, (50, 50), {}))
    if is_whole(plays):  # both come on before either goes off
        events += [
            (40 + on, 19, 2, CHANGE_AT, 1, 100 + on, 1, (0, 0), {145: off, 44: "Defender"}) for off, on in CHANGES
        ]
        events.append((60, 17, 2, RED_AT, 2, 200 + SENT_OFF, 1, (0, 0), {33: ""}))
        events += [(40 + off, 18, 2, CHANGE_AT, 1, 100 + off, 1, (0, 0), {}) for off, _ in CHANGES]
    return events


def opta(plays):
    events = []
    for key, kind, period, seconds, team, player, outcome, start, said in opta_events(plays):
        minute, second = divmod(int(seconds) + 2700 * (period == 2), 60)
        stamp = wall_clock(period % 16, seconds).isoformat()
        about = {"id": key, "event_id": key, "type_id": kind, "period_id": period, "min": minute, "sec": second}
        about |= {"team_id": team, "outcome": outcome, "timestamp": stamp, "last_modified": stamp} | percent(start)
        qualifiers = (xml("Q", {"qualifier_id": code, "value": value}) for code, value in said.items())
        events.append(xml("Event", about | ({"player_id": player} if player else {}), *qualifiers))
    starts = [
        xml("Stat", {"Type": f"{half}_half_start"}, f"{wall_clock(period, 0):%Y%m%dT%H%M%S}+0100")
        for period, half in ((1, "first"), (2, "second"))
    ]
    line_ups, squads = [], []
    for side in SIDES:
        players = [
            {"PlayerRef": f"p{player_id(side, s)}", "ShirtNumber": s, "Formation_Place": s * (s < 12)}
            | {"Status": "Start" if s < 12 else "Sub"}
            for s in SHIRTS
        ]
        about = {
            "Formation": 442,
            "Score": score(plays)[side],
            "Side": ("Home", "Away")[side],
            "TeamRef": f"t{side + 1}",
        }
        line_ups.append(xml("TeamData", about, xml("PlayerLineUp", {}, *(xml("MatchPlayer", p) for p in players))))
        names = (
            xml(
                "Player",
                {"uID": p["PlayerRef"]},
                xml("PersonName", {}, xml("First", {}, "Sim"), xml("Last", {}, p["PlayerRef"])),
            )
            for p in players
        )
        squads.append(xml("Team", {"uID": f"t{side + 1}"}, xml("Name", {}, TEAMS[side]), *names))
    document = xml("SoccerDocument", {"uID": "f7"}, xml("MatchData", {}, *starts, *line_ups), *squads)
    game = xml("Game", {"id": 7, "game_date": f"{DATE}T15:00:00"}, *events)
    return {"f7_data": ("f7.xml", xml("SoccerFeed", {}, document)), "f24_data": ("f24.xml", xml("Games", {}, game))}


def ma1(plays):
    line_ups = [
        {
            "contestantId": str(side + 1),
            "formationUsed": "442",
            "player": [
                {
                    "playerId": str(player_id(side, s)),
                    "shirtNumber": s,
                    "matchName": "S",
                    "firstName": "Sim",
                    "lastName": str(s),
                }
                | ({"formationPlace": str(s)} if s < 12 else {})
                for s in SHIRTS
            ],
        }
        for side in SIDES
    ]
    periods = [
        {"id": n} | {end: f"{wall_clock(n, t).isoformat()}Z" for end, t in (("start", 0), ("end", 2700))}
        for n in (1, 2)
    ]
    teams = [{"id": str(side + 1), "name": TEAMS[side], "position": ("home", "away")[side]} for side in SIDES]
    details = {"period": periods, "scores": {"total": dict(zip(("home", "away"), score(plays), strict=True))}}
    about = {"id": "7", "date": f"{DATE}Z", "contestant": teams}
    return {"matchInfo": about, "liveData": {"matchDetails": details, "lineUp": line_ups}}


def statsperform(plays):
    events = []
    for key, kind, period, seconds, team, player, outcome, start, said in opta_events(plays):
        minute, second = divmod(int(seconds) + 2700 * (period == 2), 60)
        stamp = f"{wall_clock(period % 16, seconds * 1.2).isoformat(timespec='seconds')}Z"  # entered from a video
        about = {"id": key, "eventId": key, "typeId": kind, "periodId": period, "timeMin": minute, "timeSec": second}
        about |= {"contestantId": str(team), "outcome": outcome, "timeStamp": stamp, "lastModified": stamp}
        qualifiers = [{"qualifierId": code, "value": str(value)} for code, value in said.items()]
        events.append(about | percent(start) | {"qualifier": qualifiers, "playerId": player and str(player)})
    ma3 = {"matchInfo": {"id": "7"}, "liveData": {"event": events}}
    return {"ma1_data": ("ma1.json", ma1(plays)), "ma3_data": ("ma3.json", ma3)}


def sportec_meta(plays):
    codes = {1: "TW", 2: "RV", 3: "LV", 4: "HR", 5: "IVZ", 6: "IVL", 7: "ORM", 8: "DMZ", 9: "STZ", 10: "STR", 11: "OLM"}
    teams = []
    for side in SIDES:
        players = (
            {"PersonId": player_id(side, s), "ShirtNumber": s, "Shortname": "S", "FirstName": "Sim", "LastName": s}
            | {"Starting": str(s < 12).lower()}
            | ({"PlayingPosition": codes[s]} if s < 12 else {})
            for s in SHIRTS
        )
        about = {"TeamId": side + 1, "TeamName": TEAMS[side], "Role": ("home", "guest")[side]}
        teams.append(xml("Team", about, xml("Players", {}, *(xml("Player", p) for p in players)), xml("TrainerStaff")))
    general = {
        "Result": "{}:{}".format(*score(plays)),
        "KickoffTime": f"{DATE}T15:00:00+00:00",
        "MatchDay": 1,
        "MatchId": 7,
    }
    about = xml("General", general), xml("Environment", {"PitchX": 105, "PitchY": 68}), xml("Teams", {}, *teams)
    halves = xml("OtherGameInformation", {"TotalTimeFirstHalf": 2700000, "TotalTimeSecondHalf": 2700000})
    return xml("PutDataRequest", {}, xml("MatchInformation", {}, *about, halves))


def sportec(plays):
    def event(key, period, seconds, content, at=None):
        about = {"EventId": key, "MatchId": 7, "EventTime": f"{wall_clock(period, seconds).isoformat()}+00:00"}
        return xml("Event", about | ({"X-Position": at[0], "Y-Position": at[1]} if at else {}), content)

    events = []
    for p in plays:
        who = {"Team": p.team, "Player": p.player}
        if p.kind == "pass":
            how = {
                "Evaluation": "successfullyCompleted" if p.ok else "unsuccessful",
                "Height": "high" if p.high else "flat",
            }
            content = xml("Play", who | how | {"Recipient": player_id(p.side, p.to)}, xml("Pass"))
            if p.kick_off:
                content = xml("KickOff", {"TeamLeft": 1} | ({} if p.seconds else {"GameSection": p.period}), content)
        elif p.kind == "shot":
            content = xml("ShotAtGoal", who | {"xG": 0.25}, xml("SuccessfulShot" if p.ok else "ShotWide"))
        else:
            content = (
                xml("OwnGoal", who)
                if p.kind == "own_goal"
                else xml("OtherBallAction", who | {"DefensiveClearance": "true"})
            )
        events.append(event(p.id, p.period, p.seconds, content, fixed(p.start, p.side, p.period)))
    events.append(events.pop(7))  # entered late
    events.append(event(30, 1, 7, xml("Delete"), (1, 1)))
    if is_whole(plays):
        changes = ({"Team": 1, "PlayerOut": 100 + off, "PlayerIn": 100 + on} for off, on in CHANGES)
        events += [event(40 + n, 2, CHANGE_AT, xml("Substitution", change)) for n, change in enumerate(changes)]
        events.append(event(60, 2, RED_AT, xml("Caution", {"Team": 2, "Player": 200 + SENT_OFF, "CardColor": "red"})))
    return {
        "event_data": ("events.xml", xml("PutDataRequest", {}, *events)),
        "meta_data": ("meta.xml", sportec_meta(plays)),
    }


def datafactory(plays):
    def at(period, seconds):
        return {"half": period, "m": int(seconds) // 60 + 45 * (period - 1), "s": int(seconds) % 60}

    def coordinates(p, xy):
        x, y = fixed(xy, p.side, p.period)
        return {"x": round(x / 52.5 - 1, 3), "y": round(1 - y / 34, 3)}

    kinds = {name: {} for name in ("goals", "shots", "correctPasses", "incorrectPasses", "clearances")}
    for p in plays:
        event = {"t": at(p.period, p.seconds), "team": p.team, "plyrId": p.player}
        placed = event | {"coord": {"1": coordinates(p, p.start), "2": coordinates(p, p.end)}}
        if p.kind == "pass":
            arrived = {"type": 180, "recvId": player_id(p.side, p.to)}
            kinds["correctPasses" if p.ok else "incorrectPasses"][p.id] = placed | (arrived if p.ok else {"type": 181})
        elif p.kind == "clearance":
            kinds["clearances"][p.id] = event | {"type": 29}
        else:
            kinds["shots"][p.id] = placed | {"type": 10 if p.kind == "own_goal" else 9 if p.ok else 33}
    kinds["shots"][30] = placed | {"type": 9}
    kinds["status"] = {n: {"type": kind, "t": at(n, 0), "time": f"{14 + n}:00:00"} for n, kind in ((1, 1), (2, 18))}
    if is_whole(plays):
        change = {"type": 7, "t": at(2, CHANGE_AT), "team": 1}
        kinds["substitutions"] = {40 + on: change | {"offId": 100 + off, "inId": 100 + on} for off, on in CHANGES}
        kinds["redCards"] = {60: {"type": 5, "t": at(2, RED_AT), "team": 2, "plyrId": 200 + SENT_OFF}}
    players = {
        player_id(side, s): {"teamId": side + 1, "squadNo": s, "posnId": LINES[s], "substitute": s > 11}
        | {"name": {"first": "Sim", "last": str(s), "shortName": "S", "nick": None}}
        for side in SIDES
        for s in SHIRTS
    }
    content = {
        "match": {
            "matchId": 7,
            "homeTeamId": 1,
            "awayTeamId": 2,
            "date": DATE.replace("-", ""),
            "stadiumGMT": "+00:00",
        },
        "scoreStatus": {side + 1: {"score": score(plays)[side]} for side in SIDES},
        "teams": {side + 1: {"name": TEAMS[side]} for side in SIDES},
    }
    return {
        "event_data": ("match.json", content | {"players": players, "incidences": kinds, "deletedIncidences": ["30"]})
    }


def metrica_meta(plays, last_frame=200_000):
    def parameters(tag, given):
        return xml(
            tag, {}, *(xml("ProviderParameter", {}, xml("Name", {}, k), xml("Value", {}, v)) for k, v in given.items())
        )

    def each(tag, name, items):
        return xml(tag, {}, *(xml(name, *item) for item in items))

    halves = {
        "first_half_start": 1,
        "first_half_end": 99_999,
        "second_half_start": 100_000,
        "second_half_end": last_frame,
    }
    config = (
        xml("ProviderName", {}, "Metrica Sports"),
        xml("FrameRate", {}, 25),
        parameters("ProviderGlobalParameters", halves),
    )
    goals = (
        xml(f"{side}TeamScore", {}, goals) for side, goals in zip(("Local", "Visiting"), score(plays), strict=True)
    )
    result = xml("MatchParameters", {}, xml("Score", {"idLocalTeam": 1, "idVisitingTeam": 2}, *goals))
    size = xml("FieldSize", {}, xml("Width", {}, 105), xml("Height", {}, 68))
    ids = [player_id(side, shirt) for side in SIDES for shirt in SHIRTS]
    channels = each(
        "Channels", "Channel", [({"id": a}, xml("Name", {}, a), xml("Unit", {}, "normalized")) for a in "xy"]
    )
    sensors = each("Sensors", "Sensor", [({"id": "position"}, xml("Name", {}, "Position"), channels)])
    players = [
        ({"id": i, "teamId": i // 100}, xml("Name", {}, f"Sim {i}"), xml("ShirtNumber", {}, i % 100)) for i in ids
    ]
    about = xml(
        "Metadata",
        {},
        xml("GlobalConfig", {}, *config),
        each("Sessions", "Session", [({}, result, size)]),
        each("Teams", "Team", [({"id": side + 1}, xml("Name", {}, TEAMS[side])) for side in SIDES]),
        each("Players", "Player", players),
        each("Devices", "Device", [({}, sensors)]),
        each(
            "PlayerChannels",
            "PlayerChannel",
            [({"channelId": a, "id": f"p{i}_{a}", "playerId": i},) for i in ids for a in "xy"],
        ),
    )
    places = (
        xml(
            "SplitRegister",
            {"separator": ","},
            *(xml("PlayerChannelRef", {"playerChannelId": f"p{i}_{a}"}) for a in "xy"),
        )
        for i in ids
    )
    layout = xml(
        "DataFormatSpecification",
        {"startFrame": 1, "endFrame": last_frame, "separator": ":"},
        xml("StringRegister", {"name": "frameCount"}),
        xml("SplitRegister", {"separator": ";"}, *places),
        xml("SplitRegister", {"separator": ","}, *(xml("BallChannelRef", {"channelId": a}) for a in "xy")),
    )
    return xml("main", {}, about, xml("DataFormatSpecifications", {}, layout))


def metrica(plays):
    ids = {"SET PIECE": 5, "PASS": 1, "SHOT": 2, "BALL OUT": 6, "BALL LOST": 7, "CARD": 8}
    ids |= {"KICK OFF": 35, "CLEARANCE": 12, "GOAL": 30, "OFF TARGET": 29, "RED": 41}

    def event(p, kind, *marks):
        def point(xy):
            x, y = fixed(xy, p.side, p.period)
            return {"time": 14 + 4000 * (p.period - 1) + p.seconds, "x": x / 105, "y": 1 - y / 68}

        return {"index": p.id, "team": {"id": str(p.team)}, "period": p.period, "start": point(p.start)} | {
            "end": point(p.end),
            "type": {"name": kind, "id": ids[kind]},
            "subtypes": [{"name": mark, "id": ids[mark]} for mark in marks] or None,
            "from": {"id": str(p.player)},
            "to": {"id": str(player_id(p.side, p.to))},
        }

    events = []
    for p in plays:
        events += [event(p._replace(id=p.id + 5000), "SET PIECE", "KICK OFF")] * p.kick_off
        names = {"pass": ["PASS" if p.ok else "BALL LOST"], "shot": ["SHOT", "GOAL" if p.ok else "OFF TARGET"]}
        names |= {"clearance": ["BALL LOST", "CLEARANCE"], "own_goal": ["BALL OUT", "GOAL"]}
        events.append(event(p, *names[p.kind]))
    events += [event(p._replace(id=1, seconds=RED_AT, side=1, shirt=SENT_OFF), "CARD", "RED")] * is_whole(plays)
    return {"event_data": ("events.json", {"data": events}), "meta_data": ("meta.xml", metrica_meta(plays))}


def impect(plays):
    def at(period, seconds):
        return {"gameTime": f"{int(seconds) // 60 + 45 * (period - 1):02}:{seconds % 60:06.3f}"}

    def point(xy):
        return {"adjCoordinates": {"x": xy[0] - 52.5, "y": xy[1] - 34}}

    def event(p, kind):
        about = {"id": p.id, "periodId": p.period, "gameTime": at(p.period, p.seconds), "actionType": kind}
        about |= {"squadId": p.team, "currentAttackingSquadId": p.team, "player": {"id": p.player}, "duration": 1}
        about |= {"start": point(p.start), "end": point(p.end), "bodyPartExtended": "FOOT_LEFT", "duel": None}
        action = {"PASS": "CHIPPED_PASS" if p.high else "A_NEW_CODE", "KICK_OFF": "KICKOFF_WHISTLE"}.get(kind)
        receiver = {"type": "TEAMMATE", "playerId": player_id(p.side, p.to)} if p.ok else None
        about |= {"action": action, "result": "SUCCESS" if p.ok else "FAIL"}
        return about | {"pass": {"receiver": receiver}, "shot": {"targetPoint": None}}

    events = [event(p, "KICK_OFF" if p.kick_off else p.kind.upper()) for p in plays]
    events.append(event(plays[-1]._replace(id=2), "A_NEW_CODE"))
    positions = {1: "GOALKEEPER CENTRE", 2: "RIGHT_WINGBACK_DEFENDER RIGHT", 5: "CENTRAL_DEFENDER CENTRE"}
    squads = {}
    for side, name in enumerate(("squadHome", "squadAway")):
        starters = [(player_id(side, s), *positions.get(s, "A_NEW CODE").split()) for s in FORMATION]
        squads[name] = {"id": side + 1, "startingFormation": "4-4-2", "substitutions": []} | {
            "players": [{"id": player_id(side, s), "shirtNumber": s} for s in SHIRTS],
            "startingPositions": [{"playerId": i, "position": p, "positionSide": where} for i, p, where in starters],
        }
    if is_whole(plays):
        events.insert(-1, event(plays[-1]._replace(id=1, seconds=RED_AT, side=1, shirt=SENT_OFF), "RED_CARD"))
        squads["squadHome"]["substitutions"] = [
            {
                "playerId": 100 + shirt,
                "gameTime": at(2, CHANGE_AT),
                "fromPosition": was,
                "toPosition": now,
                "positionSide": "",
            }
            for off, on in CHANGES
            for shirt, was, now in ((on, "BANK", "A_NEW"), (off, "A_NEW", "BANK"))
        ]
    names = [{"id": side + 1, "name": TEAMS[side]} for side in SIDES]
    return {
        "event_data": ("events.json", events),
        "lineup_data": ("lineups.json", squads),
        "squads_data": ("squads.json", names),
    }


WRITERS = {
    writer.__name__: writer
    for writer in (wyscout_2, wyscout_3, opta, statsperform, sportec, datafactory, metrica, impect)
}
