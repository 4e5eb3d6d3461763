"""Ctrl-C at each moment at which Python could raise it in Ladybug's own code."""

import sys
from itertools import count
from threading import Thread

import pytest

import graphrec
from tests.samples import crowd

USERS = "MATCH (u:User) RETURN count(u) AS users"


@pytest.fixture
def graph(tmp_path):
    graph = graphrec.open(tmp_path / "graph")
    graph.load(crowd(tmp_path / "crowd"))
    return graph


def interrupt(job, moment):
    """Whether the job lasted until that moment. Signals are handled as calls begin or end."""
    moments = count()

    def press(frame, event, _):
        in_ladybug = frame.f_globals["__name__"] == "ladybug.connection"
        if in_ladybug and event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(press)
    try:
        job()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def count_users(graph):
    return graph.store.read(lambda session: session.value(USERS))


@pytest.mark.parametrize(
    "read",
    [
        lambda session: session.rows(USERS),
        lambda session: session.records(USERS, {}),
        lambda session: session._read_frame(USERS, True),
    ],
    ids=["rows", "prepared", "arrow"],
)
def test_a_graph_answers_and_closes_after_an_interrupted_query(graph, read):
    count_users(graph)
    moments = next(at for at in count() if not interrupt(lambda: graph.store.read(read), at))
    assert moments > 3 and count_users(graph) == 42
    closing = Thread(target=graph.close, daemon=True)
    closing.start()
    closing.join(20)
    assert not closing.is_alive()


def test_a_graph_answers_after_an_interrupted_close(graph):
    for moment in count():
        assert count_users(graph) == 42
        if not interrupt(graph.close, moment):
            break
    assert moment > 3
