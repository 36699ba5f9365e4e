"""A simulated round-robin league, written as an open-data folder."""

import datetime
import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from decision_value.files import write_bytes
from decision_value.football.actions import SHOT
from decision_value.pitch import Array
from decision_value.simulation import export
from decision_value.simulation.engine import Matches, Step, play

_NAMES = ("Amber", "Birch", "Coral", "Dune", "Ember", "Flint", "Grove", "Heath", "Iris", "Juniper", "Kestrel", "Larch")


@dataclass(frozen=True)
class League:
    """Each team has a planted quality of choice and, unrelated to it, one of execution."""

    seed: int = 0
    teams: int = 8  # an even number, 12 at most
    rounds: int = 7
    actions_per_half: int = 300
    choice_range: tuple[float, float] = (0.1, 0.7)
    execution_range: tuple[float, float] = (-0.4, 0.4)
    competition_id: int = 9000
    season_id: int = 1

    def team(self, index: int) -> dict[str, Any]:
        return {"id": self.competition_id * 100 + index + 1, "name": f"Sim {_NAMES[index]}"}

    def qualities(self) -> tuple[Array, Array]:
        """Each team's choice and execution. Of many shuffles, the one where the two are least correlated."""
        random = np.random.default_rng([self.seed, 1])
        choice = random.permutation(self.teams)
        shuffles = random.permuted(np.tile(np.arange(self.teams), (50, 1)), axis=1)
        execution = shuffles[np.abs((shuffles - shuffles.mean()) @ choice).argmin()]
        return np.linspace(*self.choice_range, self.teams)[choice], np.linspace(*self.execution_range, self.teams)[
            execution
        ]

    def fixtures(self) -> Array:
        """(matches, 2) home and away teams, round by round, by the circle method."""
        pairs = []
        for turn in range(self.rounds):
            order = [0, *np.roll(np.arange(1, self.teams), turn)]
            pairs += [(order[i], order[-1 - i])[:: 1 if turn % 2 else -1] for i in range(self.teams // 2)]
        return np.array(pairs)

    def write(self, folder: Path) -> Path:
        """Write the league, and planted.json with the truth. The same league always gives the same bytes."""
        choice, execution = self.qualities()
        fixtures, random = self.fixtures(), np.random.default_rng(self.seed)
        halves = play(Matches(choice[fixtures], execution[fixtures], random), self.actions_per_half)
        records = []
        for index, pair in enumerate(fixtures):
            steps = [[Step(*(part[index] for part in step)) for step in half] for half in halves]
            teams = [self.team(int(team)) for team in pair]
            records.append(
                self._record(
                    index, teams, [int(s.side) for half in steps for s in half if s.kind == SHOT and s.success]
                )
            )
            events, frames = export.match_files(steps, teams, random)
            for kind, content in (("events", events), ("three-sixty", frames), ("lineups", export.lineups(teams))):
                packed = gzip.compress(msgspec.json.encode(content), compresslevel=1, mtime=0)
                write_bytes(folder / kind / f"{records[-1]['match_id']}.json.gz", packed)
        planted = [
            self.team(i) | {"choice": float(choice[i]), "execution": float(execution[i])} for i in range(self.teams)
        ]
        season = {"competition_id": self.competition_id, "season_id": self.season_id, "simulated": True}
        names = {"competition_name": "Simulated League", "season_name": f"Season {self.season_id}"}
        listing = folder / "matches" / str(self.competition_id) / f"{self.season_id}.json"
        for path, value in (
            (listing, records),
            (folder / "planted.json", planted),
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
            "match_status_360": "available",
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
