"""What older formats stored, as today's readers take it. The files themselves never change."""

from pathlib import Path

import numpy as np
import polars as pl

from decision_value.football.scenes import CONTEXT
from decision_value.pitch import Array
from decision_value.providers.base import credit_of
from decision_value.store.manifests import Manifest
from decision_value.store.records import Record, records_in
from decision_value.store.schemas import SCHEMAS

_IS_MISTAKE = pl.col("verdict") == "mistake"
# What stands in for a column that format 2 lacks. There a mistake was a better option passed up, and cost its regret.
_DERIVED = {
    "decisions": {"gap_counts": (pl.col("regret") > 0).fill_null(False)},
    "moves": {
        "cost": pl.when(_IS_MISTAKE).then("regret"),
        "cause": pl.when(_IS_MISTAKE).then(pl.lit("choice")),
        "gap_counts": ((pl.col("regret") > 0) & pl.col("verdict").ne_missing("good")).fill_null(False),
        "aim_confidence": pl.lit(1.0),
    },
    "matches": {"credit": pl.col("provider").map_elements(credit_of, return_dtype=pl.String)},
}


def _without_ranks(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Ranks were by choice, and are now by impact."""
    withheld = pl.lit("these results have no impact, which `dv run` adds")
    return rows.drop("rank", "rank_low", "rank_high", strict=False).with_columns(rank_withheld=withheld)


def table_today(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    """A table with today's columns, which are null where nothing can stand in for them."""
    if name in ("profiles", "team_profiles") and "impact" not in rows.collect_schema():
        rows = _without_ranks(rows).rename(lambda column: column.replace("execution", "security"))
    if name == "teams" and "strength" not in rows.collect_schema():
        rows = _without_ranks(rows)
    stored, wanted = rows.collect_schema(), SCHEMAS[name].columns if name in SCHEMAS else {}
    lacking = {title: column.dtype for title, column in wanted.items() if title not in stored}
    blank = {title: pl.lit(False if kind == pl.Boolean else None, kind) for title, kind in lacking.items()}
    derived = {title: value for title, value in _DERIVED.get(name, {}).items() if title in lacking}
    return rows.with_columns(**blank).with_columns(**derived)


def scenes_today(stored: dict[str, Array]) -> dict[str, Array]:
    """Format 2's context ends before the duel, the score and the clock, which its models do not read."""
    context = stored["context"]
    defaults = np.array(list(CONTEXT.values())[context.shape[1] :], dtype=context.dtype)
    return stored | {"context": np.hstack([context, np.tile(defaults, (len(context), 1))])}


def loose_results(model: Path, manifest: Manifest) -> list[tuple[Path, Record]]:
    """Format 1 had no snapshots. Its results, each with its folder, are its weights and the tables that cover the same
    matches as its decisions."""
    tables = {} if manifest.code.revisions else {record.step: record for record in records_in(model / "tables")}
    if "decisions" not in tables:
        return []
    current = [record for record in tables.values() if record.matches == tables["decisions"].matches]
    return [(model / "tables", record) for record in current] + [(model, record) for record in records_in(model)]
