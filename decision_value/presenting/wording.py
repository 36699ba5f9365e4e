"""Figures in words, the same on every page and in the terminal."""

import polars as pl

from decision_value.football.match import PERIOD_START
from decision_value.ratings.contributions import CHOICES, MEASURES, Measure
from decision_value.store.table_schema import Row

_DUE = pl.when(pl.col("period") <= 2).then(45).otherwise(15)  # minutes
_ADDED = (pl.col("seconds") // 60).cast(pl.Int64) - _DUE + 1
# The clock as a coach says it: "36:22", and in stoppage time "45+2".
MATCH_TIME = pl.when(_ADDED > 0).then(pl.format("{}+{}", PERIOD_START + _DUE, _ADDED)).otherwise("clock")


def match_time(row: Row) -> str:
    return str(pl.DataFrame({name: [row[name]] for name in ("period", "seconds", "clock")}).select(MATCH_TIME).item())


def number(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def per_100(value: float | None, signed: bool = True) -> str:
    return "–" if value is None else f"{value * 100:{'+' if signed else ''}z.2f}".replace("-", "−")


def percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.0%}"


def ordinal(place: int) -> str:
    return f"{place}{'th' if 11 <= place % 100 <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(place % 10, 'th')}"


def plural(position: str) -> str:
    return position.replace("attacking-", "attacking ") + "s"


def figure_words(value: float | None, name: str) -> str:
    return number(value and value * MEASURES[name].scale, MEASURES[name].digits)


def range_words(row: Row, name: str) -> str:
    low, high = (figure_words(row[f"{name}_{end}"], name) for end in ("low", "high"))
    return "" if row[name] is None else f"({low} to {high})"


def estimate_words(row: Row, name: str) -> str:
    """Such as "54.2 (52.0 to 56.4)"."""
    return f"{figure_words(row[name], name)} {range_words(row, name)}".strip()


def measures_of(row: Row) -> dict[str, Measure]:
    """Those that a profile has. Shot-stopping is a keeper's, and pressure needs a provider that records it."""
    return {name: measure for name, measure in MEASURES.items() if row[name] is not None}


def is_sure(row: Row, name: str) -> bool:
    """Whether a measure is shown to repeat, and says more than a style does."""
    return row[f"{name}_repeats"] and not (name in CHOICES and row.get("rating_is_style"))


def rank_words(row: Row) -> str:
    """Such as "3 (1–12)"."""
    if row["rank"] is None:
        return "–"
    return f"{row['rank']} ({row['rank_low']}–{row['rank_high']})" if row["rank_low"] else str(row["rank"])
