"""Addresses that do not work, and connections and transactions that end too soon."""

import shutil
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

import graphrec
from graphrec.demo import community
from graphrec.errors import StoreError
from graphrec.runtime.progress import collect_notices
from graphrec.store.change import Change
from graphrec.store.neo4j import batches
from tests.loopback_proxy import in_background, proxy_to
from tests.samples import crowd, ids, listener, write_table

COMMIT = b"\x00\x02\xb0\x12\x00\x00"  # as Bolt frames it
END_THE_OTHERS = (
    "SHOW TRANSACTIONS YIELD transactionId AS id, currentQuery WHERE currentQuery = '' "
    "TERMINATE TRANSACTIONS id YIELD message RETURN message"
)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A self-signed one for `localhost`, and a server's context with it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem "
        "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return folder / "cert.pem", context


def failure_at(uri):
    with pytest.raises(StoreError) as error, graphrec.open(uri) as graph:
        graph.stats()
    assert "Is it running" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_tls_failure_is_named(neo4j_db, certificate, monkeypatch, scheme):
    file, context = certificate
    for suffix in ("+s", "+ssc"):
        assert "does not offer TLS" in failure_at(neo4j_db.replace("bolt", scheme + suffix))
    with proxy_to(neo4j_db, tls=context) as port:
        assert f"requires TLS. Use {scheme}+s://" in failure_at(f"{scheme}://127.0.0.1:{port}")
        assert "not trusted" in failure_at(f"{scheme}+s://localhost:{port}")
        assert "no graph" in failure_at(f"bolt+ssc://127.0.0.1:{port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert "for another host" in failure_at(f"{scheme}+s://127.0.0.1:{port}")
        assert "no graph" in failure_at(f"bolt+s://localhost:{port}")


@pytest.mark.parametrize("scheme", ["bolt", "neo4j", "bolt+s"])
def test_an_http_port_or_an_unknown_host_is_named(monkeypatch, scheme):
    class Page(BaseHTTPRequestHandler):
        def handle(self):
            self.request.recv(1 << 16)
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with in_background(ThreadingHTTPServer(("127.0.0.1", 0), Page)) as port:
        assert "speaks HTTP" in failure_at(f"{scheme}://127.0.0.1:{port}")

    def resolve_nothing(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", resolve_nothing)
    assert "'neo4j.invalid' is unknown" in failure_at(f"{scheme}://neo4j.invalid")


def test_cut_connections_neither_lose_nor_double_rows(neo4j_db, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "ROWS_A_TRANSACTION", 400)
    commits, others, cuts = count(), count(1), []

    def cut(sent):
        """Each write loses the answer to its commit, or the commit itself. Other queries too."""
        if sent.endswith(COMMIT):
            when = ("after", None, "before", None)[next(commits) % 4]
        else:
            when = "before" if b"MATCH" in sent and next(others) % 23 == 0 else None
        cuts.append(when)
        return when

    with (
        proxy_to(neo4j_db, cut=cut) as port,
        graphrec.open(f"bolt://127.0.0.1:{port}") as graph,
        graphrec.open(tmp_path / "twin") as twin,
    ):
        for each in (graph, twin):
            each.load(crowd(tmp_path / "crowd"))
            each.build("user")
            each.hide(listener(0), "Band 1")
        assert graph.listening().equals(twin.listening())
        similar = "MATCH ()-[s:SIMILAR]->() RETURN count(s) AS edges"
        assert graph.cypher(similar) == twin.cypher(similar)
        ours, theirs = (each.recommend(listener(0), model="user") for each in (graph, twin))
        assert ids(ours) == ids(theirs)
    assert cuts.count("after") > 10 < cuts.count("before")


def test_a_terminated_batch_is_written_again(neo4j_db, neo4j_server):
    ended, rows = [], community(users=12)

    def terminate_once(sent):
        if b"CREATE (a)-[r:LISTENED_TO]" in sent and not ended:
            ended.extend(neo4j_server.run(END_THE_OTHERS))

    with (
        proxy_to(neo4j_db, cut=terminate_once) as port,
        graphrec.open(f"bolt://127.0.0.1:{port}") as graph,
    ):
        graph.add(rows)
        assert graph.listening().equals(rows)
    assert len(ended) == 2  # the batch and the lock


def test_a_batch_that_loses_a_deadlock_is_written_again(neo4j_db, neo4j_server, tmp_path):
    file = write_table(tmp_path / "plays.csv", "user,artist,plays", [("ann", "Air", 2)])
    blocked = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked'"
    with graphrec.open(neo4j_db) as graph, ThreadPoolExecutor() as pool:
        graph.load(crowd(tmp_path / "crowd", users=12), file)
        write_table(file, "user,artist,plays", [("ann", "Air", 3)])
        with neo4j_server.driver() as driver, driver.session() as session:
            # Of two transactions that wait for each other, the one with fewer locks is ended.
            rival = session.begin_transaction()
            rival.run("MATCH (n:User|Artist) SET n.id = n.id").consume()
            loading = pool.submit(graph.load, file, counts="add")
            while not (loading.done() or neo4j_server.run(blocked)):
                time.sleep(0.01)
            rival.run("MATCH (g:GraphRec) SET g.id = g.id").consume()  # which the batch holds
            assert not loading.done()
        assert loading.result().counts_raised == 1
        assert graph.listening().artist_plays.filter(user="ann")["plays"].to_list() == [5]


def test_a_slow_server_is_not_taken_for_another_writer(neo4j_db, neo4j_server):
    def delay_the_lock(sent):
        if b"MERGE (:GraphRecLock" in sent:
            time.sleep(0.7)

    with graphrec.open(neo4j_db) as graph:
        graph.add(community(users=12))
    neo4j_server.run("MATCH (g:GraphRec) SET g.busy = true")  # as a killed writer leaves it
    with (
        proxy_to(neo4j_db, cut=delay_the_lock) as port,
        graphrec.open(f"bolt://127.0.0.1:{port}") as graph,
        collect_notices() as notices,
    ):
        assert graph.stats().users == 12
        assert graph.hide("listener-001", "id:artist-001")
    assert notices == []


def test_a_writer_whose_lock_is_terminated_goes_on_unless_another_wrote(neo4j_db, neo4j_server):
    with graphrec.open(neo4j_db) as graph, graphrec.open(neo4j_db) as other:
        graph.add(community(users=12))
        with graph.store.writing() as writer:
            assert neo4j_server.run(END_THE_OTHERS)
            writer.commit(Change("build", writer.session.state))

        with pytest.raises(StoreError, match="another graphrec"), graph.store.writing() as writer:
            assert neo4j_server.run(END_THE_OTHERS)
            other.build("user")
            writer.commit(Change("build", writer.session.state))
        assert list(graph.store.state().models) == ["artist/user"]


def test_a_load_that_we_cannot_see_is_waited_for(neo4j_db, neo4j_server):
    """As on another server or under another login, nothing but its lock shows that it runs."""
    heard = []

    def read():
        with collect_notices() as notices:
            heard.append(notices)
            return graph.stats()

    with graphrec.open(neo4j_db) as graph, ThreadPoolExecutor() as pool:
        graph.add(community(users=12))
        with neo4j_server.driver() as driver, driver.session() as session:
            session.begin_transaction().run("MERGE (:GraphRecLock {id: 'writer'})").consume()
            neo4j_server.run("MATCH (g:GraphRec) SET g.busy = true, g.unfinished = 'load'")
            reading = pool.submit(read)
            while not (heard and heard[0]) and not reading.done():
                time.sleep(0.01)
            assert not reading.done()
        assert reading.result().unfinished == "load"


def test_a_read_waits_for_the_writes_before_it(neo4j_db):
    sent = []
    with (
        proxy_to(neo4j_db, cut=sent.append) as port,
        graphrec.open(f"bolt://127.0.0.1:{port}") as graph,
    ):
        graph.add(community(users=12))
        sent.clear()
        graph.stats()
    assert b"bookmarks" in next(message for message in sent if b"MATCH" in message)
