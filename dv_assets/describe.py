"""What a materialisation shows in the UI: counts, lineage and a preview."""

import re
from typing import Any

import dagster as dg
import polars as pl

from decision_value.pipeline.steps.matches import match_title
from decision_value.pipeline.workspace import Workspace
from decision_value.presenting.columns import meaning
from decision_value.store.home import PRODUCTION
from decision_value.store.records import Artefact, Record
from dv_resources.links import report_url
from dv_resources.tracking import MlflowTracker

PREVIEW_ROWS, PREVIEW_COLUMNS = 12, 14
_FIRST = (
    *("home_team", "away_team", "team_name", "known_as", "position", "zone", "type", "model", "metric", "estimator"),
    *("status", "decisions", "dv", "advantage", "regret", "value", "low", "high"),
)


def _cell(value: Any) -> str:
    """Names come from users' files, and must not be read as Markdown."""
    if value is None:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return re.sub(r"([^\w\s.]|_)", lambda mark: f"&#{ord(mark[1])};", " ".join(text.split()))


def preview(table: pl.DataFrame) -> dg.MarkdownMetadataValue:
    columns = list(dict.fromkeys([name for name in _FIRST if name in table.columns] + table.columns))[:PREVIEW_COLUMNS]
    rows = [
        columns,
        ["---"] * len(columns),
        *([_cell(value) for value in row] for row in table.select(columns).head(PREVIEW_ROWS).rows()),
    ]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(row)} |" for row in rows))


def of_record(record: Record) -> dict[str, Any]:
    """A step's model and matches, then its figures and lineage."""
    shown: dict[str, Any] = {"model_version": record.model_version, "matches": len(record.matches)}
    shown |= {"warning": record.warning}
    shown |= {"dagster/row_count" if name == "rows" else name: value for name, value in record.metadata.items()}
    shown |= {"code_version": record.code_version, "settings": record.settings}
    shown |= {"content_hashes": {str(match_id): digest for match_id, digest in record.matches.items()}}
    return {
        name: dg.MetadataValue.json(value) if isinstance(value, dict | list) else value
        for name, value in shown.items()
        if value not in ("", {})
    }


def of_artefact(artefact: Artefact, record: Record) -> dict[str, Any]:
    """The same with its path, and the first rows and columns of its first table."""
    metadata = of_record(record) | {"path": dg.MetadataValue.path(artefact.folder)}
    if name := next((name for name in record.files if name.endswith(".parquet")), None):
        with (artefact.folder / name).open("rb") as file:
            table = pl.read_parquet(file, n_rows=PREVIEW_ROWS)
        columns = [dg.TableColumn(column, str(kind), meaning(column)) for column, kind in table.schema.items()]
        # An asset's page shows a schema before all other metadata, and only its constraints above it.
        about = dg.TableConstraints([f"model {record.model_version}", f"{len(record.matches)} matches"])
        metadata |= {"preview": preview(table), "dagster/column_schema": dg.TableSchema(columns, about)}
    return metadata


def damage(match: Workspace) -> str:
    """Which match could not be read, and the file and the cause."""
    reading = match.reading()
    cause = (reading.reason or reading.warning) if reading else "it has not been read"
    return f"Match {match.match_id} ({match_title(match)}): {cause}"


def links(tracker: MlflowTracker, alias: str = PRODUCTION) -> dict[str, Any]:
    """To the model's run in MLflow, and to its report."""
    page = (tracker.home.published(alias) / "report/index.html").relative_to(tracker.home.root).as_posix()
    addresses = {"mlflow_run": tracker.url, "report": f"{report_url(tracker.home)}/{page}"}
    return {name: dg.MetadataValue.url(address) for name, address in addresses.items()}
