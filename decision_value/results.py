"""A model version's results, for notebooks: tables, moments, what-ifs and surfaces."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.errors import SettingsError, StoreError
from decision_value.football import rasters
from decision_value.football.moment import Moment
from decision_value.learning import what_if
from decision_value.learning.critic import Critic
from decision_value.pipeline import policies, publishing
from decision_value.pipeline.matches import episodes, read_scenes
from decision_value.pipeline.steps import Scope, Task
from decision_value.pipeline.training import read_critic
from decision_value.pitch import Array
from decision_value.policy import surfaces
from decision_value.policy.logged import log_ratios
from decision_value.policy.network import PolicyNetwork
from decision_value.policy.optimal import PolicyHeads
from decision_value.policy.phase_rewards import pressure_centroids, retained_reward
from decision_value.policy.possessions import phase_at
from decision_value.settings import ModelSettings
from decision_value.store import files
from decision_value.store.home import Home
from decision_value.store.versions import resolve_version

if TYPE_CHECKING:
    from types import ModuleType


class Results:
    """Every table is an attribute: `results.decisions`, `results.teams`, and so on."""

    def __init__(self, home: Home, version: str) -> None:
        self.home, self.version, self.task = home, version, Task(home, version)
        self._tables: dict[str, pl.DataFrame] = {}

    @classmethod
    def open(cls, path: str | Path | None, model: str) -> Self:
        home = Home.at(path)
        return cls(home, resolve_version(home, model))

    def __repr__(self) -> str:
        return f"<Results of model {self.version} in {self.home.root}: {', '.join(self.table_names)}>"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.table_names]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_") or name in ("task", "version", "home"):
            raise AttributeError(name)
        if name not in self.table_names:
            raise AttributeError(self._no_table(name))
        return self.table(name)

    def _no_table(self, name: str) -> str:
        return (
            f"Model {self.version} has no table {name!r}. It has: {', '.join(self.table_names)}. A whole `dv "
            "run` makes more."
        )

    @cached_property
    def table_names(self) -> list[str]:
        names = [name for _, record in publishing.summaries(self.task) for name in record.files]
        return sorted(name.removesuffix(".parquet") for name in names if name.endswith(".parquet"))

    def table(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            if name not in self.table_names:
                raise StoreError(self._no_table(name))
            self._tables[name] = files.read_table(self.task.folder(Scope.SUMMARY) / f"{name}.parquet")
        return self._tables[name]

    @property
    def settings(self) -> ModelSettings:
        return self.task.settings

    @property
    def unit(self) -> str:
        """Of values as pages and pictures show them."""
        return f"{'goals' if self.settings.reward == 'goals' else 'thesis reward'} per 100 decisions"

    @property
    def simulated(self) -> bool:
        return bool(self.matches["simulated"].any())

    @property
    def plots(self) -> "ModuleType":
        """The `decision_value.plots` module."""
        from decision_value import plots

        return plots

    @cached_property
    def critic(self) -> Critic:
        return read_critic(self.task)

    @property
    def has_policy(self) -> bool:
        return self.task.artefact(policies.optimal_policy).record() is not None

    @cached_property
    def _policy(self) -> tuple[PolicyNetwork, PolicyHeads, dict[str, list[float]]]:
        teams = files.read_json(self.task.folder(Scope.SUMMARY) / "team_heads.json", {})
        return policies.read_network(self.task), policies.read_heads(self.task), teams

    def find_team(self, name: str | int) -> int:
        """The id of the team with this id or name. Part of a name will do if only one team has it."""
        teams = dict(self.teams.select("team_id", "team_name").iter_rows())
        text = str(name).strip().casefold()
        found = [i for i in teams if text in (str(i), teams[i].casefold())] or [
            i for i in teams if text in teams[i].casefold()
        ]
        if len(found) != 1:
            options = ", ".join(sorted(f"{teams[i]} ({i})" for i in found or teams))
            raise SettingsError(
                f"{'Several teams match' if found else 'No team matches'} {name!r}. Choose from: {options}."
            )
        return found[0]

    def decision(
        self, event_id: str | None = None, *, match_id: int | None = None, action_id: int | None = None
    ) -> dict[str, Any]:
        """A row of `decisions`, by StatsBomb's event id, or by match and action."""
        keys = {"event_id": event_id and event_id.strip().lower(), "match_id": match_id, "action_id": action_id}
        keys = {name: value for name, value in keys.items() if value is not None}
        if "event_id" not in keys and len(keys) < 2:
            raise SettingsError("Name a moment by its event id, or by both its match id and its action id.")
        found = self.decisions.filter(**keys)
        if len(found) != 1:
            raise StoreError(
                f"{len(found) or 'No'} valued decisions have {', '.join(f'{k} {v}' for k, v in keys.items())}."
            )
        return found.row(0, named=True)

    def moment(
        self, event_id: str | None = None, *, match_id: int | None = None, action_id: int | None = None
    ) -> Moment:
        """That decision's scene."""
        decision = self.decision(event_id, match_id=match_id, action_id=action_id)
        match = self.task.on(decision["match_id"])
        verdict = match.verdict()
        if (
            not verdict
            or verdict.matches.get(decision["match_id"])
            != self.matches.filter(match_id=match.match_id)["content_hash"][0]
        ):
            raise StoreError(f"Match {match.match_id} has changed since model {self.version} valued it. Run `dv run`.")
        row = match.table(episodes, columns=["action_id"])["action_id"].index_of(decision["action_id"])
        return Moment.of(read_scenes(match)[[row]], decision)

    @staticmethod
    def scene(
        ball: tuple[float, float], teammates: Sequence[Any] = (), opponents: Sequence[Any] = (), **more: Any
    ) -> Moment:
        """A moment typed by hand. See `Moment` for `keeper`, `visible_area` and `context`."""
        return Moment(ball, tuple(map(tuple, teammates)), tuple(map(tuple, opponents)), **more)

    def what_if(self, moment: Moment | str, actions: Sequence[what_if.Action] | None = None) -> pl.DataFrame:
        """The DV, advantage and xT of each action, or of every open option. `moment` may be an event id."""
        moment = self.moment(moment) if isinstance(moment, str) else moment
        return what_if.value_actions(self.critic, moment, actions, self.settings.aim == "recorded")

    def pass_surface(self, moment: Moment) -> dict[str, Array]:
        """`dv`, `xt` and `supported` for a pass to every cell, indexed [x, y]."""
        return what_if.pass_surface(self.critic, moment)

    def surfaces(self, moment: Moment) -> dict[str, Array]:
        """`pass_surface`, `pitch_control` and, after a whole run, what `policy_surfaces` gives."""
        control = {"pitch_control": rasters.rasterise(moment.scene())[0, rasters.CONTROL] / 255}
        return self.pass_surface(moment) | control | (self.policy_surfaces(moment) if self.has_policy else {})

    def policy_surfaces(self, moment: Moment) -> dict[str, Array]:
        """`selection`, `success`, `xg`, `reward` and `optimal`, indexed [x, y], and two chances of shooting.

        A real moment uses its team's policy and its possession's phase; a typed one, the league's and the ball's place.
        """
        if not self.has_policy:
            raise StoreError(f"Model {self.version} has no policy yet. Run `dv run` without --until.")
        (network, heads, teams), scene, real = self._policy, moment.scene(), moment.decision
        choices, grids = surfaces.grids(network, scene)
        team = teams.get("-".join(str(real.get(key)) for key in ("competition_id", "season_id", "team_id")))
        outlook = heads.outlook(choices)
        ratios = np.exp(log_ratios(choices.chance, outlook.team_tilt(np.array(team)) if team else outlook.tilt))[0]
        cells = pitch.cell_centres()
        optimal = grids["selection"] * ratios[surfaces.sector_of(cells - scene.ball[0])]
        phase, leading = self._phase(moment)
        kept = retained_reward(
            phase,
            cells,
            grids["success"],
            grids["xg"],
            pressure_centroids(scene.opponents[0], scene.opponent_velocities[0]),
            leading,
        )
        shot = choices.chance[0, surfaces.SHOOT]
        return grids | {
            "reward": kept,
            "optimal": optimal / optimal.sum(),
            "shot_probability": np.array(shot),
            "optimal_shot_probability": np.array(shot * ratios[surfaces.SHOOT]),
        }

    def _phase(self, moment: Moment) -> tuple[str, bool]:
        """A carry is no step of a possession, so it takes the phase of its place."""
        real, transition = moment.decision, False
        if real and "possession_steps" in self.table_names:
            step = self.possession_steps.filter(match_id=real["match_id"], action_id=real["action_id"])
            transition = "transition" in step["phase"]
        ours, theirs = map(int, real.get("score", "0-0").split("-"))
        return phase_at(moment.ball[0], transition), ours > theirs
