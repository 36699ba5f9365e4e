"""`dv ui`."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import click
from filelock import Timeout

from decision_value.store.catalogue import accept_catalogue, read_catalogue, refresh_catalogue, write_catalogue
from decision_value.store.home import Home
from decision_value.store.migrations.homes import upgraded
from dv_app.commands.options import flags_from, home_option, open_home
from dv_app.commands.serving import HOST, PORT, check_free, refusal, threaded_server
from dv_app.report_server import create_app
from dv_assets.catalogue import sync_partitions
from dv_resources import links
from dv_resources.instance import instance_folder, open_instance
from dv_resources.links import REPORT_PORT
from dv_resources.mlflow_database import artifacts_uri, open_database
from dv_resources.tracking import MlflowResource


def _supervise(commands: list[list[str]], environment: dict[str, str]) -> None:
    """Run the servers until one stops or the user does, then stop them all, each by its process group."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    servers = [
        subprocess.Popen([sys.executable, "-m", *command], env=environment, start_new_session=True)
        for command in commands
    ]
    try:
        while all(server.poll() is None for server in servers):
            time.sleep(0.5)
        raise click.ClickException("A server stopped; its messages are above.")
    except KeyboardInterrupt:
        click.echo("Stopping.")
    finally:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            for server in servers:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, ending)
            for server in servers:
                with suppress(subprocess.TimeoutExpired):
                    server.wait(15)


def _serve_report(home: Home, port: int | None) -> str:
    """From a thread of this process, and by default on any free port if the usual one is taken. Returns its address."""
    if port:
        check_free(port, "--report-port")
    server = threaded_server(HOST, port or (0 if refusal(REPORT_PORT) else REPORT_PORT), create_app(home))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{HOST}:{server.server_port}"


def _mlflow_command(home: Home, port: int) -> list[str]:
    stores = ["--backend-store-uri", open_database(home), "--default-artifact-root", artifacts_uri(home)]
    serving = ["--host", HOST, "--port", str(port), "--workers", "1", "--uvicorn-opts", "--log-level warning"]
    return ["mlflow", "server", *stores, "--no-serve-artifacts", *serving]


def _prepare(home: Home, given: dict[str, Any]) -> None:
    """List any source that is given. Give Dagster the partitions and, unless a run will, MLflow the models."""
    settings = home.settings(flags_from((), **given))
    if given["source"] or (settings.source and not read_catalogue(home).sources):
        with home.writing():
            write_catalogue(home, refresh_catalogue(home, settings.source, settings.seasons))
            accept_catalogue(home)
    with open_instance(home) as instance:
        sync_partitions(instance, read_catalogue(home))
    with suppress(Timeout), home.lock_file("home").acquire(blocking=False):
        MlflowResource().follow(home)


@click.command()
@home_option
@click.option("--source", multiple=True, help="List this source first, so that its matches show as partitions.")
@click.option("--seasons", metavar="C/S,…", help="List only these seasons.")
@click.option("--port", default=3000, show_default=True, type=PORT, help="Dagster's.")
@click.option("--mlflow-port", default=5000, show_default=True, type=PORT)
@click.option("--report-port", type=PORT, help="Default: 8000 if it is free.")
def ui(home: str | None, port: int, mlflow_port: int, report_port: int | None, **given: Any) -> None:
    """Start the Dagster UI, its daemon, MLflow and the report over the home."""
    if sys.platform == "win32":
        raise click.ClickException("`dv ui` needs Linux or macOS. On Windows, use WSL or Docker Compose.")
    opened = upgraded(open_home(home))
    tracker = MlflowResource().tracker(opened, "")
    check_free(port, "--port")
    if not tracker.uri:
        check_free(mlflow_port, "--mlflow-port")
    _prepare(opened, given)
    links.remember(opened, f"http://{HOST}:{mlflow_port}", _serve_report(opened, report_port))
    environment = os.environ | {
        "DV_HOME": str(opened.root),
        "DAGSTER_HOME": str(instance_folder(opened)),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    dagster = ["dagster", "dev", "-m", "dv_assets.definitions", "-h", HOST, "-p", str(port), "--log-level", "warning"]
    click.echo(f"Dagster: http://{HOST}:{port}")
    click.echo(f"MLflow:  {links.runs_page(tracker.address, tracker.experiment_id)}")
    click.echo(f"Report:  {links.report_url(opened)}\nThey take a few seconds to start. Ctrl-C stops them.")
    _supervise([dagster] if tracker.uri else [dagster, _mlflow_command(opened, mlflow_port)], environment)
