"""docker-compose.yml as Compose resolves it. No Docker engine is needed, and none is used."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.neo4j_server import IMAGE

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


@pytest.fixture(scope="module")
def config(resolve):
    result = resolve(NEO4J_PASSWORD=PASSWORD)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def service(config):
    return config["services"]["neo4j"]


def run(command, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NEO4J_PASSWORD"}
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True)


@pytest.mark.parametrize("variables", [{}, {"NEO4J_PASSWORD": ""}])
def test_there_is_no_default_password(resolve, variables):
    result = resolve(**variables)
    assert result.returncode != 0
    assert "set NEO4J_PASSWORD" in result.stderr


def test_the_image_is_the_one_that_tests_use(service):
    assert service["image"] == IMAGE


def test_bolt_and_browser_are_published_on_loopback_only(service):
    ports = {(port["host_ip"], int(port["published"]), port["target"]) for port in service["ports"]}
    assert ports == {("127.0.0.1", 7474, 7474), ("127.0.0.1", 7687, 7687)}
    assert "network_mode" not in service


def test_the_password_enters_only_as_the_images_login(service):
    holders = {name: value for name, value in service["environment"].items() if PASSWORD in value}
    assert holders == {"NEO4J_AUTH": f"neo4j/{PASSWORD}"}


def test_nothing_is_reported_to_the_vendor(service):
    settings = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): value
        for name, value in service["environment"].items()
    }
    assert settings["dbms.usage_report.enabled"] == "false"
    assert settings["client.allow_telemetry"] == "false"
    assert settings["server.bolt.telemetry.enabled"] == "false"


def test_data_lives_in_a_named_volume(config, service):
    [mount] = service["volumes"]
    assert (mount["type"], mount["target"]) == ("volume", "/data")
    assert mount["source"] in config["volumes"]


def test_the_health_check_asks_the_servers_http_port(service):
    kind, program, *_, url = service["healthcheck"]["test"]
    assert (kind, program, url) == ("CMD", "wget", "http://127.0.0.1:7474")
