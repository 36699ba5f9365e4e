"""Serves a home's reports, for Dagster's pages to link to: a browser follows no link from a server to disk."""

from flask import Flask, Response, redirect, send_from_directory
from werkzeug.wrappers import Response as Redirect

from decision_value.store.home import Home


def create_app(home: Home) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]  # a foreign host name pointed at loopback is refused

    @app.get("/")
    def front() -> Redirect:
        return redirect("report/index.html")

    @app.get("/report/<path:name>")
    def production(name: str) -> Response:
        return send_from_directory(home.published() / "report", name, max_age=0)

    @app.get("/variants/<variant>/report/<path:name>")
    def of_variant(variant: str, name: str) -> Response:
        return send_from_directory(home.root / "variants", f"{variant}/report/{name}", max_age=0)

    @app.errorhandler(404)
    def absent(_: Exception) -> Response:
        return Response(
            "There is no such page. A run that goes as far as the report makes it.", 404, mimetype="text/plain"
        )

    return app
