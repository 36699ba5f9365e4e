"""A season's teams and players."""

import textwrap

import numpy as np
import polars as pl
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from decision_value import pitch
from decision_value.plots import style
from decision_value.plots.style import PER, new_figure, plain
from decision_value.ratings.contributions import AVERAGE

_GRID = (15, 10)
_FEW = 15  # decisions in a cell below which it is left blank


def league_table(teams: pl.DataFrame, unit: str = "") -> Figure:
    """Strength, mean DV and points (Table 5.3, Figure 5.16), for one season's rows of `teams`."""
    leads = ["strength"] if "strength" in teams.columns else []
    teams, panels = teams.sort([*leads, "dv"], descending=True), len(leads) + 2
    height, is_simulated = 1.7 + 0.24 * len(teams), style.simulated(teams)
    figure, (*strength, values, points) = new_figure(
        "Teams beside their results", height, 1, panels, is_simulated, sharey=True, width_ratios=[2, 2, 1][-panels:]
    )
    names = [plain(name, 22) for name in teams["team_name"]]
    for ax in strength:
        style.intervals(ax, names, teams, "strength", 0, scale=1)
        ax.set_xlabel("strength, goals\na match")
    style.intervals(values, names, teams, "dv", teams["league_dv"][0])
    values.set_xlabel(textwrap.fill(f"DV, {unit or style.unit_of(teams)}", 18))
    points.barh(range(len(teams)), teams["points_per_match"].fill_null(0), color=style.GREY, height=0.6)
    points.set(xlabel="points\nper match", xlim=(0, 3), xticks=range(4))
    points.tick_params(left=False)
    figure.supxlabel("95% intervals. Dashed: the average.", fontsize=10, color=style.GREY)
    return figure


def player_ranking(players: pl.DataFrame, title: str, unit: str = "", top: int = 12) -> Figure:
    """The best among one position's rows of `profiles` or `players` (Table 5.5, Figure 5.18), in rank order."""
    enough = "enough_minutes" if "enough_minutes" in players.columns else "enough_decisions"
    name, centre, scale, label = "impact", 0.0, 1, "impact, goals per 90"
    if name not in players.columns:  # older results
        name, centre, scale, label = "rating", AVERAGE, PER, "choice rating"
    best = players.filter(enough).drop_nulls(name).sort(-pl.col(name), "player_id").head(top)
    height, is_simulated = 1.6 + 0.27 * len(best), style.simulated(players)
    figure, (ax, worth) = new_figure(title, height, 1, 2, is_simulated, sharey=True, width_ratios=[5, 2])
    labels = [f"{plain(who, 20)} ({plain(team, 13)})" for who, team in best.select("known_as", "team_name").rows()]
    style.intervals(ax, labels, best, name, centre, scale)
    ax.set_xlabel(f"{label}, 95% interval\ndashed: position's average", fontsize=9.5)
    worth.barh(range(len(best)), best["advantage"].fill_null(0) * PER, color=style.GREY, height=0.6)
    worth.set_xlabel(textwrap.fill(f"advantage, {unit or style.unit_of(players)}", 14), fontsize=9.5)
    worth.tick_params(left=False)
    worth.locator_params(axis="x", nbins=2)
    return figure


def form(strengths: pl.DataFrame) -> Figure:
    """One team's rows of `strengths`, as a line through its season, with each match's result."""
    title = f"{plain(strengths['team_name'][-1], 40)}: form"
    figure, (ax,) = new_figure(title, 3.4, is_simulated=style.simulated(strengths))
    match, margin = strengths["played_before"].to_numpy() + 1, strengths["margin"].to_numpy()
    strength = strengths["strength"].to_numpy()
    ax.fill_between(match, strengths["strength_low"], strengths["strength_high"], color=style.SKY, alpha=0.25, lw=0)
    ax.plot(match, strength, color=style.BLUE)
    for result, marker, colour in (("won", "^", style.BLUE), ("drew", "o", style.GREY), ("lost", "v", style.RED)):
        these = np.sign(margin) == {"won": 1, "drew": 0, "lost": -1}[result]
        ax.scatter(match[these], strength[these], marker=marker, color=colour, s=28, zorder=3, label=result)
    ax.axhline(0, color=style.INK, linewidth=0.8, linestyle="--")
    ax.set(xlabel="match", ylabel="strength before it, goals a match\nwith 95% interval")
    ax.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def player_scatter(
    players: pl.DataFrame, x: str, y: str, labels: tuple[str, str], title: str, named: int = 8
) -> Figure:
    """Two columns against each other (Figures 5.17 and 5.19), with `y`'s interval. The best on both are named."""
    figure, (ax,) = new_figure(title, 5.0, is_simulated=style.simulated(players))
    ax.vlines(players[x], players[f"{y}_low"], players[f"{y}_high"], color=style.SKY, alpha=0.3, linewidth=1)
    ax.scatter(players[x], players[y], s=16, color=style.GREY)
    best = players.sort(pl.col(x).rank() + pl.col(y).rank(), descending=True, maintain_order=True).head(named)
    handles = []
    for (across, up, name), marker in zip(best.select(x, y, "known_as").rows(), "os^vDP*X<>", strict=False):
        dot = ax.scatter(across, up, s=55, marker=marker, color=style.BLUE, edgecolors="white", lw=0.5, zorder=3)
        handles.append((dot, plain(name, 26)))
    ax.set(xlabel=labels[0], ylabel=labels[1])
    figure.legend(*zip(*handles, strict=True), loc="outside lower center", ncols=2, frameon=False)
    return figure


def destination_maps(decisions: pl.DataFrame, unit: str = "") -> Figure:
    """Where passes and carries are lost, beside what they are worth (Figure 5.15)."""
    moves = decisions.filter(pl.col("type").is_in(["pass", "carry"]))
    cell = pitch.grid_index(moves.select("aim_x", "aim_y").to_numpy(), *_GRID)
    counts = np.bincount(cell, minlength=np.prod(_GRID))
    figure, axes = new_figure("Passes and carries, by where they were aimed", 7.4, 2, 1, style.simulated(decisions))
    panels = ((moves["outcome"] == "lost", "lost, per 100"), (moves["dv"], f"DV, {unit or style.unit_of(decisions)}"))
    for ax, (values, label) in zip(axes, panels, strict=True):
        values_ = values.to_numpy() * float(PER)
        means = np.where(counts >= _FEW, np.bincount(cell, values_, len(counts)) / np.maximum(counts, 1), np.nan)
        reach = np.percentile(np.abs(np.nan_to_num(means - values_.mean())), 95) or 1.0
        colours = style.DIVERGING.reversed() if label.startswith("lost") else style.DIVERGING
        style.draw_pitch(ax)
        image = ax.imshow(
            means.reshape(_GRID).T,
            origin="lower",
            extent=(0, pitch.LENGTH, 0, pitch.WIDTH),
            cmap=colours.with_extremes(bad="#D9DEE3"),
            norm=CenteredNorm(values_.mean(), reach),
        )
        bar = figure.colorbar(image, ax=ax, shrink=0.75, label=label, extend="max")
        bar.ax.set_ylim(bottom=max(np.nanmin(np.append(means, values_.mean())), values_.mean() - reach))
    figure.supxlabel(f"White is the league mean; grey has under {_FEW} decisions.", fontsize=10, color=style.GREY)
    return figure
