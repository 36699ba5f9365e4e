"""A scout's tools on `profiles`: a shortlist, and players who play alike."""

import numpy as np
import polars as pl

from decision_value.errors import SettingsError
from decision_value.football.minutes import POSITION_GROUPS
from decision_value.names import fold
from decision_value.pitch import Array
from decision_value.ratings.contributions import MEASURES
from decision_value.ratings.roles import ROLE_NAMES
from decision_value.ratings.standings import SEASON
from decision_value.store.table_schema import Row

PEERS = [*SEASON, "position"]
# The others are sums or parts of these.
TRAITS = [
    name for name in MEASURES if name not in ("impact", "value_added_per_90", "pressure_choice", "shot_stopping_per_90")
]


def _squashed(words: str) -> str:
    return "".join(filter(str.isalpha, fold(words))).replace("center", "centre").removesuffix("s")


def position_named(text: str) -> str:
    groups = {_squashed(name): name for name in POSITION_GROUPS}
    if _squashed(text) not in groups:
        raise SettingsError(f"There is no position {text!r}. There are: {', '.join(POSITION_GROUPS)}.")
    return groups[_squashed(text)]


def role_named(text: str) -> str:
    """By its whole name, or by a part that no other has, such as "holding"."""
    found = [role for role in ROLE_NAMES if _squashed(text) in _squashed(role)]
    if len(found) != 1:
        raise SettingsError(f"{text!r} names {len(found) or 'no'} roles. There are: {', '.join(found or ROLE_NAMES)}.")
    return found[0]


def measure_named(text: str) -> str:
    """By its column, with or without "_per_90", or by its label."""
    for name, measure in MEASURES.items():
        if _squashed(text).removesuffix("per") in map(_squashed, (name.removesuffix("_per_90"), measure.label)):
            return name
    raise SettingsError(f"There is no measure {text!r}. There are: {', '.join(MEASURES)}.")


def in_order(profiles: pl.DataFrame, measure: str = "impact") -> pl.DataFrame:
    """Season by season, the best first, and those under the minutes threshold apart at the end. `rank` becomes the
    rank by this measure.

    Ranks stay within season and position. A measure that does not repeat there, or is mostly style, ranks nobody.
    """
    order = [*SEASON, ~pl.col("enough_minutes"), -pl.col(measure), -pl.col("rating"), "player_id"]
    table = profiles.sort(order, nulls_last=True)
    if measure == "impact":
        return table
    ranked = pl.col(f"{measure}_repeats") & pl.col(f"{measure}_percentile").is_not_null()
    unknown = pl.lit(None, pl.Int64)
    rank = pl.when(ranked).then(ranked.cum_sum().over(PEERS)).cast(pl.Int64)
    return table.with_columns(rank=rank, rank_low=unknown, rank_high=unknown)


def _ways(own: Array, other: Array, traits: list[str]) -> dict[str, str]:
    """Where two players stand out alike, and where they differ most, from their standard scores."""
    labels = [MEASURES[name].label.lower() for name in traits]
    shared = np.where(own * other > 0, np.minimum(np.abs(own), np.abs(other)), 0)
    alike = [f"{'high' if own[i] > 0 else 'low'} {labels[i]}" for i in np.argsort(-shared)[:3] if shared[i] > 0.5]
    widest = np.abs(other - own).argmax()
    differs = f"{'higher' if other[widest] > own[widest] else 'lower'} {labels[widest]}"
    return {"alike_in": ", ".join(alike) or "near the average throughout", "differs_in": differs}


def _standard_scores(table: pl.DataFrame, player: Row) -> tuple[list[str], Array, Array]:
    """The traits that repeat in a player's season, their reliabilities, and everyone's scores among his own peers."""
    traits = [name for name in TRAITS if player[f"{name}_repeats"]]
    if not traits:
        raise SettingsError(
            f"No measure is shown to repeat in {player['known_as']}'s season, so no likeness can be told."
        )
    counted = {name: pl.col(name).filter("enough_minutes") for name in traits}
    scores = table.select(((pl.col(name) - peers.mean()) / peers.std()).over(SEASON) for name, peers in counted.items())
    weights = np.array([player[f"{name}_reliability"] for name in traits])
    return traits, weights, np.nan_to_num(scores.to_numpy(), posinf=0, neginf=0).clip(-3, 3)


def _distances(scores: Array, own: Array, weights: Array) -> Array:
    return np.sqrt(np.average((scores - own) ** 2, axis=1, weights=weights))


def similar_to(profiles: pl.DataFrame, player: Row) -> pl.DataFrame:
    """The others of his position with enough minutes, nearest first, with `distance`, `alike_in` and `differs_in`."""
    table = profiles.filter(position=player["position"])
    traits, weights, scores = _standard_scores(table, player)
    own = scores[table.with_row_index().filter(**{key: player[key] for key in (*SEASON, "player_id")})["index"][0]]
    ways = pl.DataFrame([_ways(own, other, traits) for other in scores])
    table = table.hstack(ways).with_columns(distance=_distances(scores, own, weights))
    return table.filter("enough_minutes", pl.col("player_id") != player["player_id"]).sort("distance", "player_id")


def neighbours(peers: pl.DataFrame, count: int) -> list[list[Row]]:
    """For each of one season's ranked players in one position, the `count` most like him."""
    rows = peers.rows(named=True)
    if not any(rows[0][f"{name}_repeats"] for name in TRAITS):
        return [[] for _ in rows]
    traits, weights, scores = _standard_scores(peers, rows[0])
    nearest = (_distances(scores, own, weights).argsort(kind="stable") for own in scores)
    return [
        [rows[other] | _ways(scores[index], scores[other], traits) for other in order[order != index][:count]]
        for index, order in enumerate(nearest)
    ]
