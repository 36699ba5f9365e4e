"""The SQLite database that MLflow keeps in a home."""

import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from decision_value import deferred
from decision_value.store.home import Home
from dv_resources.sqlite import set_aside_if_damaged, url_safe

_PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def database_path(home: Home) -> Path:
    return home.root / "mlflow" / "mlflow.db"


def artifacts_uri(home: Home) -> str:
    return (home.root / "mlflow" / "artifacts").as_uri()


def _uri(home: Home, name: str) -> str:
    return f"sqlite:///{url_safe(home.root) / 'mlflow' / name}"


def _create(home: Home, database: Path) -> None:
    """MLflow's migrations are no transaction, so a kill halfway would leave a database that never opens."""
    database.parent.mkdir(exist_ok=True)
    draft = database.with_name(f"draft-{uuid.uuid4().hex}.db")
    deferred.SqlAlchemyStore(_uri(home, draft.name), artifacts_uri(home)).engine.dispose()
    draft.replace(database)


def _follow_move(home: Home, database: Path) -> None:
    """MLflow stores absolute paths, so a home that was moved or copied would write into the old one.

    This is SQL on its tables because its API sets an artefact location only on creation, and never changes one.
    """
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        (default,) = connection.execute("SELECT artifact_location FROM experiments WHERE experiment_id = 0").fetchone()
        old, new = default.removesuffix("/0"), artifacts_uri(home)
        if old == new:
            return
        for table, columns in _PATH_COLUMNS.items():
            for column in columns:
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


def open_database(home: Home) -> str:
    """The tracking URI, with the database ready for use."""
    database = database_path(home)
    with home.lock_file("mlflow"):
        set_aside_if_damaged(database, "experiments")
        if not database.exists():
            _create(home, database)
        _follow_move(home, database)
    return _uri(home, database.name)
