"""Arrays and single listens that are far larger than the nodes and edges."""

import numpy as np
import polars as pl

import graphrec
from graphrec.models import Fitted, Model
from tests.samples import write_table


class Bulky(Model):
    def fit(self, data):
        return Fitted(arrays={"bulk": np.random.default_rng(0).random(8_000_000)})

    def score(self, view, query):
        return view.top_items(view.arrays["bulk"][-len(view.items) :], query)


def test_the_embedded_store_has_room_for_them_in_a_build_and_in_a_new_file(tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.store.ladybug.database._LEAST_POOL", 200 << 20)
    plays = [("ann", "A"), ("bo", "B"), ("bo", "C")]
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_table(tmp_path / "plays.csv", "user,artist", plays))
        graph.build(Bulky)
        graph.merge_artists("B", "C")
        assert [item.name for item in graph.recommend("ann", model=Bulky, fallback=False)] == ["B"]


def test_it_has_room_to_write_many_listens_and_to_write_them_again(tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.store.ladybug.database._LEAST_POOL", 64 << 20)
    rng, times = np.random.default_rng(0), 1_400_000_000 + 100 * np.arange(60_000)
    albums = [rng.bytes(240).hex() for _ in times]
    listens = pl.DataFrame({"user": "ann", "artist": "A", "time": times, "album": albums})
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(listens, listens.head(1).with_columns(user=pl.lit("cy")))
        graph.forget("cy")  # who is on another page of the ledger
        assert graph.stats().plays == len(times)
