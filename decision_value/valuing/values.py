"""One match's decisions with their values, and its moves with their verdicts."""

import numpy as np
import polars as pl
from scipy.special import expit

from decision_value import pitch
from decision_value.critic.actions import Actions, Values
from decision_value.critic.judging import judge
from decision_value.critic.protocol import Critic
from decision_value.football.actions import IS_SEEN, TYPES, places
from decision_value.football.match import GOAL_DIFFERENCE, MINUTE, Fixture
from decision_value.football.moves import IS_TOUCH
from decision_value.football.scenes import Scenes
from decision_value.rules import RULES
from decision_value.settings import ModelSettings
from decision_value.valuing.explanations import EXPLAINED, UNITS, explain
from decision_value.valuing.sequels import with_sequels, with_value_added
from decision_value.valuing.verdicts import CHOICE_SLOPE, STAKES, with_verdicts

_PARTS = {"dv": "dv", "keep_probability": "keep", "value_if_kept": "if_kept", "value_if_lost": "if_lost"}
_JUDGED_AT_ONCE = 4096
_JUDGEMENT = {"action_id": pl.Int64, "best_type": pl.String} | dict.fromkeys(
    [*(f"best_{name}" for name in (*_PARTS, "x", "y")), "regret", "regret_low", "beaten"], pl.Float64
)


def _parts(values: Values, prefix: str = "") -> list[pl.Series]:
    return [
        pl.Series(prefix + name, getattr(values, part)[:, 0], nan_to_null=name != "dv") for name, part in _PARTS.items()
    ]


def _against_options(critic: Critic, table: pl.DataFrame, scenes: Scenes, values: Values) -> pl.DataFrame:
    """The best option of each move's real choice. Without a frame there are no team-mates, and so no options."""
    rows = np.flatnonzero(table.select(pl.col("judged") & IS_SEEN & critic.reads_frames).to_series())
    if not len(rows):  # asking the critic about nothing would take a third as long as valuing the match
        return pl.DataFrame(schema=_JUDGEMENT)
    parts = np.array_split(rows, len(rows) // _JUDGED_AT_ONCE + 1)
    return pl.concat(_judged(critic, table[part], scenes[part], values.rows(part)) for part in parts)


def _judged(critic: Critic, judged: pl.DataFrame, scenes: Scenes, values: Values) -> pl.DataFrame:
    judgement = judge(critic, scenes, Actions.played(judged), values)
    return judged.select(
        "action_id",
        *_parts(judgement.best_values, "best_"),
        best_type=pl.Series(np.array(TYPES)[judgement.best.types[:, 0]], dtype=pl.String),
        best_x=judgement.best.aims[:, 0, 0],
        best_y=judgement.best.aims[:, 0, 1],
        regret=judgement.regret,
        regret_low=judgement.regret_low,
        beaten=judgement.beaten,
    )


def _receiver(table: pl.DataFrame, scenes: Scenes, squads: pl.DataFrame, kind: str, prefix: str) -> pl.Expr:
    """The name of the team-mate that each pass is for, where tracking names him."""
    apart = pitch.length_of(scenes.mates - places(table, prefix)[:, None])
    apart = np.nan_to_num(apart, nan=np.inf)
    ids = pl.Series(scenes.mate_ids[np.arange(len(apart)), apart.argmin(axis=1)])
    names = ids.replace_strict(
        dict(squads.select("player_id", "known_as").rows()), default=None, return_dtype=pl.String
    )
    return pl.when(pl.col(kind) == "pass", pl.Series(apart.min(axis=1) <= RULES.receiving)).then(names)


def value_decisions(
    critic: Critic, settings: ModelSettings, table: pl.DataFrame, scenes: Scenes, squads: pl.DataFrame
) -> pl.DataFrame:
    """Add every value to one match's reward table, whose scenes these are."""
    values = critic.values(scenes, Actions.played(table))
    table = table.with_columns(
        *_parts(values), state_value=values.state_value, xt=critic.threat.at(places(table, "aim_"))
    )
    table = table.join(
        _against_options(critic, table, scenes, values), on="action_id", how="left", maintain_order="left"
    )
    table = table.with_columns(
        advantage=pl.when(IS_TOUCH).then(0.0).otherwise(pl.col("dv") - pl.col("state_value")),
        best_dv=pl.col("dv") + pl.col("regret"),
        aim_player=_receiver(table, scenes, squads, "type", "aim_"),
        best_player=_receiver(table, scenes, squads, "best_type", "best_"),
    )
    nearest = np.nan_to_num(pitch.length_of(scenes.opponents - scenes.ball[:, None]), nan=np.inf).min(axis=1)
    table = table.with_columns(
        under_pressure=pl.when(IS_SEEN).then(pl.Series(nearest <= RULES.pressure)).otherwise("under_pressure"),
    )
    scaled = pl.Series(expit(CHOICE_SLOPE * table.select(pl.col("advantage") / STAKES).to_series().to_numpy()))
    table = table.with_columns(choice=pl.when("judged").then(pl.coalesce("beaten", scaled)))
    table = with_verdicts(with_sequels(with_value_added(table, settings)))
    said = [explain(row, UNITS[settings.reward]) for row in table.select(EXPLAINED).iter_rows(named=True)]
    return table.with_columns(explanation=pl.Series(said, dtype=pl.String))


def with_fixture(decisions: pl.DataFrame, fixture: Fixture) -> pl.DataFrame:
    """Add what a reader needs to find each decision: its match, the sides, the score and the zone."""

    def by_side(home: int | str, away: int | str) -> pl.Expr:
        return pl.when(pl.col("team_id") == fixture.home_team_id).then(pl.lit(home)).otherwise(pl.lit(away))

    return decisions.with_columns(
        pl.col("x", "end_x").clip(0, pitch.LENGTH),
        pl.col("y", "end_y").clip(0, pitch.WIDTH),
        *fixture.id_columns,
        team_name=by_side(fixture.home_team, fixture.away_team),
        opponent=by_side(fixture.away_team, fixture.home_team),
        opponent_id=by_side(fixture.away_team_id, fixture.home_team_id).cast(pl.Int64),
        score=pl.format("{}-{}", "goals_for", "goals_against"),
        minute=MINUTE,
        goal_difference=GOAL_DIFFERENCE,
        zone=pitch.zone_of(places(decisions)),
    )


def move_table(decisions: pl.DataFrame) -> pl.DataFrame:
    """One row per move of a valued match: its judged action or, where it held no real choice, its last."""
    table = decisions.with_columns(
        actions=pl.len().over("move"),
        start_seconds=pl.col("seconds").first().over("move"),
        start_x=pl.col("x").first().over("move"),
        start_y=pl.col("y").first().over("move"),
        stakes=STAKES,
    )
    speaks_for_move = pl.col("judged") | (~pl.col("judged").any().over("move") & pl.col("move").is_last_distinct())
    return table.filter(speaks_for_move)
