"""Dagster resources: match source, store, compute device, worker pool and MLflow."""

import os

# Dagster and MLflow read these when they start, and the processes that they start inherit them.
os.environ.update(DAGSTER_DISABLE_TELEMETRY="1", MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
# A pooled connection would go on using a SQLite file that has been replaced.
os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
