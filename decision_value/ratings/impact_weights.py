"""What a player's sums are worth in goals, learned from the margins of matches."""

from typing import Self

import msgspec
import numpy as np
import polars as pl
import scipy

from decision_value.football.minutes import UNKNOWN
from decision_value.ratings.appearances import NINETIES, beyond_position, with_defending
from decision_value.ratings.standings import SEASON

FILE = "impact.json"
ENOUGH_MATCHES = 300  # to learn from; the margins of fewer cannot tell the sums apart
PENALTY = 300.0  # of the ridge, in matches. The sums overlap, and without it one would take the weight of several
MOST_NINETIES = 500.0  # of `prior_nineties`, for a sum that does not repeat at all
PARTS = {
    "getting": ["moves", "ball_worth", "received"],
    "using": ["dv", "value_added", "finishing"],
    "set_pieces": ["restart_value_added", "restart_worth"],
    "defending": ["challenging", "danger_averted", "shot_stopping"],
}
SUMS = [name for names in PARTS.values() for name in names]
_WITHOUT_THE_CRITIC = ("moves", "finishing", "shot_stopping")
# xG says more of how the sides played than the score does, and the score alone knows of finishing and keeping.
MARGIN = 0.7 * pl.col("xg_margin") + 0.3 * pl.col("margin")
SIDE = pl.when("at_home").then(1.0).otherwise(-1.0)
WHO = [*SEASON, "player_id"]


class Variances(msgspec.Struct):
    """Of a rate per 90: between players' true rates, and around a player's own in 90 minutes."""

    true: float
    noise: float

    @property
    def prior_nineties(self) -> float:
        """How many matches it takes for his own rate to count as much as his position's."""
        return self.noise / max(self.true, self.noise / MOST_NINETIES) if self.noise > 0 else MOST_NINETIES


class Weights(msgspec.Struct):
    """A part of a model version."""

    goals: dict[str, float]  # per unit of each of `SUMS`
    prior_nineties: dict[str, float]  # for each of them
    variances: dict[str, Variances]  # of their weighted total, by position; under "unknown", over all
    shared: float  # the share of that total's true variance that team-mates have in common
    home: float  # goals a match
    matches: int
    values_in_goals: bool = True  # false for the thesis's reward

    @classmethod
    def load(cls, data: bytes) -> Self:
        return msgspec.json.decode(data, type=cls)

    @property
    def is_whole(self) -> bool:
        noises = [variance.noise for variance in self.variances.values()]
        numbers = [*self.prior_nineties.values(), *noises, *(variance.true for variance in self.variances.values())]
        named = set(self.goals) == set(self.prior_nineties) == set(SUMS) and UNKNOWN in self.variances
        return named and min(numbers) >= 0 and 0 <= self.shared <= 1

    def without_the_critic(self) -> Self:
        """For a model whose values are not in goals, and so cannot take these weights."""
        goals = {name: weight * (name in _WITHOUT_THE_CRITIC) for name, weight in self.goals.items()}
        return msgspec.structs.replace(self, goals=goals, values_in_goals=False)

    @property
    def total(self) -> pl.Expr:
        """Over `sums_table`: each appearance's weighted sums."""
        return pl.sum_horizontal(pl.col(name) * weight for name, weight in self.goals.items())


def sums_table(appearances: pl.DataFrame) -> pl.DataFrame:
    """Appearances with each of `SUMS` beyond the position's average. More is better in all."""
    return beyond_position(with_defending(appearances).with_columns(danger_averted=-pl.col("danger_faced")), SUMS)


def variances(rows: pl.DataFrame, value: pl.Expr) -> Variances:
    """By the method of moments, from each player's products of a sum in different matches."""
    players = rows.group_by(WHO, maintain_order=True).agg(
        total=value.sum(), squares=(value**2).sum(), n=NINETIES.sum(), n2=(NINETIES**2).sum()
    )
    total, squares, n, n2 = players.filter(pl.col("n") > 0).select("total", "squares", "n", "n2").to_numpy().T
    true = max(((total**2 - squares) / n).sum() / max(((n**2 - n2) / n).sum(), 1e-9), 0.0)
    return Variances(float(true), float(max(squares.sum() - true * n2.sum(), 0) / max(n.sum(), 1e-9)))


def rate_elsewhere(name: str, prior_nineties: float) -> pl.Expr:
    """A player's shrunk rate per 90 in the season's other matches, which know nothing of this one's margin."""
    others = NINETIES.sum().over(WHO) - NINETIES
    return (pl.col(name).sum().over(WHO) - pl.col(name)) / (others + prior_nineties)


def by_match(rows: pl.DataFrame, **rates: pl.Expr) -> pl.DataFrame:
    """For each match with both sides: its `MARGIN`, and the rates summed by minutes, as the home side's lead."""
    signed = rows.select(
        "match_id", "at_home", margin=SIDE * MARGIN, **{name: SIDE * NINETIES * rate for name, rate in rates.items()}
    )
    table = signed.group_by("match_id", maintain_order=True).agg(
        pl.n_unique("at_home"), pl.first("margin"), pl.col(list(rates)).sum()
    )
    return table.filter(at_home=2).drop("at_home")


def _shared(rows: pl.DataFrame, total: pl.Expr, true: float) -> float:
    """From team-mates' products in different matches, so that one day's form is not taken for it."""
    sides = rows.group_by(*SEASON, "team_id", "match_id", maintain_order=True).agg(
        total=total.sum() / 11, minutes=pl.sum("minutes") / 11
    )
    teams = variances(sides.rename({"team_id": "player_id"}), pl.col("total")).true
    return float(np.clip((11 * teams / max(true, 1e-12) - 1) / 10, 0, 0.9))


def learn_weights(appearances: pl.DataFrame, values_in_goals: bool = True) -> Weights:
    """Regress each match's margin on both sides' rates from other matches, with no weight below zero."""
    rows = sums_table(appearances)
    priors = {name: variances(rows, pl.col(name)).prior_nineties for name in SUMS}
    matches = by_match(rows, **{name: rate_elsewhere(name, priors[name]) for name in SUMS})
    leads, margins = matches.select(SUMS).to_numpy(), matches["margin"].to_numpy()
    home, scale = margins.mean(), np.maximum(leads.std(axis=0), 1e-9)
    design = np.vstack([leads / scale, np.sqrt(PENALTY) * np.eye(len(SUMS))])
    goals = scipy.optimize.nnls(design, np.append(margins - home, np.zeros(len(SUMS))))[0] / scale
    # The penalty settles how the sums share the credit. It must not shrink their total, which is in goals.
    foretold = leads @ goals
    goals *= foretold @ (margins - home) / max(foretold @ foretold, 1e-12)
    by_name = dict(zip(SUMS, goals.tolist(), strict=True))
    weights = Weights(by_name, priors, {}, 0.0, float(home), len(matches), values_in_goals)
    for (position,), peers in rows.group_by("position", maintain_order=True):
        weights.variances[str(position)] = variances(peers, weights.total)
    weights.variances[UNKNOWN] = variances(rows, weights.total)
    weights.shared = _shared(rows, weights.total, weights.variances[UNKNOWN].true)
    return weights
