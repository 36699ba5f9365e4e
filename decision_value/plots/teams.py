"""One team against its league."""

import numpy as np
import polars as pl
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from decision_value import pitch
from decision_value.estimation.intervals import Z
from decision_value.plots import style
from decision_value.plots.style import PER, new_figure
from decision_value.policy.possessions import PHASES, PLAYS


def zones(
    rows: pl.DataFrame,
    value: str = "dv",
    title: str = "Against the league, by zone",
    unit: str = "",
    more_is_better: bool = True,
) -> Figure:
    """One team's nine rows of `zones` or `conceded`, against the league mean (Figure 5.26).

    A zone's colour is its difference in standard errors, so that a noisy zone does not shout.
    """
    figure, (ax,) = new_figure(title, 4.7, is_simulated=style.simulated(rows))
    style.draw_pitch(ax, "the team attacks")
    certainty = np.full(len(pitch.ZONES), np.nan)
    for zone, difference, margin in rows.select(
        "zone", f"{value}_vs_league", pl.col(f"{value}_high") - pl.col(value)
    ).rows():
        index = pitch.ZONES.index(zone)
        certainty[index] = Z * difference / margin if margin else 0
        x, y = (np.array(divmod(index, 3)) + 0.5) * pitch.SIZE / 3
        digits = 1 if value == "turnover" else 2
        box = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "boxstyle": "round"}
        ax.text(
            x,
            y,
            f"{difference * PER:+z.{digits}f}\n± {margin * PER:.{digits}f}",
            ha="center",
            va="center",
            fontsize=12,
            color=style.INK,
            bbox=box,
            fontweight="bold" if abs(difference) > margin else "normal",
        )
    colours = style.DIVERGING if more_is_better else style.DIVERGING.reversed()
    ax.imshow(
        certainty.reshape(3, 3).T,
        origin="lower",
        extent=(0, pitch.LENGTH, 0, pitch.WIDTH),
        cmap=colours,
        norm=CenteredNorm(0, 4),
    )
    figure.supxlabel(
        f"Difference from the league in {unit or style.unit_of(rows)}, ± 95%.\n"
        "Blue is better for the team, orange worse; deeper is surer.",
        fontsize=10,
        color=style.GREY,
    )
    return figure


def propensities(rows: pl.DataFrame, view: str = "lane") -> Figure:
    """One team's or league's rows of `propensities`, by 'lane' (Figure 10) or 'phase' (Figure 11)."""
    places, plays = (pitch.LANES[::-1] if view == "lane" else PHASES), PLAYS[view]
    figure, axes = new_figure(
        f"Actual and optimal play, by {view}",
        5.0 if view == "lane" else 3.2,
        2 if view == "lane" else 1,
        2 if view == "lane" else 3,
        style.simulated(rows),
        sharey=True,
    )
    for ax, play in zip(axes, plays, strict=True):
        shown = rows.filter(view=view, play=play)
        y = np.array([places.index(place) for place in shown["where"]])
        actual, count = shown["actual"].to_numpy(), shown["decisions"].to_numpy()
        margin = Z * np.sqrt(actual * (1 - actual) / count)
        ax.barh(
            y - 0.2,
            actual,
            0.38,
            color="#B8C2CC",
            xerr=[np.minimum(margin, actual), margin],
            error_kw={"linewidth": 0.8},
            label="actual, with 95% interval",
        )
        ax.barh(y + 0.2, shown["optimal"], 0.38, color=style.BLUE, label="optimal")
        ax.set_yticks(range(len(places)), places)
        ax.set(title=play, ylim=(len(places) - 0.5, -0.5), xlim=(0, max(ax.get_xlim()[1], 0.04)))
        ax.locator_params(axis="x", nbins=3, steps=[1, 2, 5, 10])
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=2,
        frameon=False,
        title="share of passes and shots",
    )
    return figure
