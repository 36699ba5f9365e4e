"""One visual language: Okabe and Ito's colours, orange below the league and blue above it, play from left to right."""

import io
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from mplsoccer import Pitch
from PIL import Image

from decision_value import pitch

BLUE, SKY, ORANGE, RED, GREEN, INK, GREY = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#009E73", "#1F2933", "#616E7C"
DIVERGING = LinearSegmentedColormap.from_list("below_above", [RED, "#F6C99A", "#FAFAFA", "#A9D3EE", BLUE])
SEQUENTIAL = LinearSegmentedColormap.from_list("more", ["#FFFFFF", "#A9D3EE", BLUE, "#08304F"])
WIDTH = 6.0  # inches; at 11 points this stays readable on a phone
PER = 100  # values are shown per this many decisions
UNNAMED_UNIT = "the model's unit"
PITCH = Pitch(
    pitch_type="custom",
    pitch_length=pitch.LENGTH,
    pitch_width=pitch.WIDTH,
    line_color="#9AA5B1",
    linewidth=1,
    line_zorder=2,
    pad_bottom=8,
    pad_top=2,
    pad_left=3,
    pad_right=3,
)


class Picture(Figure):
    """A figure that needs no pyplot, and still shows in a notebook."""

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure, dpi: int = 130) -> bytes:
    canvas, before, buffer = FigureCanvasAgg(figure), figure.dpi, io.BytesIO()
    figure.set_dpi(dpi)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas.draw()  # savefig would draw it twice
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    figure.set_dpi(before)
    image.save(buffer, "png", dpi=(dpi, dpi))
    return buffer.getvalue()


def svg(figure: Figure) -> bytes:
    """The same bytes for the same figure. Text stays text, so the browser draws names in any script."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dv"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        FigureCanvasSVG(figure).print_svg(buffer, metadata={"Date": None})  # savefig would draw it twice
    return buffer.getvalue()


def plain(text: object, width: int = 0) -> str:
    """A name as Matplotlib must be given it to show it as typed, and not as mathematics."""
    text = str(text)
    return (text if not width or len(text) <= width else text[: width - 1] + "…").replace("$", r"\$")


def simulated(table: pl.DataFrame) -> bool:
    return "simulated" in table.columns and bool(table["simulated"].any())


def unit_of(table: pl.DataFrame | None) -> str:
    """Of the table's values, as a mean is shown. Where it has no `unit`, none is guessed."""
    named = table["unit"].first() if table is not None and "unit" in table.columns else None
    return f"{named or UNNAMED_UNIT!s} per {PER} decisions"


def new_figure(
    title: str,
    height: float,
    rows: int = 1,
    columns: int = 1,
    is_simulated: bool = False,
    width: float = WIDTH,
    **grid: Any,
) -> tuple[Figure, list[Axes]]:
    figure = Picture(figsize=(width, height), layout="constrained", facecolor="white")
    axes = list(figure.subplots(rows, columns, squeeze=False, **grid).flat)
    for ax in axes:
        for side in {"top", "right"} & set(ax.spines):
            ax.spines[side].set_visible(False)
        ax.tick_params(labelsize=10, color=GREY)
    if is_simulated:
        title += " (simulated data)"
    if heading := textwrap.fill(title, int(9.5 * width)).strip():
        figure.suptitle(plain(heading), fontsize=12, fontweight="bold", color=INK)
    return figure, axes


def draw_pitch(ax: Axes, direction: str = "direction of play", size: float = 10) -> None:
    PITCH.draw(ax=ax)
    ax.text(
        0.5,
        -4.5,
        f"{direction} →",
        transform=ax.get_yaxis_transform(),
        ha="center",
        va="center",
        fontsize=size,
        color=GREY,
    )


def intervals(ax: Axes, labels: list[str], table: pl.DataFrame, value: str, centre: float, scale: float = PER) -> None:
    """A dot and its 95% interval per row, top to bottom, coloured where the interval is clear of `centre`."""
    rows = table.select(pl.col(value, f"{value}_low", f"{value}_high") * scale).rows()
    for y, (mean, low, high) in enumerate(rows):
        colour = BLUE if low > centre * scale else RED if high < centre * scale else GREY
        ax.plot([low, high], [y, y], color=colour, linewidth=2, alpha=0.5)
        ax.plot(mean, y, "o", color=colour)
    ax.axvline(centre * scale, color=INK, linewidth=0.8, linestyle="--")
    ax.set_yticks(range(len(labels)), labels)
    ax.locator_params(axis="x", nbins=4)
    ax.set_ylim(len(labels) - 0.4, -0.6)
