"""The copies that users read, HOME/tables/ and HOME/report/. Each is swapped whole, and users' own files stay."""

import datetime
import logging
import shutil
from pathlib import Path

from decision_value import files
from decision_value.store.checksums import has_checksum
from decision_value.store.home import Home
from decision_value.store.registry import read_alias, update_alias
from decision_value.store.snapshots import REPORT, Snapshot

FOLDERS = ("tables", "report")
_EARLIER = b'<p class="notice" id="earlier">'

log = logging.getLogger(__name__)


def _listing(home: Home, name: str) -> Path:
    """Names the files under an alias's folder that are ours. No other is ever replaced or removed."""
    return home.store / "published" / f"{name}.json"


def _ours(home: Home, name: str) -> set[str]:
    return set(files.read_either(_listing(home, name), list[str]) or ())


def _copies(snapshot: Snapshot) -> dict[str, str]:
    """The place of each copy under an alias's folder → its name in the snapshot."""
    tables = {f"tables/{table}.parquet": f"{table}.parquet" for table in snapshot.table_names}
    return tables | {name: name for name in snapshot.index.checksums if name.startswith(REPORT)}


def _beside(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.dv-{role}")


def _carry_users_files(old: Path, new: Path, ours: set[str]) -> None:
    """Give everything in `old` that is not ours the same place in `new`. `ours` are relative to the folders."""
    for path in sorted(old.rglob("*")):
        name = path.relative_to(old).as_posix()
        target = new / name
        if name in ours or target.exists() or target.is_symlink():
            continue
        if path.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(path.readlink())
        elif path.is_file():
            files.link(path, target)
        elif not any(path.iterdir()):
            target.mkdir(parents=True)


def _finish_swap(folder: Path, ours: set[str]) -> None:
    """Complete or undo a swap, also one that was killed. Files that the user saved during it are carried over."""
    old = _beside(folder, "old")
    shutil.rmtree(_beside(folder, "new"), ignore_errors=True)
    if old.exists() and not folder.exists():
        old.rename(folder)
    elif old.exists():
        _carry_users_files(old, folder, ours)
        shutil.rmtree(old)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def _step_aside(path: Path) -> None:
    """Rename a user's own file whose name a published one needs."""
    names = (path.with_name(f"{path.stem}.yours-{number}{path.suffix}") for number in range(1, 10_000))
    free = next(name for name in names if not name.exists())
    path.rename(free)
    log.warning("Your own %s is now %s, since a published file has that name.", path, free.name)


def _within(folder: str, names: set[str]) -> set[str]:
    return {name.removeprefix(f"{folder}/") for name in names if name.startswith(f"{folder}/")}


def _claim(home: Home, name: str, checksums: dict[str, str]) -> set[str]:
    """Record that these places are ours from now on, and return all that are."""
    ours = _ours(home, name)
    for place in set(checksums) - ours:
        path = home.published(name) / place
        if path.exists() and not has_checksum(path, checksums[place]):
            _step_aside(path)
    files.write_twice(_listing(home, name), sorted(ours | set(checksums)))
    return ours | set(checksums)


def _mark_as_earlier(pages: list[Path]) -> None:
    made = datetime.date.fromtimestamp(max((page.stat().st_mtime for page in pages), default=0))
    for page in pages:
        if _EARLIER not in (text := page.read_bytes()):
            notice = (
                f"This page is of {made}. Matches have been added or changed since; a whole run brings it up to date."
            )
            files.write_bytes(page, text.replace(b"<main>", b"<main>%s%s</p>" % (_EARLIER, notice.encode()), 1))


def publish(home: Home, name: str, snapshot: Snapshot, pinned: bool | None = None) -> None:
    """Point the alias at the snapshot's version, and make its folders show that snapshot.

    Where that has no report, the same model's earlier one stays, marked with its date.
    """
    root, copies = home.published(name), _copies(snapshot)
    folders = {folder: (root / folder).resolve() for folder in FOLDERS}
    for folder, path in folders.items():
        _finish_swap(path, _within(folder, _ours(home, name)))
    checksums = {place: snapshot.index.checksums[source] for place, source in copies.items()}
    ours = _claim(home, name, checksums)
    report_stays = not snapshot.has_report and read_alias(home, name).published == snapshot.manifest.version
    kept = {place for place in ours if report_stays and place.startswith(REPORT) and (root / place).exists()}
    if files.read_json(_listing(home, f"{name}.report")) != _identity(snapshot):  # else `dv report` made it from this
        _mark_as_earlier([root / place for place in kept if place.endswith(".html")])
    outdated = {place for place in ours - set(copies) - kept if (root / place).exists()}
    changed = outdated | {place for place in copies if not has_checksum(root / place, checksums[place])}

    staged = {folder: path for folder, path in folders.items() if _within(folder, changed)}
    for folder, path in staged.items():
        _beside(path, "new").mkdir(parents=True)
        for place in _within(folder, set(copies)):
            target = _beside(path, "new") / place
            if f"{folder}/{place}" in changed:
                files.copy(snapshot.sound_path(copies[f"{folder}/{place}"]), target)
            else:  # it keeps its time, so that whatever syncs the folder leaves it alone
                files.link(path / place, target)
        _carry_users_files(path, _beside(path, "new"), _within(folder, ours))
    _point(home, name, snapshot.manifest.version, pinned)
    for path in staged.values():
        if path.exists():
            path.rename(_beside(path, "old"))
    for folder, path in staged.items():
        _beside(path, "new").rename(path)
        _finish_swap(path, _within(folder, ours))
    files.write_twice(_listing(home, name), sorted({*copies, *kept}))
    _say_what_went(root, outdated)


def _point(home: Home, name: str, version: str, pinned: bool | None) -> None:
    alias = read_alias(home, name)
    history = alias.history if alias.published == version else (*alias.history, version)
    pinned = alias.pinned if pinned is None else pinned
    update_alias(home, name, target=version, published=version, history=history, pinned=pinned)


def _say_what_went(root: Path, outdated: set[str]) -> None:
    gone = sorted(name.removesuffix(".parquet") for name in _within("tables", outdated))
    if f"{REPORT}index.html" in outdated:
        gone.append("the report")
    if gone:
        log.warning(
            "These no longer agree with the new tables, and were taken out of %s: %s. A whole `dv run` makes them "
            "again; until then their last copies stay under store/models/.",
            root,
            ", ".join(gone),
        )


def _identity(snapshot: Snapshot) -> str:
    return files.fingerprint([snapshot.manifest.version, snapshot.index.checksums])


def shows_report(home: Home, name: str, snapshot: Snapshot) -> bool:
    """Whether the snapshot has a report, and every file of it is published as it was made."""
    pages = {page: checksum for page, checksum in snapshot.index.checksums.items() if page.startswith(REPORT)}
    return snapshot.has_report and all(has_checksum(home.published(name) / page, pages[page]) for page in pages)


def publish_report(home: Home, name: str, snapshot: Snapshot, folder: Path, checksums: dict[str, str]) -> None:
    """Copy in a whole report that was asked for by hand, from the files in `folder` that have these checksums."""
    _claim(home, name, {REPORT + page: checksum for page, checksum in checksums.items()})
    for page, checksum in checksums.items():
        if not has_checksum(target := home.published(name) / REPORT / page, checksum):
            files.copy(folder / page, target)
    files.write_json(_listing(home, f"{name}.report"), _identity(snapshot))
