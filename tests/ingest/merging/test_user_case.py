"""Users whose names differ only in case."""

import polars as pl
import pytest

import graphrec
from graphrec.data.tables import Listening
from graphrec.errors import InputError, SettingError
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import read


def plays(*users, artist="Air"):
    return pl.DataFrame({"user": users, "artist": artist, "plays": 2})


def load(rows, into=None, **options):
    return merge(into or Listening(), read(rows, **options)).listening


def users(listening):
    return sorted(listening.users["id"])


def test_two_spellings_need_a_rule():
    rows = plays("Ann", "ann", "bob")
    with pytest.raises(InputError, match=r"'ann' and 'Ann'.*--user-case merge"):
        load(rows)
    assert users(load(rows, user_case="merge")) == ["ann", "bob"]
    kept = load(rows, user_case="keep")
    assert users(kept) == users(load(rows, kept)) == ["Ann", "ann", "bob"]
    with pytest.raises(SettingError, match="merge or keep"):
        load(rows, user_case="fold")


def test_friends_are_merged_too_and_nobody_befriends_themselves():
    rows = pl.DataFrame({"user": ["ann", "ANN"], "friend": ["Ann", "bob"]})
    merged = merge(Listening(), read(rows, user_case="merge"))
    assert merged.listening.friendships.rows() == [("ann", "bob")]
    assert merged.skipped == {"self-friendship": 1}


def test_a_stored_spelling_wins_and_keeps_its_plays(tmp_path):
    later = plays("émile", artist="Blur")
    with graphrec.open(tmp_path / "music.lbug") as graph:
        graph.load(plays("Émile"))
        with pytest.raises(InputError, match="'Émile' and 'émile'"):
            graph.load(later)
        graph.load(later, user_case="merge")
        listening = graph.listening()
    assert (users(listening), listening.artist_plays.height) == (["Émile"], 2)
