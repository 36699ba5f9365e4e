"""Pages, pictures and downloads, each written as it is made. Every name from the data stays text on its way in."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
from matplotlib.figure import Figure

from decision_value import files
from decision_value.names import fold
from decision_value.plots.style import svg
from decision_value.presenting import wording
from decision_value.presenting.glossary import GLOSSARY
from decision_value.presenting.spreadsheet import csv_text
from decision_value.presenting.wording import number, per_100, percent
from decision_value.ratings.contributions import IMPACT_PARTS, MEASURES
from decision_value.results import Results
from decision_value.store.table_schema import Row
from decision_value.valuing import explanations

STATIC = resources.files("decision_value.report") / "static"
EXPLORER = "http://127.0.0.1:8050/"  # where `dv explore` listens unless it is told otherwise


# Ids, never names, make file names.
def team_page(row: Row, kind: str = "team") -> str:
    return f"{kind}-{row['competition_id']}-{row['season_id']}-{row['team_id']}"


def player_page(row: Row) -> str:
    return f"player-{row['competition_id']}-{row['season_id']}-{row['player_id']}"


def match_page(row: Row) -> str:
    return f"match-{row['match_id']}"


def season_page(row: Row) -> str:
    return f"season-{row['competition_id']}-{row['season_id']}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("decision_value.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    f.__name__: f for f in (per_100, number, percent, fold, wording.ordinal, wording.plural, explanations.amount)
}
_TEMPLATES.globals |= {"MEASURES": MEASURES, "IMPACT_PARTS": IMPACT_PARTS, "GLOSSARY": GLOSSARY, "EXPLORER": EXPLORER}
_TEMPLATES.globals |= {f.__name__: f for f in (team_page, player_page, match_page, season_page)}
_TEMPLATES.globals |= {
    f.__name__: f
    for f in (wording.figure_words, wording.range_words, wording.rank_words, wording.is_sure, wording.measures_of)
}


def credit(matches: pl.DataFrame, simulated: bool) -> str:
    """For the data of these rows of `matches`."""
    named = matches.filter(status="ok")["credit"].str.split("; ").explode()
    names = "; ".join(sorted(set(named)))
    return f"Simulated data, in the format of {names}." if simulated else f"Data: {names}."


@dataclass
class Site:
    """`common` is what every page's frame needs, and `pages` names those that may be linked to."""

    folder: Path
    common: Row
    pages: set[str] = field(default_factory=set)
    checksums: dict[str, str] = field(default_factory=dict)  # of the files that it has written

    @classmethod
    def of(cls, results: Results, folder: Path, window: str = "", **shown: Any) -> "Site":
        """For pages of all matches, or of those whose columns have the values in `shown`."""
        valued = results.rows("matches", status="ok", **shown)
        caveats = [*results.lacks(valued), *results.caveats(valued["provider"].to_list())]
        if not results.reads_frames and valued["frame_coverage"].sum():
            caveats.append("This model has learned from no frames, so its values ignore the other players")
        common = {
            "version": results.version,
            "simulated": results.simulated,
            "small_training": results.manifest.small_training,
            "unit": results.unit,
            "goals": results.moment_unit,
            "window": window,
            "credit": credit(valued, results.simulated),
            "caveats": caveats,
        }
        return cls(folder, common)

    def _write(self, name: str, data: bytes) -> str:
        files.write_bytes(self.folder / name, data)
        self.checksums[name] = files.checksum(data)
        return name

    def scripts_and_styles(self) -> None:
        for path in sorted(STATIC.iterdir(), key=str):
            self._write(f"static/{path.name}", path.read_bytes())

    def picture(self, name: str, figure: Figure, description: str) -> dict[str, str]:
        return {"path": self._write(f"pictures/{name}.svg", svg(figure)), "description": description}

    def download(self, name: str, table: pl.DataFrame) -> str:
        return self._write(f"data/{name}.csv", csv_text(table).encode("utf-8-sig"))

    def html(self, template: str, **context: Any) -> str:
        """Safe to put into a page as it is."""
        return _TEMPLATES.get_template(f"{template}.html").render(self.common | context, pages=self.pages)

    def page(self, name: str, template: str, **context: Any) -> None:
        self._write(f"{name}.html", self.html(template, **context).encode())
