"""Changing held-out rows changes no list. With a careless holdout, each change does."""

import numpy as np
import polars as pl
import pytest

from graphrec.data import protocols
from graphrec.data.dataset import Dataset
from graphrec.data.tables import Id, table
from graphrec.models import parse
from graphrec.models.fitting import fit_model
from graphrec.models.query import Query
from graphrec.recommend.batches import rank_lists
from tests.evaluation.conftest import town, village

__all__ = ["town", "village"]


def changed(rows, held, **columns):
    theirs, others = (rows.join(held, on=held.columns, how=how) for how in ("semi", "anti"))
    return pl.concat([others, theirs.with_columns(**columns).cast(rows.schema)])


def with_listens(listening, listens):
    totals = {
        f"{level}_plays": listens.group_by("user", level).agg(pl.col("plays").sum())
        for level in ("artist", "song")
    }
    return listening.replace(listens=listens, **totals)


def plays(listening, held):
    return with_listens(listening, changed(listening.listens, held, plays=pl.col("plays") * 1000))


def places(listening, held):
    far = {"latitude": -33.9, "longitude": 18.4, "country": "ZA", "state": "Western Cape"}
    moved = changed(listening.listens, held, **{key: pl.lit(value) for key, value in far.items()})
    return listening.replace(listens=moved)


def songs(listening, held):
    first = dict(listening.songs.sort("id").unique("artist", keep="last")["artist", "id"].rows())
    other = pl.col("artist").cast(pl.String).replace_strict(first).cast(Id)
    return with_listens(listening, changed(listening.listens, held, song=other))


def tags(listening, held):
    added = table("taggings", held.with_columns(tag=pl.col("user"), count=50))
    return listening.replace(taggings=pl.concat([listening.taggings, added]))


def lists(listening, spec, level):
    model, data = parse(spec), Dataset(listening, level)
    rows = np.arange(len(data.users))
    [ranked] = rank_lists(model, data, fit_model(model, data), rows, [20], Query())
    return np.array(data.items.ids)[ranked.items].tolist(), ranked.scores.tolist()


def careless(listening, held):
    name = f"{held.columns[1]}_plays"
    rest = getattr(listening, name).join(held, on=held.columns, how="anti")
    return listening.replace(**{name: rest})


def first_fold(listening, level):
    fold = next(protocols.split_folds(listening, level, 0))
    return fold.train, fold.held.rename({"item": level})


@pytest.mark.parametrize(
    ("held_level", "change", "spec", "level"),
    [
        ("artist", plays, "cf", "song"),
        ("artist", plays, "cf+geo", "artist"),
        ("artist", places, "geo", "artist"),
        ("artist", places, "cult-country", "artist"),
        ("artist", songs, "item", "song"),
        ("artist", tags, "tags", "artist"),
        ("song", plays, "cf", "artist"),
        ("song", places, "cf+geo", "song"),
    ],
)
def test_nothing_held_out_reaches_a_model(town, held_level, change, spec, level):
    train, held = first_fold(town, held_level)
    tampered = change(town, held)
    assert lists(first_fold(tampered, held_level)[0], spec, level) == lists(train, spec, level)
    assert lists(careless(tampered, held), spec, level) != lists(careless(town, held), spec, level)


@pytest.mark.parametrize("change", [plays, places, songs, tags])
def test_nothing_held_out_is_in_any_table_that_a_model_could_learn_from(village, change):
    train, held = first_fold(village, "artist")
    tampered = change(village, held)
    assert first_fold(tampered, "artist")[0].equals(train)
    assert not careless(tampered, held).equals(careless(village, held))


@pytest.mark.parametrize("change", [plays, places, songs])
def test_nothing_after_the_moment_reaches_training(village, change):
    fold = protocols.split_by_time(village, "artist")
    late = village.listens.filter(pl.col("time") > fold.facts["after"]).select("user", "time")
    tampered = change(village, late)
    assert not tampered.equals(village)
    assert protocols.split_by_time(tampered, "artist").train.equals(fold.train)
