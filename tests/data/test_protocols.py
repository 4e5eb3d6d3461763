from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data import protocols
from graphrec.data.splits import hold_out, select_users
from graphrec.data.tables import Listening, table
from graphrec.errors import DataError
from tests.evaluation.conftest import village

__all__ = ["village"]

histories = st.lists(st.sets(st.integers(0, 30), min_size=1, max_size=14), max_size=5)


def listening_of(histories):
    rows = [
        {"user": f"u{user}", "artist": f"a{artist}", "plays": 1}
        for user, artists in enumerate([set(range(7)), *histories])
        for artist in artists
    ]
    plays = table("artist_plays", rows)
    return Listening(users=table("users", plays.select(id="user").unique()), artist_plays=plays)


def pairs(rows):
    return set(rows.select("user", "item").rows())


def adds_up(listening):
    """In generated data every play is a listen of a song."""
    return all(
        set(listening.listens.group_by("user", level).agg(pl.col("plays").sum()).rows())
        == set(listening.plays(level).rows())
        for level in ("artist", "song")
    )


@given(histories, st.integers(0, 9))
def test_folds_hold_out_each_item_of_a_user_with_five_once(histories, seed):
    listening = listening_of(histories)
    everything = pairs(listening.plays("artist"))
    sizes = Counter(user for user, _ in everything)
    held = Counter()
    for fold in protocols.split_folds(listening, "artist", seed):
        assert pairs(fold.train.plays("artist")) == everything - pairs(fold.held)
        shares = Counter(fold.held["user"])
        assert all(abs(shares[u] - size / 5) < 1 for u, size in sizes.items() if size >= 5)
        held.update(fold.held.rows())
    assert held == {pair: 1 for pair in everything if sizes[pair[0]] >= 5}


@given(histories, st.integers(1, 3))
def test_halves_hide_the_larger_half_of_the_test_users(histories, count):
    listening = listening_of(histories)
    sizes = Counter(listening.artist_plays["user"])
    hidden = Counter(protocols.split_halves(listening, "artist", 0, count).held["user"])
    assert len(hidden) == min(count, sum(size > 1 for size in sizes.values()))
    assert all(hidden[user] == (sizes[user] + 1) // 2 < sizes[user] for user in hidden)


def test_users_with_the_same_artists_hide_different_ones_and_so_does_another_seed():
    listening = listening_of([set(range(7))] * 200)
    held, other = (protocols.split_halves(listening, "artist", seed, 201).held for seed in (0, 1))
    choices = held.group_by("user").agg("item")["item"].to_list()
    assert len(set(map(frozenset, choices))) > 30  # of the 35 possible
    assert pairs(held) != pairs(other)


@pytest.mark.parametrize("level", ["artist", "song"])
def test_a_holdout_leaves_totals_that_add_up_and_no_orphaned_tag(village, level):
    held = protocols.split_halves(village, level, 0).held
    train = hold_out(village, level, held)
    assert adds_up(train)
    assert pairs(train.plays(level)) == pairs(village.plays(level)) - pairs(held)
    tagged = train.taggings.drop_nulls("user").select("user", item="artist")
    assert pairs(tagged) == pairs(train.plays("artist"))
    assert train.taggings["user"].null_count() == village.taggings["user"].null_count()


@pytest.mark.parametrize("level", ["artist", "song"])
def test_a_split_by_time_trains_on_the_past_and_tests_what_is_new(village, level):
    fold = protocols.split_by_time(village, level)
    past = village.listens.filter(pl.col("time") <= fold.facts["after"])
    assert past.height == pytest.approx(0.8 * village.listens.height, abs=1)
    assert fold.train.listens.height == past.height
    assert adds_up(fold.train)
    assert pairs(fold.held) == pairs(village.plays(level)) - set(past.select("user", level).rows())


def test_a_given_split_drops_the_users_tags_on_test_artists(village):
    fold = protocols.split_halves(village, "artist", 0)
    test = Listening(artist_plays=table("artist_plays", fold.held.rename({"item": "artist"})))
    tagged = fold.train.replace(taggings=village.taggings)
    assert protocols.split_given(tagged, test, "artist").train.equals(fold.train)


def test_a_subset_keeps_only_its_users_and_their_mutual_friendships(village):
    chosen = village.users["id"].head(12)
    subset = select_users(village, chosen)
    assert set(subset.users["id"]) == set(subset.listens["user"]) == set(chosen)
    mutual = {pair for pair in village.friendships.rows() if set(pair) <= set(chosen)}
    assert set(subset.friendships.rows()) == mutual != set()


def test_data_that_a_protocol_cannot_split_is_named(village):
    single = Listening(artist_plays=village.artist_plays.unique("user"))
    with pytest.raises(DataError, match="at least 5 artists"):
        next(protocols.split_folds(single, "artist", 0))
    with pytest.raises(DataError, match="at least 2 artists"):
        protocols.split_halves(single, "artist", 0)
    with pytest.raises(DataError, match="with times"):
        protocols.split_by_time(single, "artist")
    with pytest.raises(DataError, match="earlier"):
        protocols.split_by_time(village, "artist", 2**33)
