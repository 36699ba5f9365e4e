"""How far the model holds, and the thesis's diagnostics of the data."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from decision_value import pitch
from decision_value.football.actions import TYPES
from decision_value.plots import style
from decision_value.plots.style import PER, new_figure, simulated, unit_of

_NAMES = [name.replace("_", "-") for name in TYPES]


def calibration(deciles: pl.DataFrame, unit: str = "") -> Figure:
    """One season's rows of `calibration`."""
    figure, (ax,) = new_figure("DV against what followed, by tenth of DV", 4.2, is_simulated=simulated(deciles))
    dv, mean, high = (deciles[name].to_numpy() * PER for name in ("dv", "realised_return", "realised_return_high"))
    ax.axline((0, 0), slope=1, color=style.GREY, linestyle="--", label="perfect")
    ax.errorbar(dv, mean, high - mean, fmt="o", color=style.BLUE, label="held out, with 95% interval")
    ax.set(xlabel=f"DV, {unit or unit_of(deciles)}", ylabel="realised return, same unit")
    ax.legend(frameon=False)
    return figure


def training_curves(curves: pl.DataFrame, title: str, labels: dict[str, str], is_simulated: bool = False) -> Figure:
    """The columns of `curves` that `labels` names, by step. The dot marks the weights that were kept."""
    figure, axes = new_figure(title, 3.0, 1, len(labels), is_simulated)
    best = curves.sort("validation_error").head(1)
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        ax.plot(curves["step"], curves[column], color=style.BLUE)
        ax.plot(best["step"], best[column], "o", color=style.INK)
        ax.set_title(label, fontsize=10.5)
        ax.set_xlabel("updates (dot: kept)")
        ax.locator_params(axis="x", nbins=4)
    return figure


def epo_distributions(possessions: pl.DataFrame) -> Figure:
    """The paper's Figure 7, from one season's rows of `possessions`: each team's mean possession in each match."""
    looks = {
        "actual": (style.INK, "-"),
        "importance_sampling": (style.ORANGE, "--"),
        "doubly_robust": (style.BLUE, "-."),
    }
    means = (
        possessions.group_by("match_id", "team_id", maintain_order=True)
        .agg(pl.col(list(looks)).mean() * PER)
        .select(list(looks))
    )
    figure, (ax,) = new_figure(
        "Possessions as played, and under the optimal policy", 4.0, is_simulated=simulated(possessions)
    )
    grid = np.linspace(means.to_numpy().min() - 0.5, means.to_numpy().max() + 0.5, 200)
    for name, (colour, dashes) in looks.items():
        label = name if name == "actual" else "optimal, " + name.replace("_", " ")
        ax.plot(grid, gaussian_kde(means[name].to_numpy())(grid), color=colour, linestyle=dashes, label=label)
    ax.set(xlabel="net goals per 100 possessions, for one team in one match", ylabel="density")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def action_counts(decisions: pl.DataFrame) -> Figure:
    """Figure 4.1."""
    figure, (ax,) = new_figure("Decisions by type", 2.6, is_simulated=simulated(decisions))
    bars = ax.barh(_NAMES, [len(decisions.filter(type=name)) for name in TYPES], color=style.BLUE)
    ax.bar_label(bars, fmt="{:,.0f}", padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.18)
    ax.set_xlabel("decisions")
    return figure


def destination_counts(decisions: pl.DataFrame) -> Figure:
    """Figures 5.1 and 5.2."""
    figure, axes = new_figure("Where each type of action ended", 6.9, 3, 2, simulated(decisions))
    for ax, name, label in zip(axes, TYPES, _NAMES, strict=False):
        cells = pitch.grid_index(decisions.filter(type=name).select("end_x", "end_y").to_numpy(), 21, 14)
        style.draw_pitch(ax, size=8)
        ax.imshow(
            np.bincount(cells, minlength=21 * 14).reshape(21, 14).T,
            origin="lower",
            extent=(0, pitch.LENGTH, 0, pitch.WIDTH),
            cmap=style.SEQUENTIAL,
            vmin=0,
        )
        ax.set_title(f"{label} ({len(cells):,})", fontsize=11)
    axes[-1].axis("off")
    axes[-1].text(0.5, 0.5, "Darker is more often,\nwithin each type.", ha="center", va="center", color=style.GREY)
    return figure


def _boxes(title: str, groups: dict[str, pl.Series], label: str, is_simulated: bool) -> Figure:
    figure, (ax,) = new_figure(title, 1.5 + 0.35 * len(groups), is_simulated=is_simulated)
    ax.boxplot(
        [values.drop_nulls().to_numpy() for values in groups.values()],
        orientation="horizontal",
        tick_labels=list(groups),
        showfliers=False,
        widths=0.6,
        medianprops={"color": style.BLUE, "linewidth": 2},
    )
    ax.invert_yaxis()
    ax.set_xlabel(f"{label}\nmedian and quartiles; outliers not shown")
    return figure


def reward_spread(decisions: pl.DataFrame) -> Figure:
    """Figure 5.4. Lost balls, which all cost the same, are left out."""
    kept = decisions.filter("kept")
    groups = {label: kept.filter(type=name)["reward_thesis"] for name, label in zip(TYPES[:3], _NAMES, strict=False)}
    return _boxes("The thesis's reward for a kept ball", groups, "reward (Equation 4.2)", simulated(decisions))


def pitch_control_by_outcome(decisions: pl.DataFrame) -> Figure:
    """Figure 5.8."""
    groups = {name: decisions.filter(outcome=name)["pitch_control"] for name in ("kept", "lost")}
    return _boxes("Pitch control where the ball ended", groups, "0 is the opponent's, 1 is ours", simulated(decisions))


def frame_coverage(matches: pl.DataFrame) -> Figure:
    figure, (ax,) = new_figure("How much of each match has 360 frames", 2.8, is_simulated=simulated(matches))
    ax.hist(matches["frame_coverage"].drop_nulls() * 100, bins=range(0, 102, 2), color=style.BLUE)
    ax.set(xlabel="open-play decisions with a usable frame, %", ylabel="matches")
    ax.locator_params(axis="y", integer=True)
    return figure
