from itertools import permutations

import pytest

from graphrec.errors import InputError
from graphrec.ingest.merging import frames
from graphrec.ingest.merging.clocks import WINDOW
from tests.ingest.merging.loads import NOON, catalogue, export, in_turn, listens, load, part, plays

ADA = ("me", "name:ada")


def heard(source, *seconds):
    return export(source, *(("Ada", "Song", second) for second in seconds))


def count(number):
    return listens("user artist song plays", ("me", "Ada", "Song", number))


def test_counts_add_up_within_a_load():
    graph = load(count(3), count(4), listens("user artist song", ("me", "Ada", "Song"))).listening
    assert plays(graph) == {ADA: 8}


def test_long_tables_add_up_slice_by_slice(monkeypatch):
    monkeypatch.setattr(frames, "ROWS_AT_ONCE", 7)
    rows = [(f"u{number % 10}", "1") for number in range(40)]
    assert plays(in_turn(listens("user artist_id", *rows))) == dict.fromkeys(rows, 4)


def test_rows_with_and_without_a_song_add_up_in_one_file():
    rows = listens("user artist song plays", ("me", "Ada", "Song", 3), ("me", "Ada", None, 2))
    assert plays(in_turn(rows, rows)) == {ADA: 5}


@pytest.mark.parametrize(("counted", "total"), [(1, 2), (2, 2), (9, 9)])
@pytest.mark.parametrize("columns", ["user artist song plays", "user artist plays"])
def test_the_larger_of_a_count_and_timed_listens_stands(columns, counted, total):
    row = ("me", "Ada", "Song", counted) if "song" in columns else ("me", "Ada", counted)
    for order in permutations([listens(columns, row), heard("lastfm", 0, 300)]):
        assert plays(in_turn(*order)) == {ADA: total}


def test_located_counts_add_up_and_are_replaced():
    columns = "user artist plays country"
    first = listens(columns, ("me", "Ada", 1, "FI"), ("me", "Ada", 2, "FI"), ("me", "Ada", 4, "SE"))
    graph = in_turn(first, first)
    assert set(graph.listens.select("country", "plays").rows()) == {("FI", 3), ("SE", 4)}
    moved = load(listens(columns, ("me", "Ada", 7, "NO")), into=graph)
    assert moved.listening.listens.select("country", "plays").rows() == [("NO", 7)]
    assert (moved.stored, plays(moved.listening)) == (1, {ADA: 7})


def test_one_kind_of_export_repeats_only_within_seconds():
    merged = load(heard("lastfm", 1, 2, 31), heard("lastfm", 2))
    assert (merged.stored, merged.skipped) == (2, {"repeats another row": 2})


@pytest.mark.parametrize(
    ("other", "seconds", "total"),
    [
        ("spotify-account", 0, 1),
        ("spotify-account", 60, 2),
        ("spotify-account", -60, 2),
        ("lastfm", 31 - WINDOW, 1),
        ("lastfm", 30 - WINDOW, 2),
        ("rockbox", 31 + WINDOW, 1),
        ("rockbox", 32 + WINDOW, 2),
    ],
)
def test_the_window_between_kinds(other, seconds, total):
    merged = load(heard("spotify-extended", 31), heard(other, seconds))
    assert plays(merged.listening) == {ADA: total}
    assert merged.skipped["same listen in another export"] == 2 - total


def test_repeat_plays_survive_in_any_order_and_reloads_change_nothing():
    exports = [
        heard("spotify-extended", 200, 400, 600),
        heard("spotify-account", 360, 600, 780),
        heard("lastfm", 0, 200, 400, 600, 800),
    ]
    graph = load(*exports).listening
    assert plays(graph) == {ADA: 5}
    assert all(in_turn(*order).equals(graph) for order in permutations(exports))
    for one in exports:
        again = load(one, into=graph)
        assert again.listening.equals(graph)
        assert again.skipped == {"already in the graph": one.rows.height}


def test_the_listen_with_a_place_is_kept():
    placed = listens(
        "user artist song time latitude longitude", ("me", "Ada", "Song", NOON, 60, 25)
    )
    for order in permutations([placed, heard("spotify-extended", 200)]):
        assert in_turn(*order).listens.select("time", "country").rows() == [(NOON, "FI")]


def test_friends_become_users_and_each_pair_is_stored_once():
    merged = load(part("friendships", "user friend", ("9", "10"), ("10", "9")))
    assert merged.listening.friendships.rows() == [("10", "9")]
    assert (merged.stored, merged.skipped) == (1, {"friendship listed twice": 1})


def test_a_later_home_replaces_the_whole_earlier_one():
    graph = in_turn(part("homes", "user latitude longitude", ("me", 60.17, 24.94)), count(1))
    assert graph.users.select("country", "state").rows() == [("FI", "Uusimaa")]
    graph = in_turn(part("homes", "user country", ("me", "SE")), into=graph)
    assert graph.users.rows() == [("me", None, None, None, "SE", None)]


def test_tag_counts_add_up_and_are_replaced():
    tags = part("tags", "artist_id tag", ("7", "folk"), ("7", "folk"), ("8", "folk"))
    merged = load(catalogue(("7", "Ada")), tags)
    assert merged.listening.taggings.rows() == [(None, "7", "folk", 2)]
    assert merged.skipped == {"tag of an unknown artist": 1}
    fewer = part("tags", "artist tag count", ("ada", "folk", 1))
    graph = in_turn(fewer, into=merged.listening, counts="replace")
    assert graph.taggings.rows() == [(None, "7", "folk", 1)]


def test_tags_of_nobody_known_are_an_error():
    with pytest.raises(InputError, match="does not know"):
        load(part("tags", "artist_id tag", ("7", "folk")))
