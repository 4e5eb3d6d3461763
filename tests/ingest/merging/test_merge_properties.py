"""Random loads, drawn from so few names and ids that they keep running into one another."""

from functools import partial
from unittest.mock import patch

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from graphrec.data.tables import Listening
from graphrec.errors import InputError
from graphrec.ingest.merging import frames, merge, users_touched
from graphrec.ingest.merging.edits import merge_artists, without_user
from graphrec.ingest.merging.reach import list_dropped
from graphrec.ingest.merging.slices import filter_plays, rejoin
from graphrec.ingest.readers import dumps
from tests.ingest.merging.loads import (
    MIDNIGHT,
    NOON,
    backup,
    batch,
    check_sound,
    export,
    in_turn,
    part,
)

SOURCES = ["spotify-extended", "spotify-account", "lastfm", "maloja"]
VALUES = {
    "user": ["u", "v", "w"],
    "friend": ["a", "z"],
    "artist": ["Ada", "ADA", "Bo, Cy", "Bo Cy", "1", "Ada ft. Bo", "[unknown]"],
    "artist_id": ["1", "2", "name:ada"],
    "artist_mbid": [None, "m1", "m2"],
    "song": ["One", "one", "Two", "Two (feat. Bo)"],
    "song_mbid": [None, "r1", "r2"],
    "song_id": ["S1", "S2"],
    "plays": [1, 2, 7, None],
    "count": [1, 3],
    "time": [NOON, NOON + 30, NOON + 800, NOON + 1500, MIDNIGHT, None],
    "earliest": [NOON - 300],
    "start": [NOON],
    "end": [NOON + 20, NOON + 800],
    "country": [None, "FI", "SE"],
    "tag": ["folk", "jazz"],
}
SHAPES = [
    ("listens", "user artist song time country"),
    ("listens", "user artist artist_mbid song time"),
    ("listens", "user artist song song_mbid time"),
    ("listens", "user artist plays country"),
    ("listens", "user artist song plays"),
    ("listens", "user artist_id plays"),
    ("listens", "user artist_id song plays time"),
    ("listens", "user artist_id artist"),
    ("listens", "user song_id plays time"),
    ("listens", "user song_id song artist"),
    ("listens", "user artist plays time country"),
    ("private_spans", "user earliest start end"),
    ("artists", "artist_id artist artist_mbid"),
    ("songs", "song_id song artist"),
    ("songs", "song_id song artist_id"),
    ("friendships", "user friend"),
    ("homes", "user country"),
    ("tags", "user artist tag count"),
]


@st.composite
def parts(draw):
    table, columns = draw(st.sampled_from(SHAPES))
    row = st.tuples(*(st.sampled_from(VALUES[column]) for column in columns.split()))
    rows = draw(st.lists(row, min_size=1, max_size=4))
    source = draw(st.sampled_from(["table", *SOURCES])) if "time" in columns else "table"
    if "time" in columns and source == "table":
        rows = [(*row, MIDNIGHT in row) for row in rows]
        columns += " date_only"
    elif source != "table":  # exports state no counts
        rows = [
            [None if n == "plays" else v for n, v in zip(columns.split(), row, strict=True)]
            for row in rows
        ]
    return part(
        table, columns, *rows, source=source, origin=draw(st.sampled_from([None, None, "x"]))
    )


loads = st.lists(parts(), min_size=1, max_size=3).map(lambda drawn: batch(*drawn))


def attempt(graph, load, counts=None):
    try:
        merged = merge(graph, load, counts=counts)
    except InputError as error:
        assert "--prefix" in str(error) or (counts is None and "--counts add" in str(error))
        return None
    check_sound(merged.listening)
    assert 0 <= merged.stored == load.read - merged.skipped.total()
    return merged


@st.composite
def graphs(draw):
    graph = Listening()
    for load in draw(st.lists(loads, min_size=1, max_size=2)):
        if merged := attempt(graph, load):
            graph = merged.listening
    if graph.artists.height > 1 and draw(st.booleans()):
        keep, drop, *_ = draw(st.permutations(sorted(graph.artists["id"])))
        graph = merge_artists(graph, keep, drop)
        check_sound(graph)
    return graph


# Drawing a graph takes several merges, so each one serves many checks.
@settings(max_examples=20)
@given(graphs(), loads, st.sampled_from([None, "add", "replace"]), parts())
def test_any_graph_takes_loads_and_forgets_users(graph, load, counts, one):
    if once := attempt(graph, load, counts):
        check_loading_twice_changes_nothing(once, load, counts)
        check_slices_of_users_give_the_same_result(graph, once, load, counts)
    check_the_touched_users_rows_are_enough(graph, batch(one))
    check_a_forgotten_user_is_in_no_table(graph)


def check_loading_twice_changes_nothing(once, load, counts):
    twice = merge(once.listening, load, counts=counts)
    assert twice.listening.equals(once.listening)
    assert twice.stored == twice.raised == twice.lowered == 0


def check_slices_of_users_give_the_same_result(graph, whole, load, counts):
    with patch.object(frames, "ROWS_AT_ONCE", 3):
        sliced = merge(graph, load, counts=counts)
    assert sliced.listening.equals(whole.listening)
    assert sliced.skipped == whole.skipped


def list_people(graph):
    return set(graph.users.filter(pl.col("origin").is_null())["id"])


def edit_narrowly(graph, users, apply, list_unsettled):
    """As a write does it. Returns the outcome, and the plays that it never saw."""
    theirs = pl.col("user").is_in(list(users))
    outcome = apply(filter_plays(graph, theirs))
    items = list_unsettled(outcome)
    needed = list_people(graph) if items.height else set()
    for level in ("artist", "song"):
        needed.update(getattr(graph, f"{level}_plays").join(items, level)["user"])
    if needed <= set(users):
        return outcome, filter_plays(graph, ~theirs)
    return edit_narrowly(graph, needed.union(users), apply, list_unsettled)


def check_the_touched_users_rows_are_enough(graph, load):
    owners = set(graph.private_spans["user"])
    users = users_touched(load, with_sessions=owners, people=list_people(graph))
    if users is not None and (whole := attempt(graph, load)):
        apply = partial(merge, batch=load)
        narrow, unread = edit_narrowly(graph, users, apply, lambda merged: merged.unsettled)
        assert rejoin(narrow.listening, unread).equals(whole.listening)
        assert (narrow.skipped, narrow.matched) == (whole.skipped, whole.matched)


def check_the_listeners_of_what_a_merge_drops_are_enough(graph):
    if graph.artists.height > 1:
        keep, *_, drop = sorted(graph.artists["id"])
        apply = partial(merge_artists, keep=keep, drop=drop)
        narrow, unread = edit_narrowly(graph, [], apply, partial(list_dropped, graph))
        assert rejoin(narrow, unread).equals(apply(graph))


def check_a_forgotten_user_is_in_no_table(graph):
    for user in sorted(graph.users["id"])[:1]:
        rest = without_user(graph, user)
        check_sound(rest)
        assert set(rest.users["id"]) == set(graph.users["id"]) - {user}


@st.composite
def dump_parts(draw):
    columns = "user artist artist_mbid song song_mbid time"
    values = VALUES | {"user": ["d1", "d2", "d3", "d4"], "time": [NOON, NOON + 30, NOON + 800]}
    row = st.tuples(*(st.sampled_from(values[column]) for column in columns.split()))
    rows = draw(st.lists(row, min_size=1, max_size=6))
    return part("listens", columns, *rows, source=dumps.SOURCE, origin=dumps.SOURCE)


@settings(max_examples=5)
@given(graphs(), dump_parts(), parts() | dump_parts())
def test_a_crowd_need_not_be_read_whole(graph, crowd, one):
    graph = merge(graph, batch(crowd)).listening
    check_the_touched_users_rows_are_enough(graph, batch(one))
    check_the_listeners_of_what_a_merge_drops_are_enough(graph)


@settings(max_examples=7)
@given(graphs(), graphs())
def test_a_backup_joins_a_graph_once(graph, saved):
    assert merge(Listening(), backup(saved)).listening.equals(saved)
    assert merge(saved, backup(saved)).listening.equals(saved)
    if once := attempt(graph, backup(saved)):
        assert merge(once.listening, backup(saved)).listening.equals(once.listening)
        assert set(once.listening.users["id"]) == {*graph.users["id"], *saved.users["id"]}


@settings(max_examples=6)
@given(st.lists(st.sets(st.integers(0, 200), min_size=1), min_size=4, max_size=4), st.data())
def test_overlapping_exports_give_one_result_in_any_order(times, data):
    exports = [
        export(source, *(("Ada", "One", 15 * step) for step in steps))
        for source, steps in zip(SOURCES, times, strict=True)
    ]
    graph = merge(Listening(), batch(*exports)).listening
    assert in_turn(*data.draw(st.permutations(exports)), exports[0]).equals(graph)
    assert graph.listens.height >= max(map(len, times))
