"""Appearances without matches behind them, for seasons whose truth is planted."""

import datetime

import numpy as np
import polars as pl

from decision_value.ratings.impact_weights import SUMS, Variances, Weights
from decision_value.simulation.league import League
from decision_value.store.schemas import SCHEMAS

GOALS_PER_MOVE, USUAL_MOVES, SPREAD, NOISE, UNSEEN, HOME = 0.01, 50, 6.0, 12.0, 0.045, 0.3
WEIGHTS = Weights(
    dict.fromkeys(SUMS, 0.0) | {"moves": GOALS_PER_MOVE},
    dict.fromkeys(SUMS, (NOISE / SPREAD) ** 2),
    {"unknown": Variances((GOALS_PER_MOVE * SPREAD) ** 2, (GOALS_PER_MOVE * NOISE) ** 2)},
    shared=0.0,
    home=HOME,
    matches=0,
)
SQUAD = 15


def with_sums(rows):
    """With every other column of `appearances`."""
    blank = {pl.Float64: 0.0, pl.Int64: 0, pl.Boolean: True, pl.Date: None, pl.String: ""}
    columns = SCHEMAS["appearances"].columns
    return rows.with_columns(
        pl.lit(blank[column.dtype], column.dtype).alias(name) for name, column in columns.items() if name not in rows
    )


def planted_season(seed, teams=12, rounds=22, season=1):
    """Appearances, and each player's true impact: his share of the ball, and something that no sum shows."""
    random = np.random.default_rng(seed)
    moves = random.normal(0, SPREAD, teams * SQUAD)
    truth = GOALS_PER_MOVE * moves + random.normal(0, UNSEEN, teams * SQUAD)
    matches = []
    for index, pair in enumerate(League(teams=teams, rounds=rounds).fixtures()):
        elevens = np.array([team * SQUAD + random.permutation(SQUAD)[:11] for team in pair])
        lead = HOME + truth[elevens[0]].sum() - truth[elevens[1]].sum() + random.normal(0, 0.9**0.5)
        side = np.repeat([1, -1], 11)
        match = {
            "match_id": 1000 * season + index,
            "date": datetime.date(2000 + season, 1, 1) + datetime.timedelta(weeks=index // (teams // 2)),
            "team_id": np.repeat(pair, 11),
            "player_id": elevens.ravel(),
            "at_home": side > 0,
            "moves": USUAL_MOVES + moves[elevens.ravel()] + random.normal(0, NOISE, 22),
            "received": random.normal(0, 0.1, 22),
            "margin": side * round(lead),
            "xg_margin": side * lead,
        }
        matches.append(pl.DataFrame(match))
    rows = pl.concat(matches).with_columns(minutes=90.0, position=pl.lit("midfielder"), season_id=season)
    return with_sums(rows.cast({"match_id": pl.Int64, "season_id": pl.Int64})), truth - truth.mean()
