"""Slow clients and many clients."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from threading import Event, get_ident

import pytest

from graphrec.community.public import PublicGraph
from graphrec.web import connections, workers
from tests.web.serving import get, served, started

HEAD = b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n"
HALF_SENT = (
    HEAD + b"Slow: ",
    HEAD + b"Content-Length: 999999\r\n\r\n",
    HEAD + b"\r\n" + HEAD + b"Slow: ",
)
# More answers than the system's buffers hold.
UNREAD = b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000


def connect(client, sent):
    line = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    line.sendall(sent)
    return line


def test_a_client_that_never_finishes_is_dropped_however_it_drips(demo_db, monkeypatch):
    monkeypatch.setattr(connections, "SECONDS_FOR_A_CLIENT", 0.3)
    with served(demo_db) as client:
        with connect(client, b"") as silent:
            assert silent.recv(1) == b""
        for sent in (*HALF_SENT, UNREAD):
            with connect(client, sent) as line, pytest.raises(ConnectionError):
                for _ in range(1500):
                    line.sendall(b"x")
                    time.sleep(0.02)


def test_more_half_sent_requests_than_files_keep_nobody_out(demo_db):
    resource = pytest.importorskip("resource")

    def allow_few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with (
        started("serve", "--db", demo_db, before=allow_few_files) as (client, _),
        ExitStack() as held,
    ):
        lines = [held.enter_context(connect(client, HALF_SENT[0])) for _ in range(400)]
        assert get(client, "/api/users/listener-001/recommendations", model="user")
        # The newest is still held, so the answer did not have to wait for the clock.
        lines[-1].sendall(b"done\r\n\r\n")
        assert lines[-1].recv(12) == b"HTTP/1.1 200"


def test_many_clients_are_all_answered_by_a_few_threads(demo_db, monkeypatch):
    threads, list_for = set(), PublicGraph.list_for

    def watched(*arguments, **asked):
        threads.add(get_ident())
        return list_for(*arguments, **asked)

    monkeypatch.setattr(PublicGraph, "list_for", watched)
    with served(demo_db) as client, ThreadPoolExecutor(64) as pool:
        path = "/api/users/listener-001/recommendations"
        lists = list(pool.map(lambda _: get(client, path, model="user"), range(64)))
    assert lists[0] and len({tuple(item["id"] for item in found) for found in lists}) == 1
    assert len(threads) <= workers.THREADS


@pytest.mark.parametrize(
    ("limit", "value", "kept"), [("MOST_QUEUED", 2, 2), ("SECONDS_IN_QUEUE", 0.1, 0)]
)
def test_past_the_queue_a_request_is_told_to_come_back(demo_db, monkeypatch, limit, value, kept):
    go_on = Event()
    monkeypatch.setattr(workers, limit, value)
    monkeypatch.setattr(PublicGraph, "overview", lambda _: str(go_on.wait(30)))
    with served(demo_db) as client, ThreadPoolExecutor(10) as pool:
        answers = as_completed(pool.submit(client.get, "/api/graph") for _ in range(10))
        refused = [next(answers).result() for _ in range(10 - workers.THREADS - kept)]
        assert client.get("/").status_code == client.get("/api/health").status_code == 200
        go_on.set()
        assert {answer.result().status_code for answer in answers} == {200}
    for answer in refused:
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
        assert "busy" in answer.json()["detail"]
