"""What Dagster's and MLflow's SQLite files need from us: an address that survives, and a check for damage."""

import atexit
import logging
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path

log = logging.getLogger("decision_value.databases")


@cache
def url_safe(folder: Path) -> Path:
    """The folder, under a name that means the same inside a URL.

    Both libraries paste a path into `sqlite:///…` and also use it unquoted, so no quoting suits them. A folder with
    ? or % in its path is reached through a private link that lasts as long as this process.
    """
    if not {"?", "%"} & set(str(folder)):
        return folder
    private = tempfile.mkdtemp(prefix="dv-")
    atexit.register(shutil.rmtree, private, ignore_errors=True)
    link = Path(private) / "home"
    link.symlink_to(folder, target_is_directory=True)
    return link


def _is_sound(database: Path, table: str) -> bool:
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master")]
            return table in tables and connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return False
        raise


def set_aside_if_damaged(database: Path, table: str) -> None:
    """Rename a database that is corrupt or lacks `table`, so that a new one can be made in its place."""
    if not database.exists() or _is_sound(database, table):
        return
    kept = database.with_name(f"{database.name}.damaged-{time.time_ns()}")
    for ending in ("", "-wal", "-shm", "-journal"):
        if (part := Path(f"{database}{ending}")).exists():
            part.rename(f"{kept}{ending}")
    log.warning("%s was damaged. It is kept as %s, and a new one is built from the store.", database, kept.name)
