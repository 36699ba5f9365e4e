"""The SQLite database that MLflow keeps in a home."""

import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from decision_value.store.home import Home

_PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def artifacts_uri(home: Home) -> str:
    return (home.root / "mlflow" / "artifacts").as_uri()


def _create(home: Home, database: Path) -> None:
    """MLflow's migrations are no transaction, so a kill halfway would leave a database that never opens."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    database.parent.mkdir(exist_ok=True)
    draft = database.with_name(f"draft-{uuid.uuid4().hex}.db")
    SqlAlchemyStore(f"sqlite:///{draft}", artifacts_uri(home)).engine.dispose()
    draft.replace(database)


def _follow_move(home: Home, database: Path) -> None:
    """MLflow stores absolute paths, so a home that was moved or copied would write into the old one."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        (default,) = connection.execute("SELECT artifact_location FROM experiments WHERE experiment_id = 0").fetchone()
        old, new = default.removesuffix("/0"), artifacts_uri(home)
        for table, columns in _PATH_COLUMNS.items() if old != new else ():
            for column in columns:
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


def open_database(home: Home) -> str:
    """The tracking URI, with the database ready for use."""
    database = home.root / "mlflow" / "mlflow.db"
    with home.lock_file("mlflow"):
        if not database.exists():
            _create(home, database)
        _follow_move(home, database)
    return f"sqlite:///{database}"
