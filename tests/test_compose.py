"""The Compose file and the Dockerfile. No Docker engine is needed, and none is used."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from graphrec.web.access import Access

COMPOSE_FILE = Path(__file__).resolve().parents[1] / "docker-compose.yml"
PASSWORD = "two words: 'and' \"more\" #1"


@pytest.fixture(scope="module")
def resolve():
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and run([*command, "version"]).returncode == 0:
            break
    else:
        pytest.skip("needs docker-compose or docker compose on PATH")
    # The empty env file keeps a developer's own .env out of it.
    arguments = ["--env-file", os.devnull, "--file", COMPOSE_FILE, "config", "--format", "json"]
    return lambda *first, **variables: run([*command, *first, *arguments], **variables)


def run(command, **variables):
    ours = ("NEO4J_", "GRAPHREC_", "COMPOSE_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True)


@pytest.mark.parametrize("variables", [{}, {"NEO4J_PASSWORD": ""}])
def test_there_is_no_default_password(resolve, variables):
    result = resolve(**variables)
    assert result.returncode != 0
    assert "set NEO4J_PASSWORD" in result.stderr


def test_any_password_becomes_the_login_of_a_server_on_loopback(resolve):
    result = resolve(NEO4J_PASSWORD=PASSWORD)
    assert result.returncode == 0, result.stderr
    (service,) = json.loads(result.stdout)["services"].values()
    holders = {name: value for name, value in service["environment"].items() if PASSWORD in value}
    assert holders == {"NEO4J_AUTH": f"neo4j/{PASSWORD}"}
    assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
    assert "network_mode" not in service


@pytest.mark.parametrize(
    ("variables", "db", "url"),
    [
        ({"GRAPHREC_DB": "bolt://127.0.0.1:7687"}, "/data/graph.lbug", "http://127.0.0.1:8000/"),
        (
            {"GRAPHREC_CONTAINER_DB": "bolt://neo4j:7687", "GRAPHREC_URL": "https://music.example"},
            "bolt://neo4j:7687",
            "https://music.example/",
        ),
    ],
)
def test_the_live_server_is_on_loopback_with_either_store(resolve, variables, db, url):
    result = resolve("--profile", "serve", NEO4J_PASSWORD=PASSWORD, **variables)
    assert result.returncode == 0, result.stderr
    service = json.loads(result.stdout)["services"]["graphrec"]
    assert [(port["host_ip"], port["target"]) for port in service["ports"]] == [("127.0.0.1", 8000)]
    assert [(each["type"], each["target"]) for each in service["volumes"]] == [("volume", "/data")]
    given = service["environment"]
    assert (given["GRAPHREC_DB"], given["NEO4J_PASSWORD"]) == (db, PASSWORD)
    assert read_access(service["command"]).url == url


def read_access(command):
    """It raises an error where `serve` would refuse to start with no token."""
    options = dict(zip(command[1::2], command[2::2], strict=True))
    assert (command[0], set(options)) == ("serve", {"--host", "--url"})
    return Access(options["--host"], url=options["--url"])


def test_the_image_gets_only_the_package_and_starts_without_root():
    root = COMPOSE_FILE.parent
    lines = (root / "Dockerfile").read_text().splitlines()
    steps = dict(line.split(" ", 1) for line in lines if line[:1].isupper())
    assert (steps["USER"], steps["VOLUME"]) == ("graphrec", "/data")
    assert read_access(json.loads(steps["CMD"])).url
    compile(json.loads(steps["HEALTHCHECK"].partition(" CMD ")[2])[-1], "HEALTHCHECK", "exec")

    rules = (root / ".dockerignore").read_text().splitlines()[1:]
    admitted = {rule[1:] for rule in rules if rule.startswith("!")}
    assert rules[0] == "*" and all((root / name).exists() for name in admitted)
    assert {"graphrec", "cypher", "pyproject.toml", "constraints.txt"} <= admitted
