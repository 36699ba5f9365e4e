"""Plain sentences, said only where the interval supports them."""

from typing import Any

import polars as pl
from scipy.stats import norm

from decision_value.analysis.intervals import Z
from decision_value.plots.style import PER

_MOST = 2  # sentences of one kind


def _clear(rows: pl.DataFrame, value: str) -> list[dict[str, Any]]:
    """The rows that differ from the league, surest first. Looking at nine zones gives chance nine tries, so the
    95% level is shared out among the rows (Bonferroni)."""
    certainty = (pl.col(f"{value}_vs_league") / (pl.col(f"{value}_high") - pl.col(value)) * Z).abs().fill_nan(0)
    bar = norm.ppf(1 - 0.025 / max(len(rows), 1))
    return rows.filter(certainty > bar).sort(certainty, descending=True).head(_MOST).rows(named=True)


def _size(row: dict[str, Any], value: str, unit: str) -> str:
    digits = 1 if value == "turnover" else 2
    return (
        f"{abs(row[f'{value}_vs_league']) * PER:.{digits}f}\u00a0±\u00a0"
        f"{(row[f'{value}_high'] - row[value]) * PER:.{digits}f} {unit}"
    )


def _place(row: dict[str, Any], whose: str = "their") -> str:
    if "phase" in row:
        return f"in {whose} {row['phase']} phase"
    third, side = row["zone"].split()
    return f"{'in the centre' if side == 'centre' else f'on the {side}'} of their {third} third"


def on_the_ball(team: pl.DataFrame, zones: pl.DataFrame, unit: str) -> list[str]:
    said = []
    for row in _clear(team, "dv"):
        said.append(
            f"Their decisions are worth {'more' if row['dv_vs_league'] > 0 else 'less'} than the league's, by "
            f"{_size(row, 'dv', unit)}. That largely reflects where they have the ball."
        )
    for row in _clear(team, "advantage") + _clear(zones, "advantage"):
        where = _place(row) if "zone" in row else "overall"
        said.append(
            f"They choose {'better' if row['advantage_vs_league'] > 0 else 'worse'} than the league {where}, "
            f"by {_size(row, 'advantage', unit)}."
        )
    for row in _clear(team, "execution"):
        said.append(
            f"They carry out their choices {'better' if row['execution_vs_league'] > 0 else 'worse'} than the "
            f"league, by {_size(row, 'execution', unit)}."
        )
    return said


def off_the_ball(conceded: list[pl.DataFrame], unit: str) -> list[str]:
    said = []
    for rows in conceded:
        for row in _clear(rows, "dv"):
            where = _place(row, "the opponent's")
            said.append(
                f"They concede {'more' if row['dv_vs_league'] > 0 else 'less'} value than the league {where}, "
                f"by {_size(row, 'dv', unit)}."
            )
    return said


def errors(zones: pl.DataFrame, phases: pl.DataFrame | None) -> list[str]:
    """Where the team itself loses the ball more than the league does."""
    rows = _clear(zones, "turnover") + (_clear(phases, "turnover") if phases is not None else [])
    return [
        f"They lose the ball {'more' if row['turnover_vs_league'] > 0 else 'less'} often than the league "
        f"{_place(row)}, by {_size(row, 'turnover', 'in 100 decisions')}."
        for row in rows
    ]
