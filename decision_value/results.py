"""A model version's results, for notebooks: tables, moments, what-ifs and surfaces.

Reading a table imports neither PyTorch nor the pipeline, so whatever needs a network comes through `deferred`.
"""

import io
import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from decision_value import deferred, files, starter
from decision_value.errors import NoTableError, SettingsError, StoreError
from decision_value.football import rasters
from decision_value.football.moment import Moment
from decision_value.football.reconciling import faults
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.scouting import Scouting
from decision_value.settings import ModelSettings
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import Manifest
from decision_value.store.migrations.models import require_readable_weights
from decision_value.store.migrations.results import scenes_today
from decision_value.store.registry import resolve_version
from decision_value.store.schemas import SCHEMAS
from decision_value.store.snapshots import Snapshot, latest_snapshot, scenes_file
from decision_value.valuing.explanations import UNITS, explain_option

if TYPE_CHECKING:
    from types import ModuleType

    from decision_value.critic.protocol import Critic
    from decision_value.critic.what_if import Action
    from decision_value.policy.moment_surfaces import TrainedPolicy


class Results(Scouting):
    """One snapshot of a model's results, which no later run changes. Every table is an attribute: `results.teams`."""

    def __init__(self, snapshot: Snapshot, opened_as: tuple[Home, str] | None = None) -> None:
        self.snapshot, self._opened_as = snapshot, opened_as
        self._tables: dict[str, pl.DataFrame] = {}

    @classmethod
    def open(cls, path: str | Path | None, model: str = PRODUCTION) -> Self:
        home = Home.at(path)
        version = resolve_version(home, model)
        snapshot = latest_snapshot(home, version)
        if snapshot is None:
            raise StoreError(
                f"Model {version} has no published results in {home.root}. `dv run` makes a standing model's, and "
                "`dv promote` any other's."
            )
        return cls(snapshot, (home, model))

    def latest(self) -> Self:
        """What `load` would give now: these very results, unless a run has published others since."""
        if self._opened_as is None:
            return self
        home, model = self._opened_as
        now = self.open(home.root, model)
        return self if now.snapshot.folder == self.snapshot.folder else now

    def __repr__(self) -> str:
        return f"<Results of model {self.version}: {', '.join(self.table_names)}>"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.table_names]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_") or name == "snapshot":
            raise AttributeError(name)
        return self.table(name)

    def require_table(self, name: str) -> None:
        if name not in self.table_names:
            has = ", ".join(self.table_names) or "none yet"
            raise NoTableError(
                f"Model {self.version} has no table {name!r}. It has: {has}. A whole `dv run` makes more."
            )

    @property
    def table_names(self) -> list[str]:
        return self.snapshot.table_names

    def rows(self, name: str, columns: list[str] | None = None, **keys: Any) -> pl.DataFrame:
        """Only these columns of a table, and the rows with these `keys`, without loading the rest."""
        self.require_table(name)
        return self.snapshot.table(name, columns, **keys)

    def table(self, name: str) -> pl.DataFrame:
        """A whole table, as it was stored."""
        if name not in self._tables:
            self.require_table(name)
            self._tables[name] = files.read_table(self.snapshot.table_path(name))
        return self._tables[name]

    @property
    def manifest(self) -> Manifest:
        return self.snapshot.manifest

    @property
    def version(self) -> str:
        return self.manifest.version

    @property
    def settings(self) -> ModelSettings:
        return self.manifest.model_settings

    @property
    def unit(self) -> str:
        """Of mean values, as pages and pictures show them."""
        return f"{self.moment_unit} per 100 decisions"

    @property
    def moment_unit(self) -> str:
        """Of one decision's value."""
        return self.settings.unit

    @property
    def simulated(self) -> bool:
        """Whether the model learned from simulated matches, or has valued any."""
        return self.manifest.simulated or ("matches" in self.table_names and bool(self.matches["simulated"].any()))

    @property
    def plots(self) -> "ModuleType":
        """The `decision_value.plots` module."""
        return deferred.plots

    def _model_file(self, name: str) -> bytes:
        require_readable_weights(self.manifest)
        return self.snapshot.read(name)

    @cached_property
    def critic(self) -> "Critic":
        return deferred.load_critic(self.settings, self._model_file("critic.safetensors"))

    @property
    def has_policy(self) -> bool:
        return "policy.safetensors" in self.snapshot

    @cached_property
    def _policy(self) -> "TrainedPolicy":
        if not self.has_policy:
            raise StoreError(f"Model {self.version} has no policy. That takes a whole `dv run`, on frames or tracking.")
        teams = json.loads(self.snapshot.read("team_heads.json")) if "team_heads.json" in self.snapshot else {}
        weights = self._model_file("surfaces.safetensors"), self._model_file("policy.safetensors")
        return deferred.TrainedPolicy.load(self.settings, *weights, teams)

    def decision(
        self, event_id: str | None = None, *, match_id: int | None = None, action_id: int | None = None
    ) -> dict[str, Any]:
        """A row of `decisions`, by the provider's event id, or by match and action."""
        keys = {"event_id": event_id and event_id.strip().lower(), "match_id": match_id, "action_id": action_id}
        keys = {name: value for name, value in keys.items() if value is not None}
        if "event_id" not in keys and len(keys) < 2:
            raise SettingsError("Name a moment by its event id, or by both its match id and its action id.")
        if max(abs(match_id or 0), abs(action_id or 0)) >= 2**63:
            raise SettingsError("No match or action has an id as long as that.")
        found = self.rows("decisions", ["match_id", "action_id"], **keys)
        if len(found) != 1:
            named = " and ".join(f"{name.replace('_', ' ')} {value}" for name, value in keys.items())
            raise StoreError(f"{len(found) or 'No'} valued decisions have the {named}.")
        return self.rows("decisions", **found.row(0, named=True)).row(0, named=True)

    def scenes(self, match_id: int) -> Scenes:
        """Where everyone stood at each of a match's decisions."""
        return Scenes(**scenes_today(files.read_arrays(io.BytesIO(self._model_file(scenes_file(match_id))))))

    def moment(
        self, event_id: str | None = None, *, match_id: int | None = None, action_id: int | None = None
    ) -> Moment:
        """That decision's scene."""
        decision = self.decision(event_id, match_id=match_id, action_id=action_id)
        scenes = self.scenes(decision["match_id"])
        names = dict(self.rows("decisions", ["player_id", "known_as"], match_id=decision["match_id"]).rows())
        label = {"simulated": True} if self.simulated else {}  # so that its pictures say so
        return Moment.of(scenes.of_actions([decision["action_id"]]), decision | label, names)

    @staticmethod
    def scene(
        ball: tuple[float, float], teammates: Sequence[Any] = (), opponents: Sequence[Any] = (), **more: Any
    ) -> Moment:
        """A moment typed by hand. See `Moment` for `keeper`, `visible_area` and `context`."""
        return Moment(ball, tuple(map(tuple, teammates)), tuple(map(tuple, opponents)), **more)

    def what_if(self, moment: Moment | str, actions: Sequence["Action"] | None = None) -> pl.DataFrame:
        """Each action's DV with its parts and a sentence, or every open option's. `moment` may be an event id."""
        moment = self.moment(moment) if isinstance(moment, str) else moment
        table = deferred.what_if.value_actions(self.critic, moment, actions, self.settings.aim == "recorded")
        unit = UNITS[self.settings.reward]
        said = [explain_option(row, moment.ball, moment.restart, unit) for row in table.iter_rows(named=True)]
        return table.with_columns(explanation=pl.Series(said), unit=pl.lit(self.moment_unit))

    @property
    def reads_frames(self) -> bool:
        """False for a model that has learned from none, and so values every match from its events."""
        return self.snapshot.metadata("critic").get("reads_frames", True)

    def lacks(self, matches: pl.DataFrame) -> list[str]:
        """The `notes` of these rows of `matches`, as one sentence for each provider."""
        merged: dict[str, dict[str, None]] = {}
        for note in matches["notes"].drop_nulls().unique(maintain_order=True):
            opening, _, rest = note.removesuffix(self.manifest.small_training).removesuffix("; ").partition("; ")
            merged.setdefault(opening, {}).update(dict.fromkeys(rest.split(", ")))
        return [f"{opening}; {', '.join(parts)}".removesuffix("; ") for opening, parts in merged.items() if opening]

    def caveats(self, providers: Sequence[str]) -> list[str]:
        """What to say of this model beside its values of these providers' matches."""
        said = [starter.CREDIT] if self.version == starter.version() else []
        if self.manifest.providers and (strangers := sorted(set(providers) - set(self.manifest.providers))):
            said.append(
                f"A model trained on {', '.join(self.manifest.providers)} data is being applied to "
                f"{', '.join(strangers)} data. Providers record actions differently, so compare values within one"
                " provider"
            )
        return said

    def value(self, events: Any, frames: Any = None) -> pl.DataFrame:
        """The `decisions` rows of one match held in memory. Nothing is stored.

        `events` is a kloppy event dataset, statsbombpy's events with their `frames`, or a socceraction SPADL table.
        """
        match = deferred.match_in_memory(events, frames)
        for said in filter(
            None, [*faults(match).values(), *match.notes, self.manifest.small_training, *self.caveats([match.provider])]
        ):
            warnings.warn(said, stacklevel=2)
        delta_pv = self.snapshot.metadata("possession_value").get("delta_pv", "")
        helpers = deferred.rewarding.Helpers.load(self._model_file, self.snapshot, delta_pv, match.provider)
        table = deferred.value_match(match, self.critic, helpers, self.settings).with_columns(
            split=pl.lit(self.manifest.split_of(match.fixture.match_id).value),
            competition=pl.lit("Notebook"),
            season=pl.lit("–"),
            date=pl.lit(None, pl.Date),
            unit=pl.lit(self.moment_unit),
            model_version=pl.lit(self.version),
        )
        return SCHEMAS["decisions"].conform("decisions", table.select(list(SCHEMAS["decisions"].columns)))

    def pass_surface(self, moment: Moment) -> dict[str, Array]:
        """`dv`, `success`, `xt` and `supported` for a pass to every cell, indexed [x, y]."""
        return deferred.what_if.pass_surface(self.critic, moment)

    def surfaces(self, moment: Moment) -> dict[str, Array]:
        """`pass_surface`, `pitch_control` and, after a whole run, the policy's surfaces."""
        control = {"pitch_control": rasters.rasterise(moment.scene())[0, rasters.CONTROL] / 255}
        passes = self.pass_surface(moment)
        return (self._policy_surfaces(moment, passes) if self.has_policy else {}) | passes | control

    def _policy_surfaces(self, moment: Moment, passes: dict[str, Array]) -> dict[str, Array]:
        """`selection`, `success`, `xg`, `reward` and `optimal`, indexed [x, y], and two chances of shooting.

        The chances of keeping the ball and of a shot are the critic's where it has them, as in every what-if. A real
        moment uses its team's policy and its possession's phase; a typed one, the league's and the ball's place.
        """
        real, in_transition = moment.decision, False
        if real and "possession_steps" in self.table_names:
            step = self.rows("possession_steps", ["phase"], match_id=real["match_id"], action_id=real["action_id"])
            in_transition = "transition" in step["phase"]
        shot = (
            deferred.what_if.shot_propensity(self.critic, moment)
            if "success" in passes and self.critic.reads_frames
            else None
        )
        return self._policy.surfaces(moment, in_transition, passes.get("success"), shot)
