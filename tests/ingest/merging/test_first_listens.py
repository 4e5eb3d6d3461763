"""Listens that reach an undated count may be other plays, so their first is no first listen."""

import pytest

from graphrec.data.dataset import Dataset
from graphrec.data.tables import Listening
from graphrec.ingest.merging import merge
from graphrec.store.derived import derive_plays
from tests.ingest.merging.loads import (
    NOON,
    backup,
    export,
    graphs_of_each_order,
    in_turn,
    listens,
    load,
    plays,
)

EARLY = export("lastfm", ("Air", "One", 0), ("Low", "Two", 3000))
LATE = export("lastfm", ("Air", "One", 6000))
COUNTS = {
    "artist": lambda n: listens("user artist plays", ("me", "Air", n)),
    "song": lambda n: listens("user artist song plays", ("me", "Air", "One", n)),
    "place": lambda n: listens("user artist plays country", ("me", "Air", n, "FR")),
}


def list_dated(graph):
    """The artists with a first listen, on which the edges and the models must agree."""
    dated = derive_plays(graph, "artist").drop_nulls("first_played")
    first = Dataset(graph, "artist").play_times.first
    assert sorted(first[first > 0]) == sorted(dated["first_played"])
    return set(dated["item"])


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("shape", COUNTS)
def test_no_order_of_loads_dates_what_had_an_undated_count(shape, count):
    parts = COUNTS[shape](count), EARLY, LATE
    together = load(*parts).listening
    assert plays(together)["me", "name:air"] == max(count, 2)
    assert list_dated(together) == {"name:low"}
    for graph in graphs_of_each_order(*([part] for part in parts), into=Listening()):
        assert graph.replace(count_files=together.count_files).equals(together)


@pytest.mark.parametrize("shape", COUNTS)
def test_backups_and_repeated_loads_keep_it_undated(shape):
    counted, heard = in_turn(COUNTS[shape](1)), in_turn(EARLY)
    both = in_turn(EARLY, into=counted)
    for graph, other in (counted, heard), (heard, counted), (heard, both), (both, both):
        assert merge(graph, backup(other)).listening.equals(both)
    assert in_turn(COUNTS[shape](1), EARLY, into=both).equals(both)


def test_an_artists_count_outlasts_that_of_its_song():
    graph = in_turn(COUNTS["artist"](1), export("lastfm", ("Air", "Other", 0)), LATE, EARLY)
    assert list_dated(graph) == {"name:low"}
    assert derive_plays(graph, "song")["first_played"].null_count() == 0


@pytest.mark.parametrize(("unheard", "dated"), [([], 4), ([("me", "Unheard", 1)], 0)])
def test_totals_that_the_listens_plainly_add_up_to_take_no_date_away(unheard, dated):
    totals = {"A": 2, "B": 3, "C": 2, "D": 1}
    heard = [artist for artist, count in totals.items() for _ in range(count)] + ["D"]
    history = listens("user artist time", *(("me", a, NOON + at) for at, a in enumerate(heard)))
    counts = listens("user artist plays", *(("me", *row) for row in totals.items()), *unheard)
    for graph in graphs_of_each_order([history], [counts], into=Listening()):
        assert len(list_dated(graph)) == dated
