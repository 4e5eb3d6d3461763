from contextlib import closing
from types import SimpleNamespace

import pytest

import graphrec
from tests.web.members import invite, join
from tests.web.serving import served


@pytest.fixture
def home(tmp_path):
    """A served graph with the members ann and bob. The test does its upkeep."""
    db = tmp_path / "home" / "graph.lbug"
    with (
        graphrec.open(db) as graph,
        served(db) as client,
        closing(join(client, invite(db, "ann"))) as ann,
        closing(join(client, invite(db, "bob"))) as bob,
    ):
        store = graph.store
        yield SimpleNamespace(graph=graph, store=store, inbox=store.inbox, ann=ann, bob=bob)
