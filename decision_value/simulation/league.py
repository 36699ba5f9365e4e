"""A simulated round-robin league, written as an open-data folder."""

import datetime
import gzip
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from decision_value.files import write_bytes
from decision_value.football.actions import SHOT
from decision_value.pitch import Array
from decision_value.simulation import export
from decision_value.simulation.engine import Matches, Step, Tilt, play
from decision_value.simulation.tracking import tracking_files

QUALITIES = ("choice", "execution", "risk", "defending")
_NAMES = ("Amber", "Birch", "Coral", "Dune", "Ember", "Flint", "Grove", "Heath", "Iris", "Juniper", "Kestrel", "Larch")


def _packed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=1, mtime=0)


def _write_tracking(folder: Path, match_id: int, contents: dict[str, bytes]) -> str:
    """Write one match's tracking, and return its entry of matches.toml."""
    names = {argument: f"{match_id}/{argument}.json.gz" for argument in contents}
    for argument, data in contents.items():
        write_bytes(folder / names[argument], _packed(data))
    arguments = ", ".join(f'{argument} = "{name}"' for argument, name in names.items())
    return f'[[match]]\nid = {match_id}\ntracking = {{ provider = "pff", {arguments} }}\n'


@dataclass(frozen=True)
class League:
    """Each team has a planted quality of choice and, unrelated to it, one of execution.

    Its players differ from it in both, and have a taste for risk and a skill in defending of their own.
    """

    seed: int = 0
    teams: int = 8  # an even number, 12 at most
    rounds: int = 7
    actions_per_half: int = 300
    choice_range: tuple[float, float] = (0.1, 0.7)
    execution_range: tuple[float, float] = (-0.4, 0.4)
    player_spread: tuple[float, float, float] = (0.3, 0.5, 3.0)  # either side of the team: choice, execution, risk
    defending_spread: float = 0.8
    level: float = 0.0  # added to the execution and defending of all who were not signed
    signs_from: "League | None" = None  # of as many teams, and of an earlier season
    signings: int = 0  # for each team; each takes the place that he had in his old one
    frames: bool = True
    tracking: bool = False  # written to the subfolder tracking, which is a source of its own
    competition_id: int = 9000
    season_id: int = 1

    def team(self, index: int) -> dict[str, Any]:
        return {"id": self.competition_id * 100 + index + 1, "name": f"Sim {_NAMES[index]}{self._suffix}"}

    @property
    def _suffix(self) -> str:
        return " Upper" if self.signs_from else ""

    def _signed(self) -> Array:
        """(teams, 11) who came from the other league. No keeper did."""
        order = np.random.default_rng([self.seed, 4]).permuted(np.tile(np.arange(10), (self.teams, 1)), axis=1)
        return np.pad(order < (self.signings if self.signs_from else 0), ((0, 0), (1, 0)))

    def _old_teams(self) -> Array:
        """(teams, 11) where each would have come from. Team-mates come from different teams."""
        return np.add.outer(np.arange(self.teams), np.arange(11)) % self.teams

    def side(self, index: int) -> export.Side:
        team = self.team(index)
        players = [{"id": team["id"] * 100 + slot + 1, "name": f"{team['name']} {slot + 1}"} for slot in range(11)]
        if self.signs_from:
            for slot in np.flatnonzero(self._signed()[index]):
                players[slot] = self.signs_from.side(int(self._old_teams()[index, slot])).players[slot]
        return export.Side(team, players)

    def qualities(self) -> tuple[Array, Array]:
        """Each team's choice and execution. Of many shuffles, the one where the two are least correlated."""
        random = np.random.default_rng([self.seed, 1])
        choice = random.permutation(self.teams)
        shuffles = random.permuted(np.tile(np.arange(self.teams), (50, 1)), axis=1)
        execution = shuffles[np.abs((shuffles - shuffles.mean()) @ choice).argmin()]
        choices, executions = (np.linspace(*limits, self.teams) for limits in (self.choice_range, self.execution_range))
        return choices[choice], executions[execution]

    def player_qualities(self) -> Array:
        """(4, teams, 11) each of `QUALITIES`. But for signings, a team's players average out at its own."""
        random, evenly = np.random.default_rng([self.seed, 2]), np.tile(np.linspace(-1, 1, 11), (self.teams, 1))
        choice, execution = (quality[:, None] for quality in self.qualities())
        room = np.minimum(self.player_spread[0], np.minimum(choice, 1 - choice))
        spreads = room, *self.player_spread[1:], self.defending_spread
        own = [spread * random.permuted(evenly, axis=1) for spread in spreads]
        qualities = np.stack([choice + own[0], execution + own[1] + self.level, own[2], own[3] + self.level])
        if self.signs_from:
            brought = self.signs_from.player_qualities()[:, self._old_teams(), np.arange(11)]
            qualities = np.where(self._signed(), brought, qualities)
        return qualities

    def matches(self, pairs: Array, random: np.random.Generator, tilt: Tilt | None = None) -> Matches:
        choice, execution, risk, defending = self.player_qualities()[:, pairs]
        return Matches(choice, execution, risk, defending, random, tilt)

    def lead_over(self, other: "League", matches: int = 2000) -> float:
        """The truth about their levels: this league's teams' mean lead in goals per 90 minutes, played out."""
        random = np.random.default_rng([self.seed, 5])
        sides = [league.player_qualities()[:, random.integers(league.teams, size=matches)] for league in (self, other)]
        choice, execution, risk, defending = np.stack(sides, axis=2)
        halves = play(Matches(choice, execution, risk, defending, random), self.actions_per_half)
        lead = sum(((1 - 2 * step.side) * (step.kind == SHOT) * step.success).sum() for half in halves for step in half)
        return float(5400 * lead / sum(half[-1].seconds.sum() for half in halves))

    def planted(self) -> list[dict[str, Any]]:
        """The truth about each team and its players."""
        (choice, execution), own = self.qualities(), np.moveaxis(self.player_qualities(), 0, -1).tolist()
        teams = []
        for i in range(self.teams):
            team, eleven = self.side(i)
            players = [
                player | dict(zip(QUALITIES, his, strict=True)) for player, his in zip(eleven, own[i], strict=True)
            ]
            teams.append(team | {"choice": float(choice[i]), "execution": float(execution[i]), "players": players})
        return teams

    def fixtures(self) -> Array:
        """(matches, 2) home and away teams, round by round, by the circle method."""
        pairs = []
        for turn in range(self.rounds):
            order = [0, *np.roll(np.arange(1, self.teams), turn)]
            facing = [(order[i], order[-1 - i]) for i in range(self.teams // 2)]
            pairs += facing if turn % 2 else [(away, home) for home, away in facing]
        return np.array(pairs)

    def write(self, folder: Path) -> Path:
        """Write the league, and planted.json with the truth. The same league always gives the same bytes."""
        fixtures, random = self.fixtures(), np.random.default_rng(self.seed)
        halves = play(self.matches(fixtures, random), self.actions_per_half)
        records, entries = [], []
        for index, pair in enumerate(fixtures):
            steps = [[Step(*(part[index] for part in step)) for step in half] for half in halves]
            sides = [self.side(int(team)) for team in pair]
            teams = [side.team for side in sides]
            scorers = [int(step.side) for half in steps for step in half if step.kind == SHOT and step.success]
            records.append(self._record(index, teams, scorers))
            events, frames = export.match_files(steps, sides, random)
            match_id, contents = records[-1]["match_id"], {"events": events, "lineups": export.lineups(sides)}
            for kind, content in (contents | ({"three-sixty": frames} if self.frames else {})).items():
                write_bytes(folder / kind / f"{match_id}.json.gz", _packed(msgspec.json.encode(content)))
            if self.tracking:
                offsets = np.random.default_rng([self.seed, match_id]).uniform(3, 40, 2)
                entries.append(
                    _write_tracking(folder / "tracking", match_id, tracking_files(steps, teams, match_id, offsets))
                )
        if entries:
            write_bytes(folder / "tracking/matches.toml", "\n".join(entries).encode())
        season = {"competition_id": self.competition_id, "season_id": self.season_id, "simulated": True}
        names = {"competition_name": f"Simulated{self._suffix} League", "season_name": f"Season {self.season_id}"}
        listing = folder / "matches" / str(self.competition_id) / f"{self.season_id}.json"
        for path, value in (
            (listing, records),
            (folder / "planted.json", self.planted()),
            (folder / "competitions.json", [season | names]),
        ):
            write_bytes(path, msgspec.json.encode(value))
        return folder

    def _record(self, index: int, teams: list[dict[str, Any]], scorers: list[int]) -> dict[str, Any]:
        week = index // (self.teams // 2)
        date = datetime.date(2000 + self.season_id, 8, 1) + datetime.timedelta(weeks=week)
        record = {
            "match_id": (self.competition_id * 100 + self.season_id) * 1000 + index + 1,
            "match_date": str(date),
            "kick_off": "15:00:00.000",
            "match_week": week + 1,
            "match_status": "available",
            "match_status_360": "available" if self.frames else "unscheduled",
            "last_updated": f"{date}T20:00:00",
            "last_updated_360": f"{date}T22:00:00",
            "competition": {"competition_id": self.competition_id},
            "season": {"season_id": self.season_id},
            "metadata": {"data_version": "1.1.0", "shot_fidelity_version": "2", "xy_fidelity_version": "2"},
        }
        for side, (name, team) in enumerate(zip(("home", "away"), teams, strict=True)):
            record[f"{name}_team"] = {f"{name}_team_{key}": value for key, value in team.items()}
            record[f"{name}_score"] = scorers.count(side)
        return record


def two_leagues(lower: League, level: float = 0.4, signings: int = 4) -> tuple[League, League]:
    """That league, and a stronger one of the next season whose teams have each signed some of its players."""
    later = replace(
        lower, seed=lower.seed + 1000, competition_id=lower.competition_id + 1, season_id=lower.season_id + 1
    )
    return lower, replace(later, level=lower.level + level, signs_from=lower, signings=signings)
