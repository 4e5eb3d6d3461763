"""A real Neo4j for tests: always one that they start, never one named by the environment."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import neo4j
import pytest
from filelock import FileLock

SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "neo4j-local"
IMAGE = "neo4j:5.26-community"
USERNAME = "neo4j"
START_SECONDS = 600  # the first start downloads Neo4j
STOP_SECONDS = 60
# A server that lives for minutes never repays the optimising compiler or a concurrent collector.
# Without that compiler, Java would leave too little room for code.
QUICK_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms512m -XX:ReservedCodeCacheSize=160m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"  # of Neo4j's own classes
)
# Each test brings another graph, for which Neo4j would plan every query again.
QUICK_OPTIONS = ("--page-cache", "256m", "--set", "dbms.cypher.min_replan_interval=1h")


@dataclass(frozen=True)
class Neo4jServer:
    uri: str
    username: str
    password: str = field(repr=False)
    stop: Callable[[], None]  # waits until the server is gone; harmless to repeat
    browser: str | None = None  # the address of the Browser that scripts/neo4j-local fetches

    def driver(self) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(self.uri, auth=(self.username, self.password))

    def run(self, text: str, **parameters: object) -> list[tuple]:
        """A statement from outside graphrec, as if typed in Browser."""
        with self.driver() as driver:
            return [tuple(row) for row in driver.execute_query(text, parameters).records]

    def wipe(self) -> None:
        """Delete every node and relationship. Constraints and indexes stay."""
        with self.driver() as driver, driver.session(database="neo4j") as session:
            # Edges go first, so that a node with very many cannot overfill its batch.
            for match in ("()-[x]->()", "(x)"):
                session.run(
                    f"MATCH {match} CALL (x) {{ DELETE x }} IN TRANSACTIONS OF 20000 ROWS"
                ).consume()


@contextmanager
def running_neo4j(home: Path) -> Iterator[Neo4jServer]:
    """An empty Neo4j on loopback: in Docker if an engine runs, else with its files in `home`."""
    password = secrets.token_hex(12)
    local = local_neo4j(home, password, with_browser=True)
    with _container(password) if _docker_runs() else local as server:
        yield server


@contextmanager
def local_neo4j(
    home: Path,
    password: str,
    options: Sequence[str] = QUICK_OPTIONS,
    java_options: str = QUICK_JVM,
    with_browser: bool = False,
) -> Iterator[Neo4jServer]:
    """Neo4j from scripts/neo4j-local, with `home/server` as its home and `home/output.log`."""
    require_java_and_maven()
    home.mkdir(parents=True, exist_ok=True)
    log, port, browser = home / "output.log", free_port(), None
    if with_browser:
        http_port = next(other for other in iter(free_port, None) if other != port)
        options = [*options, "--http-port", str(http_port)]
        browser = f"http://127.0.0.1:{http_port}/"
    # One start at a time, or two test workers would both run Maven on a fresh machine.
    turn = FileLock(Path(tempfile.gettempdir(), f"graphrec-neo4j-{getpass.getuser()}.lock"))
    with ExitStack() as cleanup:
        cleanup.enter_context(turn)
        process = subprocess.Popen(
            [SCRIPT, "--home", home / "server", "--port", str(port), *options],
            env={**os.environ, "NEO4J_PASSWORD": password, "JAVA_OPTS": java_options},
            stdout=cleanup.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
        )
        cleanup.callback(_stop, process)
        deadline = time.monotonic() + START_SECONDS
        while b" Started." not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Neo4j did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.05)
        turn.release()
        yield Neo4jServer(f"bolt://127.0.0.1:{port}", USERNAME, password, cleanup.close, browser)


def require_java_and_maven() -> None:
    java_home = os.environ.get("JAVA_HOME")
    java = Path(java_home, "bin", "java") if java_home else "java"
    if not (shutil.which(java) and shutil.which("mvn")):
        pytest.skip("without Docker, Neo4j needs Java (17 or newer) and Maven")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _stop(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    finally:
        process.kill()


def _docker_runs() -> bool:
    import docker
    from testcontainers.core.docker_client import get_docker_host

    host = get_docker_host()
    if host and not host.startswith(("unix:", "npipe:")):
        return False  # another machine's loopback is out of our reach
    try:
        with closing(docker.DockerClient(base_url=host, timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _container(password: str) -> Iterator[Neo4jServer]:
    from testcontainers.community.neo4j import Neo4jContainer
    from testcontainers.core.config import ConnectionMode, testcontainers_config
    from testcontainers.core.utils import inside_container

    # Its clean-up container would publish a port on every interface.
    testcontainers_config.ryuk_disabled = True
    if inside_container() and not testcontainers_config.connection_mode_override:
        # The port on the host's loopback is out of reach from here, so use Neo4j's own address.
        testcontainers_config.connection_mode_override = ConnectionMode.bridge_ip
    container = Neo4jContainer(IMAGE, username=USERNAME, password=password).with_envs(
        NEO4J_dbms_usage__report_enabled="false",
        NEO4J_client_allow__telemetry="false",
        NEO4J_db_tx__log_preallocate="false",
        NEO4J_server_memory_heap_max__size="2g",
    )
    # with_bind_ports cannot name an address, but Docker's client takes this pair as it is.
    container.ports = {"7687": ("127.0.0.1", None)}
    with ExitStack() as cleanup:
        cleanup.callback(container.stop)
        container.start()
        yield Neo4jServer(container.get_connection_url(), USERNAME, password, cleanup.close)
