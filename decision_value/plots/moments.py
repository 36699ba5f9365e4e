"""Single moments, and a possession's run of them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Colormap, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path

from decision_value import pitch
from decision_value.football.moment import Moment
from decision_value.pitch import Array
from decision_value.plots import style
from decision_value.plots.style import PER, new_figure
from decision_value.valuing.explanations import aim_is_unclear


class Surface(NamedTuple):
    """A surface's name, its legend, and what its values are multiplied by to be read in the legend's units."""

    name: str
    label: str
    scale: float
    grey: str = ""  # what a grey cell means
    ends: tuple[str, ...] = ()  # words for the ends of a scale whose figures would say little


_HOW_OFTEN = ("seldom", "often")
SURFACES = {
    "dv": Surface("DV of a pass", "DV of a pass to here, in {unit}", 1, "no team-mate could get that pass"),
    "pitch_control": Surface("pitch control", "who would get there first, % for the team on the ball", 100, "unknown"),
    "selection": Surface("where passes go", "how often players pass to here", 100, ends=_HOW_OFTEN),
    "optimal": Surface("where passes should go", "how often a pass should go here", 100, ends=_HOW_OFTEN),
    "success": Surface("pass success", "chance that a pass to here keeps the ball, %", 100, "off camera"),
    "reward": Surface("what suits the phase", "how well the ball here suits this phase of play, from 0 to 1", 1),
    "xg": Surface("xG", "chance that a shot from here scores, %", 100),
    "xt": Surface("xT", "xT: the worth of the ball here, in goals", 1),
}
UNKNOWN = (0.80, 0.82, 0.84, 1.0)  # a grey that is on no scale


def _colour_map(norm: Normalize) -> Colormap:
    return style.SEQUENTIAL if isinstance(norm, PowerNorm) else style.DIVERGING


def colouring(name: str, surfaces: dict[str, Array], moment: Moment) -> tuple[Array, Normalize]:
    """A surface's (105, 68, 4) colours and their scale. DV's is about zero, and fits the supported passes."""
    values, known = surfaces[name] * SURFACES[name].scale, np.ones((pitch.LENGTH, pitch.WIDTH), dtype=bool)
    norm: Normalize
    if name == "dv":
        known = surfaces.get("supported", known)
        trusted = values[known] if known.any() else values
        norm = CenteredNorm(0, float(np.percentile(np.abs(trusted), 99)) or 1.0)
    elif name in ("pitch_control", "success"):
        norm = Normalize(0, 100)
    else:
        norm = PowerNorm(0.6, 0, float(values.max()) or 1.0)
    if name == "pitch_control" and not moment.seen:
        known = ~known
    elif name in ("pitch_control", "success") and len(moment.visible_area) > 2:
        known = Path(moment.visible_area).contains_points(pitch.cell_centres().reshape(-1, 2)).reshape(known.shape)
    colours = _colour_map(norm)(norm(values))
    colours[~known] = UNKNOWN
    return colours, norm


def _players(ax: Axes, moment: Moment) -> None:
    style.draw_pitch(ax)
    if not moment.seen:
        ax.set_title("No frame: the other players were not seen", fontsize=10, color=style.GREY)
    elif len(moment.visible_area) > 2:
        ax.fill(
            *pitch.clip(np.array(moment.visible_area)).T,
            facecolor="none",
            edgecolor=style.GREY,
            linestyle=":",
            label="camera's view",
        )
    for players, marker, colour, label in (
        (moment.teammates, "o", style.BLUE, "team-mate"),
        (moment.all_opponents, "s", style.ORANGE, "opponent"),
    ):
        places = np.array([player[:2] for player in players]).reshape(-1, 2)
        ax.scatter(
            places[:, 0], places[:, 1], s=48, marker=marker, color=colour, edgecolors="white", zorder=4, label=label
        )
    if moment.keeper:
        ax.text(
            moment.keeper[0],
            moment.keeper[1],
            "K",
            fontsize=6.5,
            fontweight="bold",
            ha="center",
            va="center_baseline",
            zorder=5,
        )
    ax.scatter(*moment.ball, s=60, color=style.INK, edgecolors="white", zorder=6, label="on the ball")


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float], colour: str, dashed: bool = False) -> None:
    look = {
        "arrowstyle": "-|>",
        "color": colour,
        "linewidth": 2,
        "shrinkA": 0,
        "shrinkB": 0,
        "linestyle": (0, (3, 1.5)) if dashed else "-",
    }
    ax.annotate("", end, start, arrowprops=look, zorder=5)


def decision(moment: Moment, title: str = "") -> Figure:
    """A real moment with the chosen action and any better option, on the part of the pitch where it happened."""
    real = moment.decision
    figure, (ax,) = new_figure(title, 5.2, is_simulated=bool(real.get("simulated")), width=4.4)
    _players(ax, moment)
    chosen = "end" if aim_is_unclear(real) else "aim"
    shown = [x for x in (moment.ball[0], real[f"{chosen}_x"], real["best_x"]) if x is not None]
    half = max(33, np.ptp(shown) / 2 + 4)
    middle = np.clip((min(shown) + max(shown)) / 2, half - 3, pitch.LENGTH + 3 - half)
    ax.set_xlim(middle - half, middle + half)
    handles = ax.get_legend_handles_labels()[0]
    arrows = [(chosen, f"chosen: {real['type']}", style.INK)]
    if real["gap_counts"]:
        arrows.append(("best", f"better: {real['best_type']}", style.GREEN))
    for prefix, label, colour in arrows:
        _arrow(ax, moment.ball, (real[f"{prefix}_x"], real[f"{prefix}_y"]), colour, prefix == "best")
        handles.append(
            Line2D([], [], color=colour, linestyle="--" if prefix == "best" else "-", label=label.replace("_", "-"))
        )
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=9.5,
        columnspacing=0.8,
        handletextpad=0.4,
    )
    return figure


def what_if(
    moment: Moment,
    actions: pl.DataFrame | None = None,
    surfaces: dict[str, Array] | None = None,
    show: str = "dv",
    title: str = "",
    is_simulated: bool = False,
    unit: str = "",
    original: Moment | None = None,
) -> Figure:
    """A moment with valued `actions` as numbered arrows, over one of `surfaces` (Figures 5.20 to 5.24).

    The `original` of an edited moment is drawn as outlines.
    """
    unit = (unit or style.unit_of(actions)).removesuffix(" per 100 decisions")
    rows = actions.head(8).rows(named=True) if actions is not None else []
    is_simulated = is_simulated or bool(moment.decision.get("simulated"))
    figure, (ax,) = new_figure(title, 5.1 + 0.21 * len(rows) + (0.7 if surfaces else 0), is_simulated=is_simulated)
    _players(ax, moment)
    if original:
        were = np.array([player[:2] for player in (original.ball, *original.teammates, *original.all_opponents)])
        ax.scatter(were[:, 0], were[:, 1], s=48, facecolors="none", edgecolors=style.GREY, zorder=3, label="as it was")
    if surfaces:
        surface, (colours, norm) = SURFACES[show], colouring(show, surfaces, moment)
        image = ax.imshow(
            colours.swapaxes(0, 1),
            origin="lower",
            extent=(0, pitch.LENGTH, 0, pitch.WIDTH),
            cmap=_colour_map(norm),
            norm=norm,
        )
        bar = figure.colorbar(
            image,
            ax=ax,
            location="bottom",
            shrink=0.7,
            aspect=30,
            pad=0.01,
            extend="both" if show == "dv" else "neither",
            label=surface.label.format(unit=unit) + (f"\ngrey: {surface.grey}" if surface.grey else ""),
        )
        if surface.ends:
            bar.set_ticks([0, norm.vmax or 1], labels=surface.ends)
    lines = []
    for number, row in enumerate(rows, 1):
        _arrow(ax, moment.ball, (row["x"], row["y"]), style.INK, dashed=not row["supported"])
        beyond = np.array([row["x"], row["y"]]) + 2.8 * pitch.unit(np.array([row["x"], row["y"]]) - moment.ball)
        beyond = pitch.clip(beyond)
        ax.text(
            beyond[0],
            beyond[1],
            str(number),
            ha="center",
            va="center",
            fontsize=9,
            zorder=7,
            bbox={"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": style.INK},
        )
        lines.append(
            f"{number}  {row['type'].replace('_', '-')}: DV {row['dv']:+.3f}, xT {row['xt']:.3f}"
            + (f", {row['real_dv']:+.3f} as it was" if "real_dv" in row else "")
            + ("" if row["supported"] else ", unsupported")
        )
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 0.98),
        ncols=3 if original else 4,
        frameon=False,
        columnspacing=0.8,
        handletextpad=0.2,
    )
    if lines:
        figure.supxlabel("\n".join([f"DV in {unit}, xT in goals:", *lines]), fontsize=10.5, multialignment="left")
    return figure


def possession_curves(decisions: pl.DataFrame, steps: pl.DataFrame | None = None) -> Figure:
    """DV along one possession's rows of `decisions`, and EPO from `possession_steps` (the paper's Figures 1 and 8)."""
    figure, (ax,) = new_figure("Value along the possession", 3.6, is_simulated=style.simulated(decisions))
    rows = decisions.with_row_index("at")
    ax.plot(rows["at"], rows["dv"] * PER, "o-", color=style.INK, label="DV of the choice")
    if steps is not None:
        both = rows.join(steps, on=["match_id", "action_id"], maintain_order="left")
        ax.plot(both["at"], both["epo_goals"] * PER, "s-", color=style.ORANGE, label="EPO, actual")
        ax.plot(both["at"], both["epo_goals_optimal"] * PER, "^--", color=style.BLUE, label="EPO, optimal")
    ticks = rows.gather_every(len(rows) // 6 + 1)
    ax.set_xticks(ticks["at"], ticks["clock"])
    ax.set(xlabel="match clock", ylabel="goals per 100 such moments")
    ax.legend(frameon=False)
    return figure
