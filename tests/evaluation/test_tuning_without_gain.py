"""`tune` stores only settings that did better."""

import pytest

import graphrec
from graphrec.evaluation import tune
from graphrec.runtime.progress import collect_notices
from tests.samples import write_table


@pytest.mark.parametrize(("users_alike", "words"), [(1, "scored 0"), (20, "No trial beat")])
def test_a_search_with_no_gain_stores_nothing(tmp_path, users_alike, words):
    rows = [(user, f"{user // users_alike}-{item}") for user in range(20) for item in range(10)]
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        graph.load(write_table(tmp_path / "l.csv", "user,artist", rows))
        before = graph.store.state()
        with collect_notices() as notices:
            found = tune(graph, "item")
        assert not found.stored
        assert graph.store.state() == before
    assert words in notices[-1]
