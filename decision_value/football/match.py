"""A match, in the one form that every provider returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import msgspec
import polars as pl

from decision_value.errors import BadFileError
from decision_value.football.scenes import Scenes
from decision_value.settings import SeasonKey

SHOOT_OUT = 5  # the period
PERIOD_STARTS = {1: 0, 2: 45, 3: 90, 4: 105}  # on the match clock, in minutes
PERIOD_START = pl.col("period").replace_strict(PERIOD_STARTS, default=120)
MINUTE = PERIOD_START + pl.col("seconds") / 60
GOAL_DIFFERENCE = pl.col("goals_for") - pl.col("goals_against")  # the acting team's lead
SQUAD_SCHEMA = {"team_id": pl.Int64, "player_id": pl.Int64, "shirt": pl.Int64, "known_as": pl.String, "born": pl.Date}


class Status(StrEnum):
    """What became of a listed match."""

    OK = "ok"
    SET_ASIDE = "set_aside"


class Season(msgspec.Struct, frozen=True):
    """One season of one competition."""

    competition_id: int
    season_id: int
    competition: str
    season: str
    simulated: bool = False

    @property
    def key(self) -> SeasonKey:
        return self.competition_id, self.season_id


class Fixture(msgspec.Struct, frozen=True):
    """Who played whom, and when. A score is None until it is known."""

    match_id: int
    competition_id: int
    season_id: int
    date: str
    home_team_id: int
    home_team: str
    away_team_id: int
    away_team: str
    home_score: int | None = None
    away_score: int | None = None

    @property
    def season_key(self) -> SeasonKey:
        return self.competition_id, self.season_id

    @property
    def title(self) -> str:
        """Such as "Japan v Spain, 2022-12-01"."""
        return f"{self.home_team} v {self.away_team}, {self.date}".removesuffix(", ")

    @property
    def id_columns(self) -> list[pl.Expr]:
        return [pl.lit(getattr(self, key), pl.Int64).alias(key) for key in ("match_id", "competition_id", "season_id")]


@dataclass(frozen=True)
class Match:
    """Everything that is known of one match. Places are metres, from the acting team's side."""

    fixture: Fixture
    provider: str
    actions: pl.DataFrame  # one row per action, with `football.actions.ACTION_SCHEMA`
    spadl: pl.DataFrame  # the same actions in SPADL, where the home team attacks x = 105
    event_fates: dict[str, int]  # what became of every one of the provider's events
    challenges: pl.DataFrame  # with `football.challenges.CHALLENGE_SCHEMA`
    line_ups: pl.DataFrame  # with `football.minutes.LINE_UP_SCHEMA`
    minutes_due: dict[int, float]  # by team: what its players on the pitch should add up to
    squads: pl.DataFrame  # one row per player, with `SQUAD_SCHEMA`
    scenes: Scenes  # of the decisions that were seen
    content_hash: str  # of what was parsed, so the way that a file was saved never changes it
    files: dict[str, Any] = field(default_factory=dict)  # what was read, by kind: each file's name and SHA-256
    unread: dict[str, BadFileError] = field(default_factory=dict)  # the kinds of file that it does without, and why
    untracked: list[str] = field(default_factory=list)  # each period whose tracking is not used, and why
    credits: list[str] = field(default_factory=list)  # whose data it is
    game_id: str = ""  # the provider's own id of the match, where its files give one
    notes: list[str] = field(default_factory=list)  # what its provider lacks


def with_match_state(events: pl.DataFrame, home_team_id: int) -> pl.DataFrame:
    """Add the clock, the score before each event, and the xG that its team goes on to create in the possession.

    `events` are in order, and their `goal_for` is the id of the team that the event scores for.
    """
    at_home = pl.col("team_id") == home_team_id

    def goals_before(scores: pl.Expr) -> pl.Expr:
        return scores.fill_null(False).cum_sum().shift(1, fill_value=0).cast(pl.Int64)

    home_goals = goals_before(pl.col("goal_for") == home_team_id)
    away_goals = goals_before(pl.col("goal_for") != home_team_id)
    elapsed = pl.col("seconds").cast(pl.Int64) + 60 * PERIOD_START
    minute = (elapsed // 60).cast(pl.String).str.zfill(2)
    second = (elapsed % 60).cast(pl.String).str.zfill(2)
    later_xg = pl.col("xg").fill_null(0).cum_sum(reverse=True).shift(-1, fill_value=0)
    return events.with_columns(
        clock=pl.format("{}:{}", minute, second),
        goals_for=pl.when(at_home).then(home_goals).otherwise(away_goals),
        goals_against=pl.when(at_home).then(away_goals).otherwise(home_goals),
        later_xg=pl.when(pl.col("possession").is_not_null()).then(later_xg.over("period", "possession", "team_id")),
    )


def counted_score(fixture: Fixture, events: pl.DataFrame) -> list[int]:
    """The home side's goals and the away side's, from the events' `goal_for`."""
    scorers = events["goal_for"].drop_nulls().to_list()
    return [scorers.count(fixture.home_team_id), scorers.count(fixture.away_team_id)]


def with_final_score(fixture: Fixture, events: pl.DataFrame) -> Fixture:
    """The fixture, with its `counted_score` where the listing gave none."""
    if fixture.home_score is not None and fixture.away_score is not None:
        return fixture
    home_score, away_score = counted_score(fixture, events)
    return msgspec.structs.replace(fixture, home_score=home_score, away_score=away_score)
