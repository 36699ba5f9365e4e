"""Each writer takes plays of a short match, and gives {argument of the loader: (file name, content)}."""

import json
from typing import NamedTuple

from tests.formats.events import SHIRTS, SIDES, ma1, metrica_meta, sportec_meta, xml
from tests.formats.script import DATE, FORMATION, TEAMS, fixed, place, player_id

HALF = 120  # seconds
NAMES = ("home", "away")


class Frame(NamedTuple):
    """Places are metres from the centre spot, with y upwards."""

    period: int
    number: int  # within the period
    seconds: float
    ball: tuple
    players: dict  # by side and shirt

    def side(self, side):
        return [(shirt, xy) for (own, shirt), xy in self.players.items() if own == side]


def frames(plays, rate):
    for period in sorted({p.period for p in plays}):
        for number in range(HALF * rate):
            seconds = number / rate
            play = min((p for p in plays if p.period == period), key=lambda p: abs(p.seconds - seconds))
            places = {(side, shirt): place(shirt, seconds) for side in SIDES for shirt in FORMATION}
            if play.kick_off:
                places[play.side, play.shirt] = (52.4, 34)
            players = {who: fixed(xy, who[0], 1 if period in (1, 4) else 2) for who, xy in places.items()}
            players = {who: (round(x - 52.5, 2), round(y - 34, 2)) for who, (x, y) in players.items()}
            yield Frame(period, number, seconds, players[play.side, play.shirt], players)


def lines(records):
    return "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records)


def pff(plays):
    teams = [{"id": str(side + 1), "name": TEAMS[side]} for side in SIDES]
    meta = {"id": "7", "homeTeam": teams[0], "awayTeam": teams[1], "week": 1, "fps": 30}
    meta["stadium"] = {"pitches": [{"length": 105, "width": 68}]}
    rosters = [
        {"player": {"id": player_id(side, s), "nickname": "S"}, "positionGroupType": "GK" if s == 1 else "M"}
        | {"shirtNumber": str(s), "team": teams[side]}
        for side in SIDES
        for s in SHIRTS
    ]
    raw = (
        {"frameNum": 10_000 * f.period + f.number, "period": f.period, "periodElapsedTime": f.seconds}
        | {"ballsSmoothed": {"x": f.ball[0], "y": f.ball[1], "z": 0}}
        | {
            f"{NAMES[side]}PlayersSmoothed": [{"jerseyNum": s, "x": x, "y": y} for s, (x, y) in f.side(side)]
            for side in SIDES
        }
        for f in frames(plays, 10)
    )
    return {
        "meta_data": ("meta.json", [meta]),
        "roster_meta_data": ("rosters.json", rosters),
        "raw_data": ("raw.jsonl", lines(raw)),
    }


def _periods_xml(**more):
    periods = (xml("period", {"iId": n, "iStartFrame": 10_000 * n, "iEndFrame": 10_000 * n + 9999}) for n in (1, 2))
    return xml(
        "MetaData",
        {},
        xml("match", {"fPitchXSizeMeters": 105, "fPitchYSizeMeters": 68, "iFrameRateFps": 25} | more, *periods),
    )


def secondspectrum(plays):
    """The ball is unseen for two seconds in every six."""
    raw = (
        {"period": f.period, "frameIdx": f.number, "gameClock": f.seconds, "live": True, "lastTouch": "home"}
        | {"ball": {"xyz": [0, 0, -10] if f.seconds % 6 < 2 else [*f.ball, 0], "speed": 0}}
        | {
            f"{NAMES[side]}Players": [
                {"playerId": player_id(side, s), "number": s, "xyz": [*xy, 0], "speed": 0} for s, xy in f.side(side)
            ]
            for side in SIDES
        }
        for f in frames(plays, 25)
    )
    return {"meta_data": ("meta.xml", _periods_xml()), "raw_data": ("raw.jsonl", lines(raw))}


def tracab(plays):
    def line(f):
        players = "".join(f"{1 - side},1,{s},{x * 100:.0f},{y * 100:.0f},0;" for (side, s), (x, y) in f.players.items())
        return f"{10_000 * f.period + f.number}:{players}:{f.ball[0] * 100:.0f},{f.ball[1] * 100:.0f},0,0,H,Alive;:"

    meta = _periods_xml(iId=7, dtDate=f"{DATE} 15:00:00")
    return {"meta_data": ("meta.xml", meta), "raw_data": ("raw.dat", lines(map(line, frames(plays, 25))))}


def _skillcorner(plays, content):
    players = [
        {"id": player_id(side, s), "trackable_object": player_id(side, s), "team_id": side + 1, "number": s}
        | {"first_name": "Sim", "last_name": str(s), "start_time": None, "player_role": {"id": 0 if s == 1 else 8}}
        for side in SIDES
        for s in SHIRTS
    ]
    meta = {f"{NAMES[side]}_team": {"id": side + 1, "name": TEAMS[side]} for side in SIDES}
    meta |= {
        "players": players,
        "referees": [],
        "ball": {"trackable_object": 55},
        "pitch_length": 105,
        "pitch_width": 68,
    }
    raw = [
        {"frame": f.number, "period": f.period, "time": f"{45 * (f.period - 1)}:{f.seconds}", "possession": {}}
        | content(f)
        for f in frames(plays, 10)
    ]
    return {
        "meta_data": ("meta.json", meta | {"home_team_score": 0, "away_team_score": 0}),
        "raw_data": ("raw.json", raw),
    }


def skillcorner(plays):
    def content(f):
        players = [{"player_id": player_id(*who), "x": x, "y": y} for who, (x, y) in f.players.items()]
        return {"ball_data": {"x": f.ball[0], "y": f.ball[1]}, "player_data": players}

    return _skillcorner(plays, content)


def skillcorner_older(plays, reach=200):
    """Only those within `reach` of the ball along the pitch. Each side's number 3 has a track, and never a name."""

    def content(f):
        data = [{"trackable_object": 55, "x": f.ball[0], "y": f.ball[1]}]
        for (side, shirt), (x, y) in f.players.items():
            nameless = shirt == 3 and (x, y) != f.ball
            who = {"group_name": f"{NAMES[side]} team"} if nameless else {"trackable_object": player_id(side, shirt)}
            data += [who | {"x": x, "y": y, "track_id": player_id(side, shirt) + 50 * nameless}] * (
                abs(x - f.ball[0]) < reach
            )
        return {"data": data}

    return _skillcorner(plays, content)


def sportec(plays):
    sets = {}
    for f in frames(plays, 25):
        for who, (x, y) in ({"BALL": f.ball} | f.players).items():
            frame = f'<Frame N="{(10_000, 100_000)[f.period - 1] + f.number}" X="{x}" Y="{y}"/>'
            sets.setdefault((f.period, who), []).append(frame)
    raw = ["<PutDataRequest><Positions>"]
    for (period, who), own in sets.items():
        whose = 'TeamId="BALL"' if who == "BALL" else f'PersonId="{player_id(*who)}"'
        raw += [f'<FrameSet GameSection="{("first", "second")[period - 1]}Half" {whose}>', *own, "</FrameSet>"]
    return {
        "meta_data": ("meta.xml", sportec_meta(plays)),
        "raw_data": ("raw.xml", lines([*raw, "</Positions></PutDataRequest>"])),
    }


def statsperform(plays):
    def line(f):
        players = "".join(
            f"{side},{player_id(side, s)},{s},{x + 52.5},{34 - y};" for (side, s), (x, y) in f.players.items()
        )
        return f"{f.number};{round(1000 * f.seconds)},{f.period},0:{players}:{f.ball[0] + 52.5},{34 - f.ball[1]},0;"

    return {"ma1_data": ("ma1.json", ma1(plays)), "ma25_data": ("ma25.txt", lines(map(line, frames(plays, 10))))}


def signality(plays):
    meta, halves = {}, {1: [], 2: []}
    for side, name in enumerate(NAMES):
        meta |= {
            f"team_{name}_name": TEAMS[side],
            f"team_{name}_players": [{"jersey_number": s, "name": "S"} for s in SHIRTS],
        }
    for f in frames(plays, 25):
        frame = {"idx": f.number, "match_time": 1000 * f.seconds, "utc_time": 1000 * f.seconds, "state": "end"}
        frame |= {
            f"{NAMES[side]}_team": [{"jersey_number": s, "position": xy, "speed": 0} for s, xy in f.side(side)]
            for side in SIDES
        }
        halves[f.period].append(frame | {"ball": {"position": [*f.ball, 0], "team": None}})
    feeds = [(f"p{n}_raw_data.json", "[\n" + ",\n".join(map(json.dumps, half)) + "\n]") for n, half in halves.items()]
    return {
        "meta_data": ("meta.json", meta),
        "raw_data_feeds": feeds,
        "venue_information": ("venue.json", {"pitch_size": [105, 68]}),
    }


def hawkeye(plays):
    """A file of the ball, and one of the players, for each minute."""
    minutes, feeds = {}, {"ball_feeds": [], "player_centroid_feeds": []}
    for f in frames(plays, 50):
        minutes.setdefault((f.period, 45 * (f.period - 1) + int(f.seconds // 60) + 1), []).append(f)
    teams = [{"id": {"fifaId": side + 1}, "name": TEAMS[side], "home": side == 0} for side in SIDES]
    roles = {(side, s): {"name": "Goalkeeper" if s == 1 else "Outfielder"} for side in SIDES for s in FORMATION}
    players = [
        {"id": {"fifaId": player_id(*who)}, "teamId": {"fifaId": who[0] + 1}, "jerseyNumber": who[1], "role": role}
        for who, role in roles.items()
    ]
    segments = [{"segment": n} | dict.fromkeys(["startTimeUTC", "endTimeUTC"], f"{DATE}T15:00:00.0Z") for n in (1, 2)]
    for (period, minute), own in minutes.items():
        head = {"details": {"match": {"id": {"fifaId": 7}}, "teams": teams, "players": players}, "segments": segments}
        head["sequences"], times = {"segment": period, "match-minute": minute}, [f.seconds % 60 + 0.001 for f in own]
        still = {"speed": {"mps": 0}, "distance": {"metres": 0}}
        ball = [{"time": t, "pos": [*f.ball, 0]} | still for t, f in zip(times, own, strict=True)]
        people = [
            {"personId": {"fifaId": player_id(*who)}, "role": role}
            | {"centroid": [{"time": t, "pos": f.players[who]} | still for t, f in zip(times, own, strict=True)]}
            for who, role in roles.items()
        ]
        name = f"feeds/{period}_{minute}.football.samples"
        feeds["ball_feeds"].append((f"{name}.ball", json.dumps(head | {"samples": {"ball": ball}}, indent=1)))
        feeds["player_centroid_feeds"].append((f"{name}.centroids", head | {"samples": {"people": people}}))
    return feeds | {"meta_data": ("meta.json", {"MatchDay": "1", "MatchId": 7})}


def _shares(xy):
    """Metrica's units: from the top left corner, with y downwards."""
    return f"{xy[0] / 105 + 0.5:.5f},{0.5 - xy[1] / 68:.5f}" if xy else "NaN,NaN"


def metrica_csv(plays):
    tables, tracked = {}, list(frames(plays, 25))
    for side, name in enumerate(NAMES):
        head = [",,," + f"{name},," * 11 + ",", ",,," + "".join(f"{s},," for s in FORMATION) + ",", "Period"]
        rows = (
            f"{f.period},{10_000 * f.period + f.number},0,"
            + ",".join(map(_shares, [*(f.players[side, s] for s in FORMATION), f.ball]))
            for f in tracked
        )
        tables[f"{name}_data"] = f"{name}.csv", lines([*head, *rows])
    return tables


def metrica_epts(plays):
    def line(f):
        players = ";".join(_shares(f.players.get((side, s))) for side in SIDES for s in SHIRTS)
        return f"{(1, 100_000)[f.period - 1] + f.number}:{players}:{_shares(f.ball)}"

    return {
        "meta_data": ("meta.xml", metrica_meta(plays)),
        "raw_data": ("raw.txt", lines(map(line, frames(plays, 25)))),
    }


_ALL = (pff, secondspectrum, tracab, skillcorner, skillcorner_older, sportec, statsperform, signality, hawkeye)
WRITERS = {writer.__name__: writer for writer in (*_ALL, metrica_csv, metrica_epts)}
