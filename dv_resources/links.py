"""Where a browser finds a home's MLflow runs and its report."""

import json
from pathlib import Path
from urllib.parse import quote

from decision_value import files
from decision_value.settings import Environment
from decision_value.store.home import Home

MLFLOW_PORT, REPORT_PORT = 5000, 8000
_RUNS_NOT_TRACES = "workflowType=machine_learning"


def _addresses(home: Home) -> Path:
    return home.root / "cache" / "addresses.json"


def remember(home: Home, mlflow: str, report: str) -> None:
    """The addresses that `dv ui` serves now."""
    files.write_json(_addresses(home), {"mlflow": mlflow, "report": report})


def report_url(home: Home) -> str:
    served = files.read_json(_addresses(home), {}).get("report", f"http://127.0.0.1:{REPORT_PORT}")
    return Environment().report_url or served


def mlflow_url(home: Home, tracking_uri: str) -> str:
    served = files.read_json(_addresses(home), {}).get("mlflow", f"http://127.0.0.1:{MLFLOW_PORT}")
    if tracking_uri.startswith(("http://", "https://")):
        scheme, _, rest = tracking_uri.partition("://")
        served = f"{scheme}://{rest.rpartition('@')[2]}"  # a link must not carry a password
    return (Environment().mlflow_url or served).rstrip("/")


def runs_page(mlflow: str, experiment_id: str) -> str:
    return f"{mlflow}/#/experiments/{experiment_id}/runs?{_RUNS_NOT_TRACES}"


def run_page(mlflow: str, experiment_id: str, run_id: str) -> str:
    return f"{mlflow}/#/experiments/{experiment_id}/runs/{run_id}?{_RUNS_NOT_TRACES}"


def comparison_page(mlflow: str, experiment_id: str, run_ids: list[str]) -> str:
    runs, experiments = (quote(json.dumps(ids, separators=(",", ":"))) for ids in (run_ids, [experiment_id]))
    return f"{mlflow}/#/compare-runs?runs={runs}&experiments={experiments}&{_RUNS_NOT_TRACES}"
