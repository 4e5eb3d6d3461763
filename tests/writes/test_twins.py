"""A dump's listener who is a named user is in the graph once, and nobody else is lost."""

import logging

import pytest

import graphrec
from graphrec.data.tables import Listening
from graphrec.ingest.merging import merge
from graphrec.ingest.merging.edits import without_user
from graphrec.ingest.merging.frames import ids
from graphrec.ingest.merging.reasons import TWIN
from graphrec.ingest.merging.twins import remove_twins, skip_known_twins
from graphrec.ingest.readers import read
from graphrec.store.contents import Contents
from graphrec.writes import narrowing
from tests.dump_files import listen, pack, to_parquet
from tests.samples import write_table

HOUR = 3600


def play(user, count=30, start=0, step=HOUR, title="Song"):
    """The first three songs are by an artist of the title's own."""
    return [
        listen(user, start + step * at, f"Band {at % 5}" if at > 2 else title, f"{title} {at}")
        for at in range(count)
    ]


def write_dump(folder, listens, name="dump.tar"):
    return pack(folder / name, {"0.parquet": to_parquet(listens)})


def write_own(folder, listens, name="own.csv"):
    rows = [("me", one["time"], one["artist"], one["song"]) for one in listens]
    return write_table(folder / name, "user,timestamp,artist,track", rows)


def load(*loads):
    graph = Listening()
    for files in loads:
        merged = merge(graph, skip_known_twins(read(files), graph))
        graph = remove_twins(graph, merged, lambda: ids([])).listening
    return graph


MINE = play(1)
CROWD = [one for user in range(2, 8) for one in play(user, 40, user * 100 * HOUR)[3 + user :]]
# Of the twin's listens that the user lacks, one is of a song that others play.
TWINS = [*MINE, listen(1, -HOUR, "Lone Band", "Lone"), listen(1, -2 * HOUR, "Band 4", "Song 39")]
ELSEWHERE = play(1, 60, 9, 1500, "Own")
PARTY = {"step": 200, "title": "Dance"}


@pytest.mark.parametrize(
    ("own", "theirs", "is_twin"),
    [
        pytest.param(MINE, play(1, start=-240), True, id="stamped at the other end"),
        pytest.param(MINE, MINE + play(1, 90, -100 * HOUR, title="Old"), True, id="longer history"),
        pytest.param(play(1, **PARTY), play(1, **PARTY), True, id="one sitting, to the second"),
        pytest.param(MINE[:19], MINE[:19], False, id="few songs"),
        pytest.param(MINE, play(1, start=600), False, id="ten minutes later"),
        pytest.param(MINE, MINE + ELSEWHERE, True, id="mostly on other players"),
        pytest.param(
            MINE + play(1, 90, 100 * HOUR, title="Between"),
            MINE + ELSEWHERE + play(1, 5, 300 * HOUR, title="Late"),
            True,
            id="and in dumps far apart",
        ),
        pytest.param(
            MINE + play(1, 60, 700, 1500, "Mine"), MINE + ELSEWHERE, False, id="mostly apart"
        ),
        pytest.param(play(1, 99, **PARTY), play(1, 99, 2, **PARTY), False, id="only a party"),
        pytest.param(
            play(1, **PARTY), play(1, **PARTY) + play(1, 1, 9 * HOUR), False, id="one scrobbler"
        ),
        pytest.param(
            play(1, **PARTY) + MINE[-1:], play(1, 30, 2, **PARTY) + MINE[-1:], False, id="a stray"
        ),
    ],
)
def test_who_is_a_twin(tmp_path, own, theirs, is_twin):
    graph = load([write_dump(tmp_path, theirs), write_own(tmp_path, own)])
    assert set(graph.users["id"]) == ({"me"} if is_twin else {"me", "lb-dump:1"})


@pytest.mark.parametrize("order", ["dump first", "dump last", "together", "in parts"])
def test_the_graph_is_as_if_the_dumps_lacked_the_twin(tmp_path, order):
    dump, own = write_dump(tmp_path, TWINS + CROWD), write_own(tmp_path, MINE)
    loads = {
        "dump first": [dump, own],
        "dump last": [own, dump],
        "together": [[dump, own]],
        "in parts": [dump, write_own(tmp_path, MINE[:10], "part.csv"), own],
    }
    later = write_dump(tmp_path, play(1, 5, 900 * HOUR, title="New"), "later.tar")
    crowd = write_dump(tmp_path, CROWD, "crowd.tar")
    graph, expected = load(*loads[order], later), load([crowd, own])
    assert graph.replace(pulls=expected.pulls).equals(expected)
    assert without_user(graph, "me").equals(load(crowd))


def test_a_load_tells_of_the_twin_and_counts_their_rows(tmp_path, caplog):
    dump = write_dump(tmp_path, TWINS + CROWD)
    with graphrec.open(tmp_path / "graph.lbug") as graph, caplog.at_level(logging.INFO):
        graph.load(write_own(tmp_path, MINE))
        for prefix in ("one-", "other-"):
            report = graph.load(dump, prefix=prefix)
            assert (report.stored, report.skipped) == (len(CROWD), {TWIN: len(TWINS)})
    assert caplog.text.count("lb-dump:1 is 'me'") == 1


def test_a_stored_twin_goes_from_the_models_and_others_are_not_read(graph, tmp_path, monkeypatch):
    graph.load(write_dump(tmp_path, TWINS + CROWD))
    graph.export(tmp_path / "backup")
    graph.build("user", "item", level="song")
    asked = []

    def read_and_note(session, users=None):
        asked.append(users)
        return Contents(session, users)

    monkeypatch.setattr(narrowing, "Contents", read_and_note)
    own = write_own(tmp_path, MINE)
    assert graph.load(own, dry_run=True).matched["me"]["known_plays"] == 27
    assert asked == [["me"], ["lb-dump:1", "me"]]
    graph.load(own)
    graph.store.verify()
    assert [model.behind for model in graph.stats().models] == [0, 0]
    items = graph.recommend("me", model="user", level="song")
    assert {reason.id for item in items for reason in item.because} <= {
        f"lb-dump:{user}" for user in range(2, 8)
    }
    assert "Song 39" in [item.name for item in items]
    assert graph.listening().songs.filter(title="Lone").is_empty()

    graph.load(tmp_path / "backup")
    assert "lb-dump:1" not in set(graph.listening().users["id"])
