"""Pages, pictures and downloads, gathered as files. Every name from the data stays text on its way in."""

from dataclasses import dataclass, field
from typing import Any

import jinja2
import polars as pl
from matplotlib.figure import Figure

from decision_value.analysis.contributions import MEASURES
from decision_value.analysis.spreadsheet import csv_text
from decision_value.analysis.wording import figure_words, range_words, rank_words
from decision_value.names import fold
from decision_value.plots.style import PER, png


def per_100(value: float | None, signed: bool = True) -> str:
    return "–" if value is None else f"{round(value * PER, 2) + 0:{'+' if signed else ''}.2f}".replace("-", "−")


def number(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{round(value, digits) + 0:,.{digits}f}".replace("-", "−")


def percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.0%}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("decision_value.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"per_100": per_100, "number": number, "percent": percent, "fold": fold}
_TEMPLATES.globals |= {
    "MEASURES": MEASURES,
    "figure_words": figure_words,
    "range_words": range_words,
    "rank_words": rank_words,
}


@dataclass
class Site:
    """`common` is what every page's frame needs."""

    common: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)

    def picture(self, name: str, figure: Figure, description: str) -> dict[str, str]:
        self.files[f"pictures/{name}.png"] = png(figure, palette=True)
        return {"path": f"pictures/{name}.png", "description": description}

    def download(self, name: str, table: pl.DataFrame) -> str:
        self.files[f"data/{name}.csv"] = csv_text(table).encode("utf-8-sig")
        return f"data/{name}.csv"

    def page(self, name: str, template: str, **context: Any) -> None:
        self.files[f"{name}.html"] = _TEMPLATES.get_template(f"{template}.html").render(self.common | context).encode()
