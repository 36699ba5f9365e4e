"""One player's or team's profile."""

import textwrap
from typing import Any

import polars as pl
from matplotlib.figure import Figure
from mplsoccer import PyPizza

from decision_value.plots import style
from decision_value.presenting.wording import figure_words, is_sure, measures_of, plural
from decision_value.store.migrations.results import table_today

FADED = "#D9DEE3"


def profile(row: dict[str, Any]) -> Figure:
    """A row of `profiles` or `team_profiles` as a pizza chart. A slice's length is its percentile among the peers."""
    is_player = "position" in row
    row = table_today("profiles", pl.LazyFrame([row])).collect().row(0, named=True)
    title = f"{row['known_as' if is_player else 'team_name']}, {row['competition']} {row['season']}"
    figure, (ax,) = style.new_figure(title, 6.4, is_simulated=bool(row.get("simulated")), subplot_kw={"polar": True})
    measures = measures_of(row)
    labels = [f"{textwrap.fill(m.label, 14)}\n{figure_words(row[name], name)}" for name, m in measures.items()]
    blues = {name: style.SKY if measure.per_90 else style.BLUE for name, measure in measures.items()}
    colours = [blue if is_sure(row, name) else FADED for name, blue in blues.items()]
    PyPizza(
        labels,
        background_color="white",
        straight_line_color="white",
        last_circle_lw=0.8,
        other_circle_lw=0.5,
        inner_circle_size=8,
    ).make_pizza(
        [round(row[f"{name}_percentile"] or 0) for name in measures],
        ax=ax,
        slice_colors=colours,
        param_location=119,
        kwargs_slices={"edgecolor": "white"},
        kwargs_params={"fontsize": 9.5, "va": "center", "color": style.INK},
        kwargs_values={
            "fontsize": 9,
            "bbox": {"facecolor": "white", "edgecolor": style.GREY, "boxstyle": "round,pad=0.15"},
        },
    )
    peers = plural(row["position"]) if is_player else "teams"
    note = f"Percentiles among {peers}. Light blue: goals per 90.\nGrey: not shown to repeat, or mostly style."
    figure.supxlabel(
        note if row["enough_minutes"] else "Too few minutes for percentiles.", fontsize=10, color=style.GREY
    )
    return figure
