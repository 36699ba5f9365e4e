"""Every setting, in one typed object. `dv.toml`, flags and Dagster's launchpad all fill this."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, Literal, Self, get_origin

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from decision_value.errors import SettingsError

SeasonKey = tuple[int, int]  # competition id, season id
Algorithm = Literal["iql", "cql", "td3_bc", "awac", "crr"]


class ModelSettings(BaseModel):
    """The settings that are part of a model version."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: Literal["default", "quick", "thesis", "thesis-fast"] = Field(
        "default", description="Starting point for the others."
    )
    train: str = Field("", description="Training seasons as C/S,C/S. Empty: all but each competition's latest 20%.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of the split and of all training.")
    reward: Literal["goals", "thesis"] = Field(
        "goals", description="What is valued: net xG, or the thesis's reward for safe play."
    )
    possession_value: Literal["auto", "obv", "xt", "vaep"] = Field(
        "auto",
        description="What a place is worth in the thesis's reward. auto: OBV if every training match has it, else xT.",
    )
    turnover_cost: float = Field(1.0, ge=0, description="What a lost ball costs in the thesis's reward.")
    aim: Literal["learned", "crude", "recorded"] = Field(
        "learned", description="How a failed pass's unknown aim is inferred; or recorded ends."
    )
    encoder: Literal["geometry", "cnn"] = Field("geometry", description="Geometry features, or the raster CNN.")
    use_frame: bool = Field(True, description="False hides every other player from the geometry encoder.")
    algorithm: Literal[Algorithm, "regression"] = Field(
        "iql", description="The learning algorithm, from d3rlpy; or plain regression on the counted returns."
    )
    gamma: float = Field(1.0, gt=0, le=1, description="Discount per decision, for the critic and the policy alike.")
    expectile: float = Field(0.5, gt=0, lt=1, description="IQL's expectile. 0.5 values typical follow-up play.")
    critic_learning_rate: float = Field(1e-3, gt=0, description="Adam's step for the critic.")
    actor_learning_rate: float = Field(3e-4, gt=0, description="Adam's step for the actor.")
    actor_interval: int = Field(10, ge=1, description="Critic updates per actor update in IQL, whose Q never reads it.")
    batch_size: int = Field(512, ge=2, le=65536, description="Transitions per update.")
    hidden: int = Field(64, ge=0, le=4096, description="Units per layer of the geometry encoder. 0: rough values only.")
    max_steps: int = Field(6000, ge=1, description="Most updates of the critic.")
    max_passes: int = Field(15, ge=1, description="Most passes over the data, though 1,500 updates are always allowed.")
    steps_per_epoch: int = Field(500, ge=1, description="Updates between validations and checkpoints.")
    patience: int = Field(4, ge=1, description="Epochs without a better validation error before training stops.")
    helper_steps: int = Field(2000, ge=1, description="Most updates of each small supervised network.")
    policy_width: int = Field(48, ge=8, le=512, description="Channels of the policy network. 184 suits a GPU.")
    policy_steps: int = Field(6000, ge=1, description="Most updates of the policy network.")
    policy_velocities: bool = Field(True, description="False hides estimated velocities from the policy network.")
    policy_reward: Literal["goals", "phases"] = Field("goals", description="What the optimal policy maximises.")
    policy_max_kl: float = Field(
        0.05, gt=0, le=2, description="How far it may depart from real play, as a mean KL divergence."
    )

    @field_validator("train")
    @classmethod
    def _tidy_train(cls, text: str) -> str:
        return _tidy_seasons(text)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.encoder == "cnn" and not self.use_frame:
            raise ValueError("use_frame = false needs the geometry encoder")
        if self.hidden == 0 and (self.encoder, self.reward) != ("geometry", "goals"):
            raise ValueError("hidden = 0 leaves rough values, which only the geometry encoder has, and only in goals")
        return self

    @property
    def unit(self) -> str:
        """Of one decision's value."""
        return "goals" if self.reward == "goals" else "thesis reward"

    @property
    def has_iql_losses(self) -> bool:
        return self.algorithm in ("iql", "regression")


class Settings(ModelSettings):
    """Model settings, and those that say what to read and where to compute."""

    source: list[str] = Field([], description="One or more of: a folder, wyscout-open, open-data, api.")
    seasons: str = Field("", description="Seasons to read, as C/S,C/S. Empty: all.")
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto takes CUDA where it works.")
    workers: int = Field(0, ge=0, description="Local worker processes. 0: one per core, eight at most.")
    scheduler: str = Field("", description="Address of a Dask scheduler. Empty: local workers.")
    challenger_margin: float = Field(
        0.0, ge=0, description="The share of the champion's error by which a challenger must be shown to beat it."
    )

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return ([given] if given else []) if isinstance(given, str) else given

    @field_validator("seasons")
    @classmethod
    def _tidy_read(cls, text: str) -> str:
        return _tidy_seasons(text)

    def for_model(self) -> ModelSettings:
        """The part that a model version keeps."""
        return ModelSettings(**self.model_dump(include=set(ModelSettings.model_fields)))


class Environment(BaseSettings):
    """The environment variables that the library reads. Each is `DV_` and a field's name, but for the credentials."""

    model_config = SettingsConfigDict(env_prefix="DV_", env_ignore_empty=True)

    home: str = "dv-home"
    source: str = ""
    scheduler: str = ""
    mlflow_uri: str = ""
    mlflow_url: str = ""
    report_url: str = ""
    dagster_home: str = ""
    open_data_url: str = ""
    api_url: str = ""
    wyscout_url: str = ""
    username: str = Field(default="", validation_alias="SB_USERNAME")
    password: SecretStr = Field(default=SecretStr(""), validation_alias="SB_PASSWORD")


STATSBOMB_SOURCES, WYSCOUT_OPEN = ("open-data", "api"), "wyscout-open"
REMOTE_SOURCES = (*STATSBOMB_SOURCES, WYSCOUT_OPEN)
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "quick": {
        "critic_learning_rate": 2e-3,
        "max_steps": 1000,
        "steps_per_epoch": 250,
        "helper_steps": 400,
        "policy_steps": 300,
        "policy_width": 16,
    },
    # Section 5.2.1: these learning rates, 781 epochs, and d3rlpy's defaults for the rest.
    "thesis": {
        "reward": "thesis",
        "aim": "recorded",
        "encoder": "cnn",
        "expectile": 0.7,
        "gamma": 0.99,
        "batch_size": 256,
        "critic_learning_rate": 3.4e-7,
        "actor_learning_rate": 9.8e-8,
        "max_steps": 10**7,
        "max_passes": 781,
        "steps_per_epoch": 1000,
        "patience": 20,
        "actor_interval": 1,
    },
}
# The same model and reward. Only the optimiser's settings differ, so that two cores can train it.
PRESETS["thesis-fast"] = PRESETS["thesis"] | {
    "batch_size": 64,
    "critic_learning_rate": 3e-4,
    "actor_learning_rate": 3e-4,
    "max_steps": 6000,
    "patience": 3,
    "actor_interval": 10,
}


def parse_seasons(text: str) -> list[SeasonKey]:
    """'55/43,43/106' as (competition_id, season_id) pairs."""
    pairs = [re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", part) for part in text.split(",") if part.strip()]
    if not all(pairs):
        raise ValueError(f"{text!r} is not a list of competition/season ids such as 55/43,43/106")
    return sorted({(int(pair[1]), int(pair[2])) for pair in pairs if pair})


def season_label(key: SeasonKey) -> str:
    return f"{key[0]}/{key[1]}"


def _tidy_seasons(text: str) -> str:
    return ",".join(map(season_label, parse_seasons(text)))


def build_settings(chosen: dict[str, Any], origin: str = "") -> Settings:
    """The chosen values over their preset."""
    try:
        return Settings(**{**PRESETS.get(str(chosen.get("preset")), {}), **chosen})
    except ValidationError as error:
        raise SettingsError(origin + "; ".join(_explain(problem) for problem in error.errors())) from None


def _explain(problem: Any) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1)
        return f"there is no setting {name!r}" + (f" (did you mean {close[0]!r}?)" if close else "")
    message = problem["msg"].removeprefix("Value error, ")
    return f"setting {name} = {problem['input']!r}: {message}" if name else message


def read_settings_file(path: Path) -> dict[str, Any]:
    """The settings chosen in a TOML file. A folder named as the source is relative to the file."""
    try:
        chosen = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path}: cannot be read as UTF-8 TOML: {error}") from None
    choices = [name for name, field in Settings.model_fields.items() if get_origin(field.annotation) is Literal]
    for name in (*choices, "device"):
        if isinstance(chosen.get(name), str):
            chosen[name] = chosen[name].lower()
    for name in ("train", "seasons"):
        if isinstance(chosen.get(name), list):
            chosen[name] = ",".join(map(str, chosen[name]))
    if sources := build_settings(chosen, f"{path}: ").source:
        chosen["source"] = absolute_sources(sources, path.parent)
    return chosen


def absolute_sources(sources: list[str], base: Path) -> list[str]:
    """Sources that mean the same from any working folder, each once."""
    absolute = (name if name in REMOTE_SOURCES else str((base / Path(name).expanduser()).resolve()) for name in sources)
    return list(dict.fromkeys(absolute))


def differences(old: ModelSettings, new: ModelSettings) -> list[str]:
    """One 'name: old → new' for each model setting that differs."""
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in ModelSettings.model_fields}
    return [f"{name}: {before!r} → {after!r}" for name, (before, after) in pairs.items() if before != after]
