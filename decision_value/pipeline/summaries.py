"""Steps over all matches. Their tables go straight to disk, and are made again only for the seasons that changed."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from decision_value import files
from decision_value.pipeline.step import WRITTEN, Output, Step
from decision_value.pipeline.table_files import Pieces, TableFiles
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import SeasonKey, season_label
from decision_value.store.records import Record

Digests = dict[str, str]  # of each season's rows


def tables(**named: Pieces) -> Output:
    """A summary step's output. A long table may come in pieces, each of whole matches."""
    return Output({f"{name}.parquet": table for name, table in named.items()})


def _table_files(step: Step, work: Workspace) -> TableFiles:
    return TableFiles(work.artefact(step).folder, {"model_version": work.version, "unit": work.settings.unit})


def _build(step: Step, work: Workspace) -> Output:
    return step.build(replace(work, reader=step))


def _with_tables(output: Output, written: TableFiles) -> Output:
    output.files |= dict.fromkeys(written.rows, WRITTEN)
    output.metadata |= {"rows": next(iter(written.rows.values()))} if written.rows else {}
    return output


def build_whole(step: Step, work: Workspace) -> tuple[Output, Digests]:
    output = _build(step, work)
    with _table_files(step, work) as written:
        for name, content in output.files.items():
            if name.endswith(".parquet"):
                written.add(name, content)
    return _with_tables(output, written), written.digests


def build_by_season(
    step: Step, work: Workspace, keys: dict[SeasonKey, str], before: Record | None
) -> tuple[Output, Digests]:
    """Build the seasons whose `keys` are not those of the record `before`, and keep the others' rows.

    A file that is no table holds each season's JSON under its label.
    """
    due = [season for season, key in keys.items() if not before or before.season_keys.get(season_label(season)) != key]
    spread = map if step.in_pieces else work.map
    built = iter(spread(partial(_build, step), [work.in_season(season) for season in due]))
    by_label: dict[str, dict[str, Any]] = defaultdict(dict)
    kept: Digests = {}
    with _table_files(step, work) as written:
        for season in keys:
            label = season_label(season)
            if season in due or before is None:
                for name, content in next(built).files.items():
                    if name.endswith(".parquet"):
                        written.add(name, content)
                    else:
                        by_label[name][label] = content
                continue
            kept |= {label: before.seasons[label]} if label in before.seasons else {}
            for name in before.files:
                if name.endswith(".parquet"):
                    written.keep(name, season)
                elif content := files.read_json(written.folder / name).get(label):
                    by_label[name][label] = content
    output = Output(dict(by_label), {"rows": 0, "seasons_made": ", ".join(map(season_label, due))})
    return _with_tables(output, written), kept | written.digests
