"""One season's players and teams in goals per 90: their weighted sums, then a ridge plus-minus on what is left.

    margin = home + Σ minutes / 90 × (sums + own + team / 11) over the home side − the same over the away side + noise

`own` and `team` have normal priors about zero. Both are wider while the sums rest on few matches.
"""

import numpy as np
import polars as pl
import scipy

from decision_value.football.minutes import UNKNOWN
from decision_value.pitch import Array
from decision_value.ratings.appearances import NINETIES
from decision_value.ratings.impact_weights import PARTS, SIDE, SUMS, Weights, by_match, rate_elsewhere, sums_table

# Variances, in goals squared.
NOISE = 0.9  # of a match's margin
HOME = 0.05  # of a season's home advantage about the model's; wide, since a tournament has next to none
UNSEEN_IN_PLAYER, UNSEEN_IN_TEAM = 0.002, 0.03  # of what no sum shows, however many matches there are
# Of the doubt about a team's sums, the part that its margins may settle. They mostly repeat what the sums showed.
LEFT_TO_MARGINS = 0.3


def _players(rows: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    """Each player's parts from his shrunk sums, and the `doubt` about their total."""
    known, played = weights.variances, NINETIES.sum()

    def of_position(variance: str) -> pl.Expr:
        by_position = {position: getattr(found, variance) for position, found in known.items()}
        return pl.col("position").replace_strict(by_position, default=by_position[UNKNOWN], return_dtype=pl.Float64)

    def part(names: list[str]) -> pl.Expr:
        return pl.sum_horizontal(weights.goals[n] * pl.sum(n) / (played + weights.prior_nineties[n]) for n in names)

    table = (
        rows.with_columns(held=pl.sum("minutes").over("player_id", "position"))
        .group_by("player_id")
        .agg(
            pl.col("position").get(pl.col("held").arg_max()),
            **{name: part(names) for name, names in PARTS.items()},
            nineties=played,
        )
    )
    true, noise = of_position("true"), of_position("noise")
    doubt = (true * noise / (pl.col("nineties") * true + noise)).fill_nan(0)
    return table.with_columns(doubt=doubt).sort("player_id")


class PlusMinus:
    """Fitted to a season's appearances. `others` names more pairs of `player_id` and `team_id` to be asked about."""

    def __init__(self, appearances: pl.DataFrame, weights: Weights, others: pl.DataFrame | None = None) -> None:
        rows = played = sums_table(appearances)
        if others is not None:
            unplayed = others.select("player_id", "team_id", position=pl.lit(UNKNOWN), minutes=0.0)
            rows = pl.concat([played, unplayed], how="diagonal").with_columns(pl.col(SUMS).fill_null(0))
        self.players, self.teams = _players(rows, weights), rows["team_id"].unique().sort()
        self.parts = np.pad(self.players.select(list(PARTS)).to_numpy(), ((0, len(self.teams) + 1), (0, 0)))
        self._prior = self._prior_variances(rows, weights)

        rates = (weights.goals[name] * rate_elsewhere(name, weights.prior_nineties[name]) for name in SUMS)
        matches = by_match(played, foretold=pl.sum_horizontal(rates)).sort("match_id")
        sides = played.join(matches, on="match_id", how="semi")
        design = self.line_ups(sides, ["match_id"], SIDE * NINETIES)[1]
        design[:, -1] = 1
        self._covariance = design * self._prior  # of each margin with each effect
        self._root = np.linalg.cholesky(self._covariance @ design.T + NOISE * np.eye(len(design)))
        left = (matches["margin"] - matches["foretold"]).to_numpy() - weights.home
        self.effects = self._covariance.T @ scipy.linalg.cho_solve((self._root, True), left)
        self.home = weights.home + self.effects[-1]

    def _prior_variances(self, rows: pl.DataFrame, weights: Weights) -> Array:
        """Of each player's effect, each team's and the home advantage. Team-mates' sums err alike."""
        doubts = rows.select("team_id", "player_id", weight=pl.col("minutes") + 1e-6).join(
            self.players.select("player_id", "doubt"), on="player_id", maintain_order="left"
        )
        typical = doubts.group_by("team_id").agg(pl.col("doubt").dot("weight") / pl.sum("weight")).sort("team_id")
        own = UNSEEN_IN_PLAYER + (1 - weights.shared) * self.players["doubt"].to_numpy()
        team = UNSEEN_IN_TEAM + LEFT_TO_MARGINS * weights.shared * 11**2 * typical["doubt"].to_numpy()
        return np.concatenate([own, team, [HOME]])

    def line_ups(self, rows: pl.DataFrame, by: list[str], weight: pl.Expr) -> tuple[pl.DataFrame, Array]:
        """The groups of `by`, in order, and (groups, effects): how much of each player and team a group holds."""
        groups, weights = rows.select(by).unique().sort(by), rows.with_columns(weight=weight)["weight"].to_numpy()
        group = rows.select(by).join(groups.with_row_index(), on=by, maintain_order="left")["index"].to_numpy()
        player = self.players["player_id"].search_sorted(rows["player_id"]).to_numpy()
        team = len(self.players) + self.teams.search_sorted(rows["team_id"]).to_numpy()
        held = np.zeros((len(groups), len(self._prior)))
        np.add.at(held, (group, player), weights)
        np.add.at(held, (group, team), weights / 11)
        return groups, held

    def mean(self, held: Array) -> Array:
        return held @ (self.parts.sum(axis=1) + self.effects)

    def variance(self, held: Array) -> Array:
        explained = scipy.linalg.solve_triangular(self._root, self._covariance @ held.T, lower=True)
        return np.maximum(held**2 @ self._prior - (explained**2).sum(axis=0), 0)
