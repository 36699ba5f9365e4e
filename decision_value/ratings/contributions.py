"""What each decision contributes to a profile's measures, and to whom."""

from typing import NamedTuple

import polars as pl

from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN
from decision_value.ratings import aggregation
from decision_value.ratings.skill import own_skill
from decision_value.ratings.standings import SEASON
from decision_value.valuing.verdicts import STAKES


class Measure(NamedTuple):
    """One column of `profiles`. Pages and the terminal show it times `scale`."""

    label: str
    unit: str
    scale: float = 1
    digits: int = 2

    @property
    def per_90(self) -> bool:
        return self.unit == _GOALS


_GOALS = "goals per 90"
MEASURES = {
    "impact": Measure("Impact", "goals per 90 over the average"),
    "rating": Measure("Choice", "points, 50 is the average", 100, 1),
    "value_added_per_90": Measure("Value added", _GOALS),
    "passing_per_90": Measure("Passing", _GOALS),
    "carrying_per_90": Measure("Carrying", _GOALS),
    "shooting_per_90": Measure("Shooting", _GOALS),
    "restarts_per_90": Measure("Restarts", _GOALS),
    "received_per_90": Measure("Receiving", _GOALS),
    "defending_per_90": Measure("Defending", _GOALS),
    "shot_stopping_per_90": Measure("Shot-stopping", _GOALS),
    "execution": Measure("Execution", "goals per 100 decisions", 100),
    "security": Measure("Ball security", "more balls kept per 100", 100, 1),
    "risk": Measure("Risk taken", "more balls put at risk per 100", 100, 1),
    "pressure_choice": Measure("Choice under pressure", "points, 50 is the average", 100, 1),
}
CHOICES = ("rating", "pressure_choice")
IMPACT_PARTS = {
    "impact_getting": "Getting the ball",
    "impact_using": "Using it",
    "impact_set_pieces": "Set pieces",
    "impact_defending": "Defending",
    "impact_rest": "The rest",
}
AVERAGE = 0.5  # the rating of an average player in his position
PRIOR_MOMENTS = 30  # a kind of moment that is this common gets half of its own mean
NEEDED = [
    *aggregation.NEEDED,
    *("provider_team_id", "provider_player_id", "spell", "move", "view", "under_pressure", "height", "body_part"),
    *("end_x", "aim_x", "aim_y", "completed", "kept", "keep_probability", "value_if_kept", "value_if_lost"),
    *("state_value", "value_added", "choice", "won_by_id", "value_won"),
]
SCALED_VALUE_ADDED = pl.col("value_added") / STAKES


def _beyond_usual(value: pl.Expr, peers: list[str], table: pl.DataFrame) -> pl.Series:
    """Less its mean among the peers in such a moment: the same view, part of the pitch, and pressure."""
    view = [*peers, "seen"]
    moment = [*view, "third", "central", "under_pressure"]
    rows = table.select(*moment, y=value)
    rows = rows.with_columns(pl.col("y") - pl.col("y").mean().over(view))
    y = pl.col("y")
    return rows.select(y - y.sum().over(moment) / (y.count().over(moment) + PRIOR_MOMENTS)).to_series()


def _with_penalties_won(decisions: pl.DataFrame) -> pl.DataFrame:
    """Add `won` to each player's first decision in a match: the worth of penalties that he won off the ball."""
    who = ["match_id", "player_id"]
    won = decisions.group_by("match_id", player_id="won_by_id").agg(won=pl.sum("value_won"))
    table = decisions.join(won.filter(pl.col("won") != 0), on=who, how="left", maintain_order="left")
    return table.with_columns(won=pl.when(pl.struct(who).is_first_distinct()).then("won"))


def _own(decisions: pl.DataFrame, by_position: bool) -> pl.DataFrame:
    """What the player on the ball is credited with."""
    table = _with_penalties_won(decisions).with_columns(
        seen=IS_SEEN, third=pl.col("zone").str.head(1), central=pl.col("zone").str.ends_with("centre")
    )
    peers = [*SEASON, "position"] if by_position else SEASON
    kind, added = pl.col("type"), pl.col("value_added")
    chosen = IS_OPEN_PLAY & pl.col("choice").is_not_null()
    to_keep = chosen & ~kind.is_in(["shot", "clearance"])
    table = table.with_columns(
        rating=_beyond_usual(pl.when(chosen).then("choice"), peers, table),
        risk=_beyond_usual(pl.when(to_keep).then(1 - pl.col("keep_probability")), peers, table),
        security=_beyond_usual(pl.when(to_keep).then(pl.col("kept") - pl.col("keep_probability")), peers, table),
        gain=_beyond_usual(pl.when(chosen).then(SCALED_VALUE_ADDED.tanh()), peers, table),
    )
    # A choice among seen options spreads more widely than one judged from events, so both get the season's spread.
    rating = pl.col("rating")
    like_for_like = (rating.std().over(SEASON) / rating.std().over(*SEASON, "seen")).fill_nan(1).fill_null(1)
    table = table.with_columns(rating=AVERAGE + (rating + own_skill(table)) * like_for_like.clip(0.3, 3))
    carried = pl.when(kind.is_in(["carry", "take_on"])).then(added)
    return table.with_columns(
        pressure_choice=pl.when("under_pressure").then("rating"),
        value_added_per_90=pl.sum_horizontal(added, "won"),
        passing_per_90=pl.when(IS_OPEN_PLAY, kind.is_in(["pass", "clearance"])).then(added),
        carrying_per_90=pl.coalesce(carried + pl.col("won"), carried, "won"),
        shooting_per_90=pl.when(IS_OPEN_PLAY, kind == "shot").then(added),
        restarts_per_90=pl.when(~IS_OPEN_PLAY).then(added),
    )


def passed_to_him() -> pl.Expr:
    """Over decisions in order: whether each follows a team-mate's pass that arrived."""
    same_spell = (pl.col("spell") == pl.col("spell").shift()) & (pl.col("match_id") == pl.col("match_id").shift())
    arrived = ((pl.col("type") == "pass") & pl.col("completed")).shift()
    return same_spell & arrived & IS_OPEN_PLAY & (pl.col("player_id") != pl.col("player_id").shift())


RECEIVED = pl.when(passed_to_him()).then(pl.col("value_added").shift())  # what the pass to him added


def contributions(decisions: pl.DataFrame, by_position: bool) -> pl.DataFrame:
    """Decisions in order, `with_values`, `gain` and each measure on the ball, which is null where one says nothing."""
    return aggregation.with_values(_own(decisions.select(NEEDED), by_position).with_columns(received_per_90=RECEIVED))
