"""The starter model on any source: its time, and its values beside what was counted."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import Row
from benchmarks.usage import dv, stages
from decision_value import load

RESAMPLES = 1000  # of whole matches


def _ratio(table: pl.DataFrame, over: pl.Expr, under: pl.Expr) -> str:
    sums = table.group_by("match_id", maintain_order=True).agg(over=over.sum(), under=under.sum())
    totals = sums.select("over", "under").to_numpy()
    drawn = totals[np.random.default_rng(0).integers(len(totals), size=(RESAMPLES, len(totals)))].sum(axis=1)
    low, high = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    return f"{sums['over'].sum() / sums['under'].sum():.2f} ({low:.2f} to {high:.2f})"


def against_counts(home: Path) -> Iterator[Row]:
    """For each competition's matches that the model did not learn from. r is over open play but shots."""
    columns = ["competition", "split", "match_id", "type", "restart", "outcome", "xg", "net_xg", "dv", "xt"]
    decisions = load(home).snapshot.table("decisions", columns).filter(split="held_out")
    yield "Competition", "Matches", "Level", "Slope", "r of `dv`", "r of xT", "xG over goals"
    for (competition,), table in decisions.group_by("competition", maintain_order=True):
        played = table.filter(pl.col("restart").is_null(), pl.col("type") != "shot")
        yield (
            str(competition),
            table["match_id"].n_unique(),
            _ratio(table, pl.col("dv"), pl.col("net_xg")),
            f"{np.polyfit(table['dv'], table['net_xg'], 1)[0]:.2f}",
            *(f"{played.select(pl.corr(name, 'net_xg')).item():.3f}" for name in ("dv", "xt")),
            _ratio(table.filter(type="shot"), pl.col("xg"), pl.col("outcome") == "goal"),
        )


def timed_and_scored(sources: tuple[Path, ...], seasons: str, home: Path) -> Iterator[Row]:
    dv("model", "import", "starter", "--home", home)
    named = [f"--source={source}" for source in sources]
    usage = dv("run", *named, "--seasons", seasons, "--until", "values", "--home", home)
    yield usage.row("From an empty home to the DV tables")
    yield from (part.row(f"… {name}") for name, part in stages(home, usage).items())
    yield from against_counts(home)
