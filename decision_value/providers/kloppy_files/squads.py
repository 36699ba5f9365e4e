"""The team sheet of a kloppy event dataset."""

import datetime
from collections.abc import Iterator
from typing import Any

from decision_value.football.minutes import Does
from decision_value.providers.kloppy_files.gaps.facts import Facts
from decision_value.providers.recorded import ATTACK, DEFENCE, MIDFIELD, Listed, Player, Team, TeamSheet

# By kloppy's position types. One that is not here takes its parent's.
_GROUPS = {
    "Goalkeeper": "goalkeeper",
    "CenterBack": "centre-back",
    **dict.fromkeys(["FullBack", "LeftWingBack", "RightWingBack"], "full-back"),
    **dict.fromkeys(["DefensiveMidfield", "CentralMidfield"], "midfielder"),
    "AttackingMidfield": "attacking-midfielder",
    "WideMidfield": "winger",
    "Striker": "striker",
    "Defender": DEFENCE,
    "Midfielder": MIDFIELD,
    "Attacker": ATTACK,
}
_COMINGS_AND_GOINGS = {"SUBSTITUTION": Does.GO_OFF, "PLAYER_OFF": Does.GO_OFF, "PLAYER_ON": Does.COME_ON}


def period_and_seconds(event: Any) -> tuple[int, float]:
    """kloppy puts an event that was entered late in the last period, before that began."""
    period, since = event.period, event.timestamp
    while since.total_seconds() < -60 and period.prev_period and isinstance(period.start_timestamp, datetime.datetime):
        period, since = period.prev_period, since + (period.start_timestamp - period.prev_period.start_timestamp)
    return period.id, since.total_seconds()


def position_group(position: Any) -> str | None:
    """A group or a line, or None where kloppy knows neither."""
    while position is not None and position.name not in _GROUPS:
        position = position.parent
    return _GROUPS[position.name] if position else None


def _listed(does: Does, when: tuple[int, float], player: Any, position: Any, facts: Facts) -> Listed:
    key, group = str(player.player_id), position_group(position)
    return Listed(
        does, *when, str(player.team.team_id), key, facts.positions.get(key) or group, group and str(position)
    )


def _changes(dataset: Any, facts: Facts) -> Iterator[Listed]:
    for player in (player for team in dataset.metadata.teams for player in team.players if player.starting):
        yield _listed(Does.COME_ON, (1, 0.0), player, player.starting_position, facts)
    for event in dataset.events:
        kind = event.event_type.name
        sent_off = kind == "CARD" and event.card_type and event.card_type.name in ("RED", "SECOND_YELLOW")
        if event.player and (does := Does.LEAVE if sent_off else _COMINGS_AND_GOINGS.get(kind)):
            yield _listed(does, period_and_seconds(event), event.player, None, facts)
        if kind == "SUBSTITUTION" and event.replacement_player:
            yield _listed(Does.COME_ON, period_and_seconds(event), event.replacement_player, event.position, facts)
        for player, position in (event.player_positions or {}).items() if kind == "FORMATION_CHANGE" else ():
            if player and position:
                yield _listed(Does.MOVE, period_and_seconds(event), player, position, facts)


def _team(team: Any, score: Any) -> Team:
    return Team(str(team.team_id), team.name or "", int(str(score)) if str(score).isdecimal() else None)


def team_sheet(dataset: Any, facts: Facts) -> TeamSheet:
    about, players = dataset.metadata, []
    for team in about.teams:
        for player in team.players:
            name = " ".join(filter(None, [player.first_name, player.last_name])) or player.name or ""
            key, shirt = str(player.player_id), player.jersey_no
            shirt = int(shirt) if str(shirt).isdecimal() else None
            players.append(Player(str(team.team_id), key, name, name, shirt, facts.positions.get(key)))
    start = about.date or about.periods[0].start_timestamp
    # Where Metrica's file has no score, kloppy says 0-0 in numbers, and else it hands on the file's own elements.
    score = None if about.provider.value == "metrica" and isinstance(about.score.home, int) else about.score
    return TeamSheet(
        _team(about.teams[0], score and score.home),
        _team(about.teams[1], score and score.away),
        players,
        list(_changes(dataset, facts)) if facts.changes is None else facts.changes,
        facts.date or (str(start.date()) if isinstance(start, datetime.datetime) else ""),
        facts.game_id or str(about.game_id or ""),
    )
