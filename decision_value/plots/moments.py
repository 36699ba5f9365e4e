"""Single moments, and a possession's run of them."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from decision_value import pitch
from decision_value.football.moment import Moment
from decision_value.pitch import Array
from decision_value.plots import style
from decision_value.plots.style import PER, UNIT, new_figure

# Each surface's label, and what its values are multiplied by to be read in those units.
SURFACES = {
    "dv": ("DV of a pass, {unit}", PER),
    "pitch_control": ("pitch control, % ours", 100),
    "selection": ("where passes go, % per m²", 100),
    "optimal": ("where passes should go, % per m²", 100),
    "success": ("chance that a pass ending here is complete, %", 100),
    "reward": ("phase reward if the ball is kept", 1),
    "xg": ("chance that a shot from here scores, %", 100),
    "xt": ("xT, goals per 100 possessions", 100),
}


def colouring(name: str, values: Array, supported: Array | None = None) -> tuple[Array, Normalize]:
    """A surface's (105, 68, 4) colours and their scale. DV is centred on the passes that the data supports."""
    norm: Normalize
    if name == "dv":
        trusted = values[supported] if supported is not None and supported.any() else values
        centre = float(np.median(trusted))
        norm = CenteredNorm(centre, float(np.percentile(np.abs(trusted - centre), 95)) or 1.0)
    elif name in ("pitch_control", "success"):
        norm = Normalize(0, 100)
    else:
        norm = PowerNorm(0.6, 0, float(values.max()) or 1.0)
    colours = (style.SEQUENTIAL if isinstance(norm, PowerNorm) else style.DIVERGING)(norm(values))
    if name == "dv" and supported is not None:
        colours[~supported, 3] = 0.3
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
    shown = [x for x in (moment.ball[0], real["aim_x"], real["best_x"]) if x is not None]
    half = max(33, np.ptp(shown) / 2 + 4)
    middle = np.clip((min(shown) + max(shown)) / 2, half - 3, pitch.LENGTH + 3 - half)
    ax.set_xlim(middle - half, middle + half)
    handles = ax.get_legend_handles_labels()[0]
    arrows = [("aim", f"chosen: {real['type']}", style.INK), ("best", f"better: {real['best_type']}", style.GREEN)]
    for prefix, label, colour in arrows[: 1 + bool(real["regret"])]:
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
    unit: str = UNIT,
) -> Figure:
    """A moment with valued `actions` as numbered arrows, over one of `surfaces` (Figures 5.20 to 5.24)."""
    rows = actions.head(8).rows(named=True) if actions is not None else []
    figure, (ax,) = new_figure(title, 5.1 + 0.21 * len(rows) + 0.7 * bool(surfaces), is_simulated=is_simulated)
    _players(ax, moment)
    if surfaces:
        label, scale = SURFACES[show]
        colours, norm = colouring(show, surfaces[show] * scale, surfaces.get("supported"))
        image = ax.imshow(
            colours.swapaxes(0, 1),
            origin="lower",
            extent=(0, pitch.LENGTH, 0, pitch.WIDTH),
            cmap=style.SEQUENTIAL if isinstance(norm, PowerNorm) else style.DIVERGING,
            norm=norm,
        )
        figure.colorbar(
            image,
            ax=ax,
            location="bottom",
            shrink=0.7,
            aspect=30,
            pad=0.01,
            label=label.format(unit=unit) + "\nfaded: no data to support a pass there" * (show == "dv"),
        )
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
            f"{number}  {row['type'].replace('_', '-')}: DV {row['dv'] * PER:+.2f}, xT {row['xt'] * PER:.2f}"
            + ", unsupported" * (not row["supported"])
        )
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=4, frameon=False, columnspacing=0.8, handletextpad=0.2
    )
    if lines:
        figure.supxlabel(
            "\n".join([f"DV in {unit}, xT in goals per 100:", *lines]), fontsize=10.5, multialignment="left"
        )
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
