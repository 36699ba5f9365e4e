"""docker-compose.yml's own commands, run as processes on loopback against a real Postgres."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from decision_value import load
from tests.kit import (
    BIN,
    LAST,
    ROOT,
    copy_match,
    edit,
    forget_later_parts,
    free_port,
    listed,
    listening,
    program,
    running,
    stamps,
    wait_for,
)

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
PASSWORD = "only-for-this-test"


def test_services_are_healthchecked_unprivileged_and_private():
    for name, service in COMPOSE.items():
        assert service["healthcheck"]["test"], name
        assert service["user"] in ("1000:1000", "postgres"), name
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", [])), name
    built = [service["image"] for service in COMPOSE.values() if "build" in service]
    assert sorted(built) == sorted({service["image"] for service in COMPOSE.values()} - {COMPOSE["postgres"]["image"]})
    assert "--memory-limit" in COMPOSE["dask-worker"]["command"]
    assert COMPOSE["postgres"]["environment"]["POSTGRES_PASSWORD"].startswith("${POSTGRES_PASSWORD:?")


@pytest.fixture
def postgres():
    initdb, port = Path(program("initdb", "usr/lib/postgresql/*/bin/initdb")), free_port()
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # Postgres refuses to run as root
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "postgres")
        subprocess.run(
            [initdb, "-D", "data", "-U", "dv", "-A", "scram-sha-256", "--pwfile", "password", "-N"],
            check=True,
            cwd=folder,
            **user,
        )
        with running(
            [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder, "-F"],
            cwd=folder,
            **user,
        ) as server:
            psql = [initdb.with_name("psql"), f"postgresql://dv:{PASSWORD}@127.0.0.1:{port}/postgres"]
            wait_for(lambda: subprocess.run([*psql, "-c", "CREATE DATABASE dagster"]).returncode == 0, "Postgres")
            subprocess.run([*psql, "-f", ROOT / "deploy/databases.sql"], check=True)
            yield port
            server.send_signal(3)  # an immediate shutdown, which also ends its children
            server.wait()


def test_a_match_copied_into_the_source_reaches_decisions_with_no_command(
    postgres, own_home, source, results, tmp_path
):
    listed(source, own_home)
    shutil.rmtree(own_home / "mlflow")
    forget_later_parts(own_home, results.version)  # so that the sensor stops at values
    ports = {"5432": postgres} | {port: free_port() for port in ("3000", "4000", "5000", "8000", "8050")}
    folders = {
        "/dv": own_home,
        "/source": source,
        "/mlflow": tmp_path / "artifacts",
        "/dagster": shutil.copytree(ROOT / "deploy", tmp_path / "dagster"),
    }

    def here(word):
        word = re.sub(r"\$\{\w+:-(.*)\}", r"\1", re.sub(r"\$\{POSTGRES_PASSWORD.*", PASSWORD, word))
        word = re.sub(r"\b(postgres|mlflow)(?=:\d)|^code$|^0\.0\.0\.0$", "127.0.0.1", word)
        word = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), word)
        return re.sub(rf"^({'|'.join(folders)})\b", lambda folder: str(folders[folder[0]]), word)

    def options(name):
        environment = os.environ | {key: here(value) for key, value in COMPOSE[name]["environment"].items()}
        return {"env": environment | {"PATH": f"{BIN}:{os.environ['PATH']}"}, "cwd": tmp_path}

    def wait_until_healthy(name, port):
        wait_for(lambda: not port or listening(ports[port]), name)
        check = list(map(here, COMPOSE[name]["healthcheck"]["test"][1:]))
        wait_for(lambda: subprocess.run(check, **options(name)).returncode == 0, f"{name}'s health")

    with ExitStack() as stack:
        for group in (
            {"mlflow": "5000", "code": "4000"},
            {"webserver": "3000", "explorer": "8050", "report": "8000"},
            {"daemon": None},
        ):
            for name in group:
                stack.enter_context(running(map(here, COMPOSE[name]["command"]), **options(name)))
            for name, port in group.items():
                wait_until_healthy(name, port)

        shards = stamps(own_home / "store/matches", "*.parquet")
        copy_match(source, LAST, 1)
        with edit(source / "matches/9000/1.json") as listing:
            withdrawn = listing.pop(4)["match_id"]
        wait_for(lambda: 1 in load(own_home).decisions["match_id"], "the new match", pause=1)
        assert withdrawn not in load(own_home).decisions["match_id"]
        assert shards.items() <= stamps(own_home / "store/matches", "*.parquet").items()

        def finished():
            query = "{ runsOrError { ... on Runs { results { jobName status } } } }"
            runs = httpx.post(f"http://127.0.0.1:{ports['3000']}/graphql", json={"query": query}).json()["data"][
                "runsOrError"
            ]["results"]
            return {"jobName": "update", "status": "SUCCESS"} in runs

        wait_for(finished, "the run to show in the UI", pause=1)
        champion = httpx.get(
            f"http://127.0.0.1:{ports['5000']}/api/2.0/mlflow/registered-models/alias",
            params={"name": "decision-value", "alias": "champion"},
        )
        assert {"key": "model_version", "value": results.version} in champion.json()["model_version"]["tags"]
        (run,) = httpx.post(
            f"http://127.0.0.1:{ports['5000']}/api/2.0/mlflow/runs/search", json={"experiment_ids": ["1"]}
        ).json()["runs"]
        assert (run["info"]["run_name"].split(":")[0], run["info"]["status"]) == ("production", "FINISHED")
        assert {"key": "held_out_matches", "value": "3 of Simulated League Season 1"} in run["data"]["tags"]
