import gc
import os
import sys
from functools import cache
from pathlib import Path

import pytest
from httpx._transports import default as transports
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import graphrec
from graphrec.cli import main, startup

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws from the constants of whichever of our modules a worker has imported so far.
providers._get_local_constants = lambda: providers._local_constants

# Beside another worker, more threads only hand small frames back and forth.
# The processes that tests start still use every core.
with pytest.MonkeyPatch.context() as patch:
    patch.setenv("POLARS_MAX_THREADS", "1")
    import polars

    polars.thread_pool_size()  # starts the pool

# Every client would read all the system's certificates again, though our servers speak plain HTTP.
transports.create_ssl_context = cache(transports.create_ssl_context)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# One worker compiles the kernels while the others take tests that need few of them, or each would
# compile them too. All end on short files.
FIRST = (
    *("models/test_every_model", "test_neo4j_local", "store/neo4j"),
    *("ingest/merging", "store", "models", "web", "writes", "test_"),
)


def _turn(item):
    name = item.nodeid.removeprefix("tests/")
    if "test_hetrec[neo4j]" in name:  # it makes the server drop the plans that the others share
        return len(FIRST) + 1
    if "test_neo4j_gives_the_same_lists" in name:  # it needs every kernel
        return FIRST.index("models")
    return next((at for at, start in enumerate(FIRST) if name.startswith(start)), len(FIRST))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """A worker takes whole files, and one takes all that needs Neo4j, which is slow to warm up."""
    for item in items:
        needs_neo4j = "neo4j" in item.nodeid or "neo4j_server" in item.fixturenames
        group = "neo4j" if needs_neo4j else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
    yield
    items.sort(key=_turn)


def pytest_collection_finish():
    startup.prepare_process()
    gc.freeze()  # all that was imported stays anyway


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one would skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the research data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def _no_records_of_the_users(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _no_graph_of_the_users(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))
    for name in ("GRAPHREC_DB", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("SUBSONIC_USERNAME", "SUBSONIC_PASSWORD", "SUBSONIC_LOGINS"):
        monkeypatch.delenv(name, raising=False)
    for name in ("LASTFM_API_KEY", "LISTENBRAINZ_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("GRAPHREC_LASTFM_URL", "GRAPHREC_LISTENBRAINZ_URL"):
        monkeypatch.setenv(name, "nowhere")  # no test may reach the real services
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def neo4j_server(tmp_path_factory):
    from tests.neo4j_server import running_neo4j

    with running_neo4j(tmp_path_factory.mktemp("neo4j")) as server:
        yield server


@pytest.fixture
def neo4j_db(neo4j_server, monkeypatch, _no_graph_of_the_users):
    """The URI of an empty Neo4j, with its login in the environment."""
    neo4j_server.wipe()
    # Planning every query again takes seconds, which only the graph of a real set is worth.
    monkeypatch.setattr("graphrec.store.neo4j.writer._ROWS_THAT_OUTDATE_PLANS", 50_000)
    monkeypatch.setenv("NEO4J_USERNAME", neo4j_server.username)
    monkeypatch.setenv("NEO4J_PASSWORD", neo4j_server.password)
    return neo4j_server.uri


@pytest.fixture(scope="session")
def supysonic(tmp_path_factory):
    from tests.subsonic_servers import running_supysonic

    with running_supysonic(tmp_path_factory.mktemp("supysonic")) as server:
        yield server


@pytest.fixture
def navidrome():
    from tests.subsonic_servers import standing_in_for_navidrome

    with standing_in_for_navidrome() as server:
        yield server


@pytest.fixture(params=["embedded", "neo4j"])
def db(request, tmp_path):
    """What `--db` takes, for an empty graph in each store."""
    if request.param == "neo4j":
        return request.getfixturevalue("neo4j_db")
    return str(tmp_path / "store" / "graph.lbug")


@pytest.fixture
def graph(db):
    with graphrec.open(db) as opened:
        yield opened


@pytest.fixture
def run_main(monkeypatch, capfd):
    """Runs a command without starting a process. Gives its exit code, output and notices."""

    def ran(*arguments):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["graphrec", *map(str, arguments)])
            patch.setattr(sys, "stderr", sys.stderr)  # `main` replaces it
            main()
        return ended.value.code or 0, *capfd.readouterr()

    return ran
