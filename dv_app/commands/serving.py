"""Commands that serve pages, on loopback only: explore and serve."""

import logging
import pkgutil
import socket
from typing import Any

import click
from werkzeug.serving import make_server

from dv_app.commands.options import home_option, model_option, open_home, open_results
from dv_app.report_server import create_app

HOST = "127.0.0.1"
PORT = click.IntRange(1, 65535)
_host_option = click.option("--host", default=HOST, help="For use in a container, whose port is published on loopback.")


def refusal(port: int) -> str | None:
    """Why the port cannot be used, if it cannot."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        return error.strerror
    return None


def check_free(port: int, flag: str) -> None:
    if reason := refusal(port):
        raise click.UsageError(f"Port {port} cannot be used ({reason}). Choose another with {flag}.")


def threaded_server(host: str, port: int, app: Any) -> Any:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    return make_server(host, port, app, threaded=True)


@click.command()
@home_option
@model_option
@click.option("--port", default=8050, show_default=True, type=PORT)
@_host_option
def explore(home: str | None, model: str, port: int, host: str) -> None:
    """Step through possessions, and move players to see the values change."""
    check_free(port, "--port")
    results = open_results(home, model)

    # Matplotlib chooses its cache as it is imported, which must wait until the home is known.
    create_explorer = pkgutil.resolve_name("dv_app.explorer.server:create_app")
    server = threaded_server(host, port, create_explorer(results))
    click.echo(f"Explorer: http://{HOST}:{port}  (Ctrl-C stops it)")
    server.serve_forever()


@click.command()
@home_option
@click.option("--port", default=8000, show_default=True, type=PORT)
@_host_option
def serve(home: str | None, port: int, host: str) -> None:
    """Serve the report alone. `dv ui` does so too."""
    check_free(port, "--port")
    server = threaded_server(host, port, create_app(open_home(home)))
    click.echo(f"Report: http://{HOST}:{port}  (Ctrl-C stops it)")
    server.serve_forever()
