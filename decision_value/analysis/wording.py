"""A profile's figures in words, the same on every page and in the terminal."""

from typing import Any

from decision_value.analysis.contributions import MEASURES

Row = dict[str, Any]


def figure_words(value: float | None, name: str) -> str:
    measure = MEASURES[name]
    if value is None:
        return "–"
    return f"{round(value * measure.scale, measure.digits) + 0:.{measure.digits}f}".replace("-", "−")


def range_words(row: Row, name: str) -> str:
    low, high = (figure_words(row[f"{name}_{end}"], name) for end in ("low", "high"))
    return "" if row[name] is None else f"({low} to {high})"


def estimate_words(row: Row, name: str) -> str:
    """Such as "54.2 (52.0 to 56.4)"."""
    return f"{figure_words(row[name], name)} {range_words(row, name)}".strip()


def rank_words(row: Row) -> str:
    """Such as "3 (1–12)"."""
    if row["rank"] is None:
        return "–"
    return f"{row['rank']} ({row['rank_low']}–{row['rank_high']})" if row["rank_low"] else str(row["rank"])
