"""What older formats stored, as today's readers take it. The files themselves never change."""

from typing import Any

import numpy as np
import polars as pl

from decision_value.football.scenes import CONTEXT
from decision_value.pitch import Array
from decision_value.providers.base import credit_of
from decision_value.store.schemas import SCHEMAS


def scene_arrays(stored: dict[str, Array]) -> dict[str, Array]:
    """Format 2's context ends before the duel, the score and the clock, which its models do not read."""
    context = stored["context"]
    defaults = np.array(list(CONTEXT.values())[context.shape[1] :], dtype=context.dtype)
    return stored | {"context": np.hstack([context, np.tile(defaults, (len(context), 1))])}


def decision(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 2's sentences name any option that was better."""
    return stored | {"gap_counts": stored.get("gap_counts", bool(stored["regret"]))}


def matches(stored: pl.DataFrame) -> pl.DataFrame:
    """Format 2 names only the provider of the events."""
    if "credit" in stored.columns:
        return stored
    return stored.with_columns(credit=pl.col("provider").map_elements(credit_of, return_dtype=pl.String))


def ratings(name: str, stored: pl.DataFrame) -> pl.DataFrame:
    """`profiles`, `team_profiles` or `teams` with today's columns. Format 2 has no impact, and so ranks nobody."""
    if {"impact", "strength"} & set(stored.columns):
        return stored
    if name != "teams":
        stored = stored.rename(lambda column: column.replace("execution", "security"))
    lacking = {
        title: pl.lit(False if column.dtype == pl.Boolean else None, column.dtype)
        for title, column in SCHEMAS[name].columns.items()
        if title not in stored.columns or title in ("rank", "rank_low", "rank_high")
    }
    return stored.with_columns(**lacking, rank_withheld=pl.lit("these results have no impact, which `dv run` adds"))


def moves(stored: pl.DataFrame) -> pl.DataFrame:
    """With what pages and lists need. In format 2 a mistake was a better option passed up, and cost its regret."""
    if "cost" in stored.columns:
        return stored
    is_mistake = pl.col("verdict") == "mistake"
    return stored.with_columns(
        cost=pl.when(is_mistake).then("regret"),
        cause=pl.when(is_mistake).then(pl.lit("choice")),
        gap_counts=((pl.col("regret") > 0) & pl.col("verdict").ne_missing("good")).fill_null(False),
        aim_confidence=1.0,
    )
