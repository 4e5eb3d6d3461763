"""What a later load does to the counts of an earlier one."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphrec.errors import InputError
from graphrec.ingest.merging.edits import merge_artists, without_user
from graphrec.results import CountChange
from graphrec.runtime.progress import collect_notices
from tests.ingest.merging.loads import MIDNIGHT, NOON, export, in_turn, listens, load, part, plays

AIR = ("ann", "name:air")
SHAPES = {
    "artist": lambda n: listens("user artist plays", ("ann", "Air", n)),
    "song": lambda n: listens("user artist song plays", ("ann", "Air", "Talisman", n)),
    "place": lambda n: listens("user artist plays country", ("ann", "Air", n, "FR")),
    "day": lambda n: listens("user artist plays time date_only", ("ann", "Air", n, MIDNIGHT, True)),
    "moment": lambda n: listens("user artist plays time", ("ann", "Air", n, NOON)),
    "tag": lambda n: part("tags", "user artist tag count", ("ann", "Air", "calm", n)),
}
count = SHAPES["artist"]


def total(graph):
    return graph.artist_plays["plays"].sum() + graph.taggings["count"].sum()


def days(*rows):
    """Rows of a day's number, a count and a country."""
    rows = [("ann", "Air", MIDNIGHT + day * 86_400, True, *rest) for day, *rest in rows]
    return listens("user artist time date_only plays country", *rows)


@pytest.fixture(params=SHAPES)
def file(request):
    return SHAPES[request.param]


def test_a_lower_count_stops_the_load(file):
    with pytest.raises(
        InputError, match=r"(?s)ann, Air.*: 500 to 3.*--counts add.*--counts replace"
    ):
        in_turn(file(500), file(3))


def test_a_new_period_is_added_once(file):
    graph = in_turn(file(3), file(3), file(500), into=in_turn(file(500)), counts="add")
    assert total(graph) == 503
    assert in_turn(file(500), file(3), into=graph).equals(graph)


def test_new_totals_replace_and_the_old_file_can_be_added_back(file):
    merged = load(file(3), into=in_turn(file(500)), counts="replace")
    assert (total(merged.listening), merged.raised, merged.lowered) == (3, 0, 1)
    assert total(in_turn(file(500), file(500), into=merged.listening, counts="add")) == 503


def test_a_raised_count_is_reported_and_its_old_file_no_longer_fits(file):
    merged = load(file(500), into=in_turn(file(3)))
    (example,) = merged.examples
    assert (total(merged.listening), merged.raised, example.before, example.after) == (
        500,
        1,
        3,
        500,
    )
    with pytest.raises(InputError, match="500 to 3"):
        load(file(3), into=merged.listening)


@pytest.mark.parametrize("counts", [None, "replace"])
def test_rows_with_no_count_lower_none(file, counts):
    assert total(in_turn(file(500), file(None), counts=counts)) == 500


@pytest.mark.parametrize("counts", [None, "add", "replace"])
def test_a_copy_in_the_same_load_counts_once(file, counts):
    assert load(file(5), file(5), counts=counts).listening.equals(in_turn(file(5)))


def test_a_copy_is_known_in_any_order_of_rows_and_columns():
    one = listens("user artist plays", ("ann", "Air", 5), ("bob", "Low", 2))
    copy = listens("plays artist user", (2, "Low", "bob"), (5, "Air", "ann"))
    swapped = listens("user artist plays", ("ann", "Air", 2), ("bob", "Low", 5))
    assert load(one, copy).skipped == {"copy of another file": 2}
    assert total(load(one, copy, swapped).listening) == 14


def test_a_period_in_which_one_user_repeats_their_counts_is_still_new():
    months = [listens("user artist plays", ("ann", "Air", 3), ("bob", "Air", n)) for n in (1, 2)]
    graph = in_turn(*months, counts="add")
    assert plays(graph)[AIR] == 6
    assert in_turn(*months, into=without_user(graph, "ann"), counts="add").equals(graph)


def test_the_listens_and_songs_of_a_new_period_add_to_an_artists_count():
    later = [SHAPES["song"](3), days((0, 4, None)), export("lastfm", ("Air", "B", 0), user="ann")]
    assert plays(in_turn(count(500), *later, *later, counts="add")) == {AIR: 508}


def test_a_count_below_the_timed_listens_lowers_nothing():
    heard = export("lastfm", ("Air", "A", 0), ("Air", "A", 300), user="ann")
    assert plays(in_turn(heard, count(1))) == {AIR: 2}
    assert load(count(9), into=in_turn(heard)).examples == [CountChange("ann", "Air", 2, 9)]


def test_uncounted_rows_that_add_nothing_are_mentioned():
    with collect_notices() as notices:
        in_turn(count(500), count(None))
    assert "--counts add" in notices[0]


def test_a_total_without_places_keeps_the_stored_ones_while_they_fit():
    graph = in_turn(SHAPES["place"](5), count(7))
    assert graph.listens.select("country", "plays").rows() == [("FR", 5)]
    assert total(in_turn(count(2), into=graph, counts="replace")) == 2


def test_a_merged_artists_count_follows_the_same_rules():
    other = listens("user artist plays", ("ann", "Air French Band", 5))
    graph = merge_artists(in_turn(count(10), other), "name:air", "name:air french band")
    assert in_turn(count(10), other, into=graph).equals(graph)
    with pytest.raises(InputError, match="15 to 12"):
        load(count(12), into=graph)
    assert plays(in_turn(count(12), into=graph, counts="replace")) == {AIR: 12}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(0, 30, None), (0, 4, None)], 34),
        ([(0, None, None)] * 3, 3),
        ([(0, 2, "FI"), (0, 2, "SE"), (0, 2, None), (1, 1, "FI")], 7),
    ],
)
def test_the_rows_of_a_day_add_up_once(rows, expected):
    graph = in_turn(days(*rows))
    assert plays(graph) == {AIR: expected}
    again = load(days(*rows), into=graph)
    assert again.listening.equals(graph)
    assert again.skipped == {"already in the graph": len(rows)}


def test_exports_by_day_that_overlap_count_the_overlap_once():
    early, late = days(*[(0, None, None)] * 2), days(*[(0, None, None)] * 3, (1, None, None))
    assert plays(load(early, late).listening) == plays(in_turn(late, early)) == {AIR: 4}
    assert plays(load(days((0, 30, None)), days((0, 4, None))).listening) == {AIR: 34}


def test_a_clock_at_midnight_is_still_one_moment():
    row = ("ann", "Air", MIDNIGHT)
    assert plays(in_turn(listens("user artist time", row, row))) == {AIR: 1}


def test_undated_plays_of_an_export_add_to_its_dated_ones():
    def scrobbles(*times):
        rows = [("ann", "Air", "A", time) for time in times]
        return listens("user artist song time", *rows, source="lastfm")

    older, newer = scrobbles(None, None, NOON), scrobbles(None, None, NOON, NOON + 300)
    assert plays(in_turn(older)) == {AIR: 3}
    assert plays(in_turn(older, newer)) == plays(load(older, newer).listening) == {AIR: 4}


ROWS = st.tuples(
    st.sampled_from(["ann", "bob"]),
    st.sampled_from(["air", "low"]),
    st.sampled_from([None, "a", "b"]),
    st.sampled_from([None, MIDNIGHT, MIDNIGHT + 86_400]),
    st.sampled_from([None, "FI"]),
    st.sampled_from([None, 2, 30]),
)


@settings(max_examples=10)
@given(
    st.lists(st.lists(ROWS, min_size=1, max_size=4), min_size=1, max_size=3, unique_by=frozenset)
)
def test_added_files_give_the_sum_of_their_rows(tables):
    columns = "user artist song time country plays date_only"
    files = [listens(columns, *((*row, row[3] is not None) for row in rows)) for rows in tables]
    expected = Counter()
    for user, artist, *_, number in (row for rows in tables for row in rows):
        expected[user, f"name:{artist}"] += number or 1
    assert plays(in_turn(*files, *files[:1], counts="add")) == expected
    if len(files) == 1:
        assert plays(in_turn(*files)) == expected


def test_only_a_superseded_file_is_added_back():
    graph = in_turn(count(5), into=in_turn(count(5), count(3), counts="add"), counts="replace")
    for _ in range(2):
        graph = load(count(5), count(3), into=graph, counts="add").listening
        assert total(graph) == 8


def test_rows_that_a_larger_count_absorbed_can_still_be_added():
    graph = in_turn(count(500), count(None))
    assert total(in_turn(count(None), count(None), into=graph, counts="add")) == 501


@pytest.mark.parametrize("totals", [["artist"], ["song"], ["song", "artist"]])
@pytest.mark.parametrize("time", [MIDNIGHT, NOON])
def test_dated_counts_that_a_larger_count_absorbed_can_still_be_added(totals, time):
    rows = [("ann", artist, "Talisman", 3, time, time == MIDNIGHT) for artist in ("Air", "Low")]
    period = listens("user artist song plays time date_only", *rows)
    start = in_turn(*(SHAPES[shape](500 + more) for more, shape in enumerate(totals)))
    with collect_notices() as notices:
        graph = in_turn(period, period, into=start)
    assert plays(graph)[AIR] == plays(start)[AIR] and "--counts add" in notices[0]
    added = in_turn(period, period, into=graph, counts="add")
    assert plays(added) == {AIR: plays(start)[AIR] + 3, ("ann", "name:low"): 3}
    assert added.equals(in_turn(period, into=start, counts="add"))


@pytest.mark.parametrize(("rows", "names"), [(1, ("jan.csv", "jan (1).csv")), (5, ("a", "b"))])
def test_a_file_that_grew_counts_once_or_is_refused(rows, names):
    first = [("ann", f"Band {number}", 5) for number in range(rows)]
    later = [(user, artist.upper(), n) for user, artist, n in first] + [("bob", "Low", 1)]
    old, new = (
        listens("user artist plays", *r, file=f) for r, f in zip((first, later), names, strict=True)
    )
    assert total(load(old, new).listening) == total(in_turn(old, new)) == 5 * rows + 1
    with pytest.raises(InputError, match="count them twice"):
        in_turn(old, new, counts="add")


def test_a_file_is_on_record_for_all_its_users_where_one_count_absorbs_it():
    rows = ("ann", "Air", MIDNIGHT, True), ("bob", "Air", NOON, False)
    file = listens("user artist time date_only", *rows)
    once = in_turn(count(5), file)
    assert load(file, into=once).listening.equals(once)
