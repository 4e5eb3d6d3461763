"""Events and tombstones, on tables alone."""

import json
import random
from datetime import UTC, datetime
from functools import reduce
from itertools import pairwise

import polars as pl
import pytest

from graphrec.data.dataset import Dataset
from graphrec.data.events import Event
from graphrec.data.tables import Listening, table
from graphrec.errors import InputError
from graphrec.ingest.merging import merge
from graphrec.ingest.merging.directory import Directory
from graphrec.ingest.merging.edits import merge_artists
from graphrec.ingest.merging.events import apply_events
from graphrec.ingest.readers import Batch, Part, read
from graphrec.store.derived import derive_plays
from graphrec.writes.forgetting import without_users
from tests.samples import write_table
from tests.writes.events import START, draw_events, item, listens

JOINED = apply_events(
    Listening(), [Event(0, user, "join", {}) for user in ("ann", "bob")]
).listening


def apply(graph, *events):
    return apply_events(graph, [Event(0, "ann", *event) for event in events]).listening


def restore(graph, *backups):
    return merge(graph, Batch(backups=list(backups))).listening


def plays(graph, level="artist"):
    return dict(graph.plays(level).filter(user="ann").drop("user").rows())


@pytest.mark.parametrize("seed", range(3))
def test_any_cut_into_batches_gives_the_same_graph(seed):
    draw = random.Random(seed)
    events, graph = draw_events(draw, 16), JOINED
    for start, stop in pairwise([0, *sorted(draw.sample(range(1, 16), 5)), 16]):
        graph = apply_events(graph, events[start:stop]).listening
    assert graph.listens.height
    assert graph.equals(apply_events(JOINED, events).listening)


def test_a_faulty_or_idle_event_costs_no_other():
    graph = apply(
        JOINED,
        ("listens", listens(("Air", "One", 0))),
        ("listens", {"listens": None}),
        ("listens", {"listens": [{"artist": "Low", "time": "never"}]}),
        ("listens", listens(("Air", "One", 200))),
        ("mark", {}),
        ("mark", item("Gone", mark="love")),
        ("know", item("Gone", known=False) | {"id": "gone"}),
        ("delete", item("Air", "Gone", time=START)),
        ("friend", {}, "gone"),
    )
    assert graph.equals(apply(JOINED, ("listens", listens(("Air", "One", 0), ("Air", "One", 200)))))
    assert plays(graph) == {"name:air": 2}


def test_names_find_what_a_scrobble_with_them_brought():
    credit = "Air feat. Low", "One (feat. Low)"
    heard = listens((*credit, 0), (*credit, 5), ("Various Artists", "Two", 300))
    graph = apply(JOINED, ("listens", heard), ("mark", item(*credit, mark="love")))
    assert graph.song_loves.rows() == [("ann", "name:air/one")]
    assert graph.listens.height == 2
    rest = apply(
        graph,
        ("mark", item(*credit, mark=None)),
        ("delete", item("Another Credit", "ONE", time=START + 5)),
        ("delete", item("Various Artists", "Two", time=START + 300)),
    )
    assert rest.replace(deletions=table("deletions")).equals(JOINED)


def test_knowing_is_one_play_that_can_be_taken_back():
    rows = pl.DataFrame({"user": "ann", "artist": ["Low", "Elm"], "plays": [5, 2]})
    graph = merge_artists(merge(JOINED, read([rows])).listening, "name:low", "name:elm")
    graph = apply(graph, ("listens", listens(("Air", "One", 0))))
    names = [item("Air"), item("Air", "One"), item("?") | {"id": "name:elm"}, item("New")]
    known = apply(graph, *(("know", each | {"known": True}) for each in names))
    assert plays(known) == {"name:air": 1, "name:low": 7, "name:new": 1}
    assert apply(known, *(("know", each | {"known": False}) for each in names)).equals(graph)
    again = [("know", item("New", known=each) | {"id": "name:new"}) for each in (False, True)]
    assert apply(known, *again).equals(known)
    assert apply(graph, ("mark", names[2] | {"mark": "hide"})).hides.rows() == [("ann", "name:low")]


@pytest.mark.parametrize("song", [None, "One"])
@pytest.mark.parametrize("crowd", [[], [{"user": "bob", "artist": "Air", "song": "One"}]])
def test_a_scrobble_of_what_was_known_is_no_find(song, crowd):
    graph = merge(JOINED, read([pl.DataFrame(crowd)])).listening if crowd else JOINED
    heard = listens(("Air", "One", 0), ("Low", "Two", 300))
    graph = apply(graph, ("know", item("Air", song, known=True)), ("listens", heard))
    for restored in graph, restore(JOINED, graph):
        rows = derive_plays(restored, "artist").filter(user="ann").drop("user").rows()
        assert sorted(rows) == [("name:air", 1, None, START), ("name:low", 1, *[START + 300] * 2)]
        times = Dataset(restored, "artist").play_times
        assert (times.first.sum(), times.last.sum()) == (START + 300, 2 * START + 300)


@pytest.mark.parametrize("song", [None, "One"])
def test_scrobbles_that_reach_an_undated_count_are_no_find(song):
    rows = pl.DataFrame({"user": "ann", "artist": "Air", "plays": 2})
    graph = merge(JOINED, read([rows.with_columns(song=pl.lit(song)) if song else rows])).listening
    for at, total in (0, 2), (300, 2), (600, 3):
        graph = apply(graph, ("listens", listens(("Air", "One", at))))
        assert derive_plays(graph, "artist").rows() == [
            ("ann", "name:air", total, None, START + at)
        ]


def test_no_export_doubles_a_scrobble_or_brings_back_a_deleted_one(tmp_path):
    heard = [("Air", "One", 0), ("Air", "One", 200), ("Air", "One", 400), ("Low", "Two", 600)]
    ended = (datetime.fromtimestamp(START + at + 200, UTC).isoformat() for *_, at in heard)
    spotify = [
        {
            "ts": time,
            "ms_played": 200_000,
            "master_metadata_album_artist_name": artist,
            "master_metadata_track_name": song,
        }
        for time, (artist, song, _) in zip(ended, heard, strict=True)
    ]
    (tmp_path / "spotify.json").write_text(json.dumps(spotify))
    rows = [(START + at + 2, artist.upper(), song) for artist, song, at in heard[:3]]
    rows.append((START + 602, "Low & Friends", "Two - Remastered"))
    files = tmp_path / "spotify.json", write_table(tmp_path / "a.csv", "uts,artist,track", rows)
    batch = read(files, user="ann")

    before = apply(JOINED, ("listens", listens(*heard)))
    full = merge(before, batch).listening
    assert full.listens.height == 4
    deletes = [("delete", item(a, song, time=START + at)) for a, song, at in heard[1::2]]
    after = apply(before, *deletes, ("listens", listens(*heard)))
    loaded = merge(after, batch)
    assert loaded.skipped["listen that was deleted"] == 4
    for graph in (loaded.listening, restore(after, full), restore(Listening(), full, after)):
        assert plays(graph) == {"name:air": 2}
        assert graph.artists.height == graph.songs.height == 1
    assert restore(before, after).equals(before)


def test_an_ended_friendship_stays_ended_until_it_is_made_again():
    friends = apply(JOINED, ("friend", {}, "bob"))
    ended = restore(Listening(), apply(friends, ("unfriend", {}, "bob")))
    loaded = merge(ended, read([pl.DataFrame({"user": ["bob"], "friend": ["ann"]})]))
    assert loaded.skipped == {"friendship that was ended": 1}
    assert loaded.listening.equals(ended)
    assert restore(ended, friends).equals(ended)
    assert restore(friends, ended).equals(friends)
    assert apply(ended, ("friend", {}, "bob")).equals(friends)


def test_a_forgotten_user_returns_by_no_name_account_or_number():
    accounts = [("lastfm", "annie"), ("listenbrainz-dump", "lb-dump:7")]
    pulls = [{"user": "ann", "service": service, "account": one} for service, one in accounts]
    before = apply(JOINED, ("listens", listens(("Air", "One", 0))))
    before = before.replace(pulls=table("pulls", pulls))
    gone = without_users(before, ["ann"])
    assert "ann" not in str([rows.rows() for rows in gone.tables().values()])
    assert restore(gone, before).equals(gone)
    twin = table("users", {"id": ["bob", "lb-dump:7"], "origin": [None, "listenbrainz-dump"]})
    assert restore(gone, Listening(users=twin)).equals(gone)
    assert restore(before, gone).equals(before)
    assert apply(gone, ("listens", listens(("Air", "One", 0)))).equals(gone)
    assert apply(gone, ("join", {})).equals(JOINED)

    loaded = merge(gone, read([pl.DataFrame({"user": ["ANN", "bob"], "artist": ["Air", "Low"]})]))
    assert (loaded.stored, loaded.skipped) == (1, {"user who was forgotten": 1})
    assert loaded.listening.artists["name"].to_list() == ["Low"]
    for source, name in [("table", "ann"), *accounts]:
        rows = table("listens", {"user": [name], "artist": ["Air"]}).select("user", "artist")
        with pytest.raises(InputError, match="unforget"):
            merge(gone, Batch([Part("listens", rows, "old", source)]))


@pytest.mark.parametrize("cut", [1, 5], ids=["one by one", "at once"])
def test_a_members_wrong_mbids_join_nothing_of_anothers(cut):
    songs = [("Low", "Words"), ("Low", "Lullaby"), ("Can", "Mushroom")]
    heard = listens(*((*song, 1000 * at) for at, song in enumerate(songs)))
    graph = before = apply_events(JOINED, [Event(0, "bob", "listens", heard)]).listening
    songs += [("Low", "Words - Mono"), ("ロウ", "Words")]
    mbid = "00000001-1111-4111-8111-111111111111"
    rows = listens(*((*song, 1000 * at) for at, song in enumerate(songs)))["listens"]
    rows = [row | {"artist_mbid": mbid, "song_mbid": mbid} for row in rows]
    for at in range(0, len(rows), cut):
        graph = apply(graph, ("listens", {"listens": rows[at : at + cut]}))
    assert sorted(graph.song_plays.filter(user="bob").rows()) == sorted(before.song_plays.rows())
    assert plays(graph) == {"name:low": 4, "name:can": 1}
    assert plays(graph, "song")["name:low/words"] == 3


def test_no_file_with_local_times_makes_a_scrobble_fail(tmp_path):
    def routine(shift):
        days = range(0, 6 * 86_400, 86_400)
        return [("Air", f"Song {n}", day + 200 * n + shift) for day in days for n in range(3)]

    rows = [
        ("ann", artist, song, f"{datetime.fromtimestamp(START + at, UTC):%Y-%m-%d %H:%M:%S}")
        for artist, song, at in routine(7200)
    ]
    local = read([write_table(tmp_path / "local.csv", "user,artist,song,time", rows)])
    scrobbles = "listens", listens(*routine(0))
    with pytest.raises(InputError, match="--timezone"):
        merge(apply(JOINED, scrobbles), local)
    assert apply(merge(JOINED, local).listening, scrobbles).listens.height == 2 * len(rows)


def test_artists_that_are_typed_together_count_once_each():
    typed = [("know", item(name, known=True)) for name in ("Air", "Low", "AIR", "Low")]
    assert plays(apply(JOINED, *typed)) == {"name:air": 1, "name:low": 1}


def test_a_run_of_marks_reads_the_names_once_for_each_level_and_keeps_its_order(monkeypatch):
    graph = apply(JOINED, ("listens", listens(("Air", "One", 0), ("Low", "Two", 300))))
    named = [("Low", "two"), ("Gone",), ("AIR",), ("Air", "Gone"), ("Air", "One"), ("Low",)]
    marks = [("mark", item(*names, mark="love")) for names in named]
    marks += [("mark", item("air", mark="hide")), ("mark", item("Air", "one", mark=None))]
    one_by_one, index, reads = reduce(apply, marks, graph), Directory.index, []
    monkeypatch.setattr(Directory, "index", lambda *a, **k: reads.append(1) or index(*a, **k))
    marked = apply(graph, *marks)
    assert marked.equals(one_by_one)
    assert [rows.rows() for rows in (marked.loves, marked.hides, marked.song_loves)] == [
        [("ann", key)] for key in ("name:low", "name:air", "name:low/two")
    ]
    assert len(reads) == 2
