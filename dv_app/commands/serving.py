"""Commands that serve pages, on loopback only: ui and explore."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import click

from dv_app.commands.options import flags_from, home_option, model_option, open_home, open_results

HOST = "127.0.0.1"
_PORT = click.IntRange(1, 65535)


def _check_free(port: int, flag: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise click.UsageError(f"Port {port} cannot be used ({error.strerror}). Choose another with {flag}.") from None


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


@click.command()
@home_option
@click.option("--source", multiple=True, help="List this source first, so that its matches show as partitions.")
@click.option("--seasons", metavar="C/S,…", help="List only these seasons.")
@click.option("--port", default=3000, show_default=True, type=_PORT, help="Dagster's.")
@click.option("--mlflow-port", default=5000, show_default=True, type=_PORT)
def ui(home: str | None, port: int, mlflow_port: int, **given: Any) -> None:
    """Start the Dagster UI, its daemon and MLflow over the home."""
    from decision_value.store.catalogue import accept_catalogue, read_catalogue, refresh_catalogue, write_catalogue
    from dv_assets.catalogue import sync_partitions
    from dv_resources.instance import instance_folder, open_instance
    from dv_resources.mlflow_database import artifacts_uri, open_database
    from dv_resources.tracking import MlflowResource

    _check_free(port, "--port")
    _check_free(mlflow_port, "--mlflow-port")
    opened = open_home(home).upgraded()
    settings = opened.settings(flags_from((), **given))
    if given["source"] or (settings.source and not read_catalogue(opened).sources):
        catalogue = refresh_catalogue(opened, settings.source, settings.seasons)
        with opened.writing():
            write_catalogue(opened, catalogue)
            accept_catalogue(opened)
    with open_instance(opened) as instance:
        sync_partitions(instance, read_catalogue(opened))
    MlflowResource().follow(opened)
    environment = os.environ | {
        "DV_HOME": str(opened.root),
        "DAGSTER_HOME": str(instance_folder(opened)),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    dagster = ["dagster", "dev", "-m", "dv_assets.definitions", "-h", HOST, "-p", str(port), "--log-level", "warning"]
    mlflow = [
        "mlflow",
        "server",
        "--backend-store-uri",
        open_database(opened),
        "--default-artifact-root",
        artifacts_uri(opened),
        "--no-serve-artifacts",
    ]
    mlflow += ["--host", HOST, "--port", str(mlflow_port), "--workers", "1", "--uvicorn-opts", "--log-level warning"]
    click.echo(
        f"Dagster: http://{HOST}:{port}\nMLflow:  http://{HOST}:{mlflow_port}\nThey take a few seconds to "
        "start. Ctrl-C stops both."
    )
    _supervise([dagster, mlflow], environment)


@click.command()
@home_option
@model_option
@click.option("--port", default=8050, show_default=True, type=_PORT)
def explore(home: str | None, model: str, port: int) -> None:
    """Step through possessions, and move players to see the values change."""
    import logging

    _check_free(port, "--port")
    results = open_results(home, model)

    from werkzeug.serving import make_server

    from dv_app.explorer.server import create_app

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    server = make_server(HOST, port, create_app(results), threaded=True)
    click.echo(f"Explorer: http://{HOST}:{port}  (Ctrl-C stops it)")
    server.serve_forever()


COMMANDS = [ui, explore]
