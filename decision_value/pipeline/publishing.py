"""When and how a version's tables and report become the ones that users read."""

from decision_value.pipeline import values
from decision_value.pipeline.steps import Scope, Task, is_fresh
from decision_value.store import files
from decision_value.store.home import Home
from decision_value.store.records import Artefact, Record, records_in
from decision_value.store.versions import read_slot, write_slot

CORE_TABLES = (values.decisions, values.matches, values.teams, values.players, values.zones)
REPORT = "report/"  # the prefix of a summary step's files that belong to the report


def summaries(task: Task) -> list[tuple[Artefact, Record]]:
    """The version's tables that cover the same matches as its decisions, and its report, which names its own."""
    stored, decisions = list(records_in(task.folder(Scope.SUMMARY))), task.artefact(values.decisions).record()
    return [(a, r) for a, r in stored if r.step == "report" or (decisions and r.matches == decisions.matches)]


def publish(home: Home, slot_name: str) -> None:
    """Copy the target version's tables and report to where users read them, once its core tables are whole.

    Whatever another version left there goes, so that the folder never mixes two models for longer than the copy takes.
    """
    slot = read_slot(home, slot_name)
    task = Task(home, slot.target)
    if not all(is_fresh(step, task) for step in CORE_TABLES):
        return
    folder, wanted = task.folder(Scope.SUMMARY), {}
    for artefact, record in summaries(task):
        for name in record.files if artefact.intact(record) else ():
            if name.startswith(REPORT) or name.endswith(".parquet"):
                wanted[name if name.startswith(REPORT) else f"tables/{name}"] = folder / name
    root = home.tables(slot_name).parent
    # Only files that were published are ever removed; a user's own files in these folders stay.
    listing = home.store / "published" / f"{slot_name}.json"
    before = files.read_json(listing, [])
    files.write_json(listing, sorted({*before, *wanted}))
    for name, source in wanted.items():
        files.write_bytes(root / name, source.read_bytes())
    for name in set(before) - set(wanted):
        (root / name).unlink(missing_ok=True)
    files.write_json(listing, sorted(wanted))
    if slot.published != slot.target:
        slot.published, slot.history = slot.target, [*slot.history, slot.target]
        write_slot(home, slot_name, slot)
