"""docker-compose.yml as Compose resolves it. No Docker engine is needed, and none is used."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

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
    return lambda **variables: run([*command, *arguments], **variables)


def run(command, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NEO4J_PASSWORD"}
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True)


@pytest.mark.parametrize("variables", [{}, {"NEO4J_PASSWORD": ""}])
def test_there_is_no_default_password(resolve, variables):
    result = resolve(**variables)
    assert result.returncode != 0
    assert "set NEO4J_PASSWORD" in result.stderr


def test_any_password_becomes_the_login_of_a_server_on_loopback(resolve):
    result = resolve(NEO4J_PASSWORD=PASSWORD)
    assert result.returncode == 0, result.stderr
    service = json.loads(result.stdout)["services"]["neo4j"]
    holders = {name: value for name, value in service["environment"].items() if PASSWORD in value}
    assert holders == {"NEO4J_AUTH": f"neo4j/{PASSWORD}"}
    assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
    assert "network_mode" not in service
