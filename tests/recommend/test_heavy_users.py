"""A user past the limits counts in part, alike on matrices and in both stores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec import models
from graphrec.community.public import PublicGraph
from graphrec.data import limits
from graphrec.data.dataset import Dataset
from graphrec.data.tables import Listening, table
from graphrec.models.fitting import fit_model
from graphrec.models.query import Query
from graphrec.recommend.batches import rank_lists
from tests.samples import crowd, ids, listener, write_table


@given(st.dictionaries(st.tuples(*map(st.sampled_from, ("uvw", "abcdefg"))), st.integers(1, 3)))
def test_shared_and_most_played_items_count_and_all_are_excluded(plays):
    rows = [{"user": user, "artist": item, "plays": n} for (user, item), n in plays.items()]
    users = table("users", {"id": list("uvw")})
    data = Dataset(Listening(users=users, artist_plays=table("artist_plays", rows)), "artist")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "ITEMS_A_USER", 3)
        counted, excluded = data.plays.toarray(), data.excluded.toarray()
    heard = [item for _, item in plays]
    assert data.listeners.tolist() == [heard.count(item) for item in data.items.ids]
    items = np.array(data.items.ids, object)
    for row, user in enumerate("uvw"):
        order = sorted(
            (heard.count(item) == 1, -n, -heard.count(item), item)
            for (owner, item), n in plays.items()
            if owner == user
        )
        assert set(items[counted[row] > 0]) == {item for *_, item in order[:3]}
        assert set(items[excluded[row] > 0]) == {item for *_, item in order} & set(items)


def test_the_graph_and_the_matrices_count_the_same_part(graph, db, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ITEMS_A_USER", 12)
    monkeypatch.setattr(limits, "FRIENDS_A_USER", 8)
    rows = [("big", f"Band {n}", 1 + n % 4) for n in (*range(4, 24), *range(100, 400))]
    graph.load(
        crowd(tmp_path / "crowd"),
        write_table(tmp_path / "l.csv", "user,artist,plays", rows),
        write_table(tmp_path / "f.csv", "user,friend", [("big", listener(n)) for n in range(30)]),
    )
    data, askers = Dataset(graph.listening(), "artist"), ["big", *map(listener, (0, 1, 9))]
    for spec in ("auto:lessons=0", "user", "cf:score=grow", "item", "ease", "als", "friends"):
        model = models.parse(spec)
        beta = 0.3 * model.takes_beta
        graph.build(spec)
        (lists,) = rank_lists(
            model, data, fit_model(model, data), data.users.rows(askers), [8], Query(beta=beta)
        )
        with PublicGraph(db) as server:
            for user, items, scores in zip(askers, lists.items, lists.scores, strict=True):
                found = server.recommend(user, model=spec, n=8, beta=beta)
                assert ids(found) == [data.items.ids[item] for item in items], (spec, user)
                assert [item.score for item in found] == pytest.approx(scores, rel=1e-4)
        offered = {item.name for item in graph.recommend("big", model=spec, n=500)}
        assert offered and not offered & {artist for _, artist, _ in rows}


def test_a_huge_library_adds_a_bounded_number_of_items(graph, tmp_path):
    rows = [("big", n) for n in range(3 * limits.ITEMS_A_USER)] + [("me", 5999), ("me", "new")]
    graph.load(write_table(tmp_path / "l.csv", "user,artist_id", rows))
    assert len(Dataset(graph.listening(), "artist").items) == limits.ITEMS_A_USER + 1
    mine = graph.recommend("me", model="user", n=9999, fallback=False)
    assert len(mine) == limits.ITEMS_A_USER - 1
    assert ids(graph.recommend("big", model="user")) == ["new"]
    graph.hide("big", "id:new")
    assert graph.recommend("big", model="user") == []
