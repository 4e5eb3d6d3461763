import polars as pl
import pytest

from graphrec.data.names import NIL_MBID
from graphrec.data.tables import Listening
from graphrec.errors import InputError
from graphrec.ingest.merging import merge, unplayed
from graphrec.ingest.readers import read
from tests.ingest.merging.loads import catalogue, export, in_turn, listens, load, part, plays
from tests.samples import from_files

MBID, OTHER_MBID = (f"{digit * 8}-0000-0000-0000-000000000000" for digit in "ab")


def every_order(first, second):
    graphs = [in_turn(first, second), in_turn(second, first), load(first, second).listening]
    assert graphs[0].equals(graphs[1])
    assert graphs[0].equals(graphs[2])
    return graphs[0]


def test_a_name_joins_the_crowds_artist_in_any_order():
    mine = export("lastfm", ("GUNS N’ ROSES", "One", 0), ("Nobody Else", "Two", 300))
    graph = every_order(catalogue(("7", "Guns N' Roses")), mine)
    assert plays(graph) == {("me", "7"): 1, ("me", "name:nobody else"): 1}


def test_an_mbid_joins_whatever_the_name():
    crowd = part("artists", "artist_id artist artist_mbid", ("7", "Kino", MBID), origin="mmtd")
    mine = listens("user artist artist_mbid", ("me", "Кино", MBID), ("me", "Кино", None))
    assert plays(every_order(crowd, mine)) == {("me", "7"): 2}


def test_a_title_joins_the_crowds_song_in_any_order():
    songs = part("songs", "song_id song artist", ("S1", "Don't", "Ada"), origin="taste-profile")
    graph = every_order(songs, export("maloja", ("Ada", "don’t", 0)))
    assert plays(graph, "song") == {("me", "S1"): 1}


def test_matched_counts_the_artists_that_others_brought():
    crowd, mine = catalogue(("7", "Ada")), export("lastfm", ("ada", "A", 0), ("Bo", "B", 300))
    assert load(crowd, mine).matched == {"me": (1, 2)}
    assert load(mine, into=in_turn(crowd)).matched == {"me": (1, 2)}
    assert load(mine).matched == {"me": (0, 2)}
    assert load(listens("user artist", ("u", "Ada"), ("v", "Ada"))).matched == {}


def test_look_alikes_stay_apart_and_the_exact_spelling_wins():
    crowd = catalogue(("1", "Ada"), ("2", "ADA"))
    graph = in_turn(crowd, listens("user artist", ("u", "ADA"), ("v", "ada"), ("w", "Ada")))
    assert set(plays(graph)) == {("u", "2"), ("v", "1"), ("w", "1")}


def test_a_later_crowd_does_not_draw_a_name_away():
    mine = export("lastfm", ("ADA", "A", 0))
    graph = in_turn(catalogue(("5", "Ada")), mine, catalogue(("1", "ADA"), origin="mmtd"), mine)
    assert plays(graph) == {("me", "5"): 1}


def test_a_name_never_collides_with_an_id():
    by_id = listens("user artist_id", ("u", "311"), ("u", "name:311"), ("u", "name::311"))
    by_name = listens("user artist", ("u", "311"), ("u", ":311"), ("u", "null"), ("u", "007"))
    graph = every_order(by_id, by_name)
    assert graph.artists.height == 7
    assert set(graph.artists["name"]) == {None, "311", ":311", "null", "007"}


def test_names_are_not_split_and_songs_do_not_run_together():
    graph = in_turn(export("lastfm", ("A/B", "C", 0), ("A", "B/C", 0), ("A & B", "C", 0)))
    assert (graph.artists.height, graph.songs.height) == (3, 3)


def test_deleted_commas_are_restored():
    bare = export("lastfm", ("Ash Oak & Elm", "Yes Please", 0))
    graph = every_order(bare, export("maloja", ("Ash, Oak & Elm", "Yes, Please", 0)))
    assert graph.artists["name"].to_list() == ["Ash, Oak & Elm"]
    assert graph.songs["title"].to_list() == ["Yes, Please"]
    assert list(plays(graph).values()) == [1]


def test_namesakes_with_two_mbids_are_two_artists_only_in_a_research_set():
    rows = ("user artist artist_mbid", ("u", "Ada", MBID), ("v", "Ada", OTHER_MBID))
    assert in_turn(listens(*rows, origin="lastfm-360k")).artists.height == 2
    assert in_turn(listens(*rows, source="lastfm")).artists.height == 1


@pytest.mark.parametrize("column", ["artist_id", "song_id"])
@pytest.mark.parametrize("second", [("1", "8"), ("2", "7")])
def test_two_research_sets_need_a_prefix(column, second):
    first = listens(f"user {column}", ("1", "7"), origin="hetrec")
    other = listens(f"user {column}", second, origin="mmtd")
    with pytest.raises(InputError, match="--prefix"):
        in_turn(first, other)
    with pytest.raises(InputError, match="--prefix"):
        load(first, other)
    graph = load(other, into=in_turn(first), prefix="m-").listening
    assert set(plays(graph, column[:-3])) == {("1", "7"), tuple(f"m-{key}" for key in second)}


def test_a_prefix_reaches_tables_but_not_the_owner_of_an_export():
    friends = part("friendships", "user friend", ("1", "2"))
    graph = load(friends, export("lastfm", ("Ada", "A", 0)), prefix="x").listening
    assert set(graph.users["id"]) == {"x1", "x2", "me"}


def test_own_tables_may_refer_to_a_research_sets_ids():
    own = listens("user artist_id artist", ("me", "7", "ada"))
    graph = every_order(catalogue(("7", "Ada")), own)
    assert graph.artists.rows() == [("7", "Ada", None, "hetrec")]


@pytest.mark.parametrize("level", ["artist", "song"])
def test_own_ids_that_mean_something_else_are_refused(level):
    crowd = part(f"{level}s", f"{level}_id {level}", ("7", "Ada"), origin="mmtd")
    own = listens(f"user {level}_id {level}", ("me", "7", "Bo"))
    for order in ((crowd, own), (own, crowd)):
        with pytest.raises(InputError, match="--prefix"):
            in_turn(*order)


@pytest.mark.parametrize("level", ["artist", "song"])
def test_a_table_that_names_a_research_id_twice_can_be_loaded_again(level):
    crowd = listens(f"user {level}_id", ("u", "7"), origin="mmtd")
    own = listens(f"user {level}_id {level}", *(("me", "7", name) for name in "AABC"))
    assert plays(in_turn(crowd, own, own), level) == {("u", "7"): 1, ("me", "7"): 4}


def test_a_corrected_name_still_answers_to_the_old_one():
    mine = listens("user artist", ("me", "Adda"))
    first, second = (catalogue(("7", name), origin=None) for name in ("Adda", "Ada"))
    graph = in_turn(first, mine, second, mine)
    assert graph.artists["name"].to_list() == ["Ada"]
    assert plays(graph) == {("me", "7"): 1}


def test_song_plays_reach_an_artist_who_is_named_later():
    triplets = listens("user song_id plays", ("u", "S1", 2), ("u", "S2", 3), origin="msd")
    names = part(
        "songs", "song_id song artist", ("S1", "A", "Ada"), ("S2", "B", "Ada"), origin="msd"
    )
    assert plays(every_order(triplets, names)) == {("u", "name:ada"): 5}


def test_a_huge_catalogue_keeps_only_played_songs(monkeypatch):
    monkeypatch.setattr(unplayed, "MOST_UNPLAYED", 2)
    rows = [(f"S{number}", "Title", f"Artist {number}") for number in range(5)]
    names = part("songs", "song_id song artist", *rows, ("S1", "Title", "Guest"), origin="msd")
    triplets = listens("user song_id", ("u", "S1"), origin="msd")
    assert every_order(triplets, names).artists["name"].to_list() == ["Artist 1"]
    assert load(names, triplets).skipped == {"song that nobody played": 4, "repeats another row": 1}


def test_a_test_file_is_read_against_the_training_catalogue(tmp_path):
    (tmp_path / "test.csv").write_text("user,artist,plays\nu,ADA,2\n")
    graph = from_files([tmp_path / "test.csv"], into=in_turn(catalogue(("7", "Ada"))))
    assert plays(graph) == {("u", "7"): 2}


@pytest.mark.parametrize("name", ["hetrec-lastfm", "lastfm-1k-head", "lastfm-360k-head"])
def test_loading_a_real_set_again_changes_nothing(shared_data, name):
    graph = from_files([shared_data / name])
    again = merge(graph, read([shared_data / name]))
    assert again.listening.equals(graph)
    assert again.stored == 0
    if name == "hetrec-lastfm":
        sizes = graph.users.height, graph.artists.height, graph.friendships.height
        assert sizes == (1892, 17_632, 12_717)
        assert graph.artist_plays["plays"].sum() == 69_183_975


def test_the_nil_mbid_joins_no_artists_and_no_songs():
    rows = {"user": "me", "artist": ["Ada", "Ada", "Bo"], "song": ["One", "Two", "One"]}
    frame = pl.DataFrame(rows | {"artist_mbid": NIL_MBID, "song_mbid": NIL_MBID})
    graph = merge(Listening(), read([frame])).listening
    assert (graph.artists.height, graph.songs["mbid"].to_list()) == (2, [None] * 3)
