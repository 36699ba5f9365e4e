"""Whether the ratings repeat, what they foretell, and whether their intervals cover."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import Row
from decision_value.estimation import bootstrap
from decision_value.estimation.halves import across_halves, per_match
from decision_value.estimation.heavy_tails import total_with_interval
from decision_value.estimation.intervals import Z
from decision_value.football.actions import IS_OPEN_PLAY, places
from decision_value.ratings.contributions import SCALED_VALUE_ADDED, contributions
from decision_value.ratings.standings import SEASON
from decision_value.results import Results

WHO = ["player_id", "position"]


def _halves(results: Results, decisions: pl.DataFrame, half: int) -> Iterator[Row]:
    threat = results.critic.threat
    moved = pl.Series(threat.at(places(decisions, "end_")) - threat.at(places(decisions)))
    rows = decisions.with_columns(
        allowed=contributions(decisions, by_position=True)["rating"],
        xt_added=pl.when("completed", pl.col("type").is_in(["pass", "carry"])).then(moved).otherwise(0),
        retention=(pl.col("outcome") == "kept").cast(pl.Float64),
        scaled=SCALED_VALUE_ADDED,
    ).filter(IS_OPEN_PLAY)
    names = ["choice", "allowed", "advantage", "retention", "xt_added"]
    played = per_match(rows, WHO, **{name: pl.col(name) for name in (*names, "scaled", "net_xg")})
    yield "Measure", "Players", "Repeats", "Foretells value added over (|V| + 0.01)", "Foretells net_xg"
    for name in names:
        found = [across_halves(played, WHO, [["position"]], name, other, half) for other in (name, "scaled", "net_xg")]
        figures = [bootstrap.summarise(draws) for draws, _ in found]
        label = "choice, allowing for the moment" if name == "allowed" else name
        yield label, found[0].units, *("–" if f[0] is None else "{:.2f} ({:.2f} to {:.2f})".format(*f) for f in figures)
    players = rows.group_by(WHO).agg(pl.mean("retention"), n=pl.len()).filter(pl.col("n") >= 2 * half)
    players = players.join(results.profiles.join(rows, on=SEASON, how="semi"), on=WHO)
    rating, retention = (pl.col(name) - pl.col(name).mean().over("position") for name in ("rating", "retention"))
    yield "Correlation of the rating with retention, within position", players.select(pl.corr(rating, retention)).item()


def _coverage(decisions: pl.DataFrame) -> Iterator[Row]:
    """Made-up players, each a random draw from one position's real decisions, whose true mean is therefore known."""
    random, players = np.random.default_rng(0), 2000
    for position in ("centre-back", "striker"):
        pool = decisions.filter(position=position)["value_added"].to_numpy()
        for count in (50, 300, 1500):
            drawn = random.choice(pool, (players, count))
            player, order = np.indices(drawn.shape).reshape(2, -1)
            rows = pl.DataFrame({"player": player, "match_id": order // 50, "y": drawn.ravel(), "peers": 0})
            truth = count * pool.mean()
            found = total_with_interval(rows, "y", ["player"], ["peers"])
            ours = found.select(pl.lit(truth).is_between("low", "high").mean()).item()
            plain = (np.abs(drawn.sum(axis=1) - truth) <= Z * drawn.std(axis=1, ddof=1) * count**0.5).mean()
            yield (
                f"Coverage of value added: {position}, {count} decisions",
                f"{ours:.1%}",
                f"plain interval {plain:.1%}",
            )


def rated(results: Results, half: int) -> Iterator[Row]:
    for season in results.decisions.filter(split="held_out").partition_by(SEASON):
        profiles = results.profiles.join(season, on=SEASON, how="semi")
        yield (
            f"{season['competition'][0]} {season['season'][0]}",
            f"{profiles['rank'].count()} of {len(profiles)} ranked",
        )
        yield from _halves(results, season, half)
        yield from _coverage(season)
