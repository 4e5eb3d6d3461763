from hypothesis import given, settings
from hypothesis import strategies as st

from graphrec.data.tables import Listening, table
from graphrec.ingest.merging import edits, merge
from tests.ingest.merging.loads import backup, catalogue, check_sound, in_turn, listens, part

ONE, TWO, TIDE = (f"{number:08}-aaaa-4111-8111-{1:012}" for number in range(3))


def scan(graph, *rows):
    """Rows of artist, title, and perhaps genres, the artist's MBID and the recording's."""
    names = "lead", "title", "genres", "lead_mbid", "mbid"
    tracks = [
        dict(zip(names, row, strict=False)) | {"source": b"/m", "location": b"/m/%d" % number}
        for number, row in enumerate(rows)
    ]
    graph = edits.replace_library(graph, Listening(tracks=table("tracks", tracks)))
    check_sound(graph)
    return graph


def songs(graph):
    return graph.tracks.sort("location")["song"].to_list()


def heard(*rows, user="me", source="listenbrainz"):
    rows = [(user, *row, *[None] * (4 - len(row))) for row in rows]
    return listens("user artist song artist_mbid song_mbid", *rows, source=source)


def test_tracks_follow_the_rules_of_identity():
    graph = in_turn(
        catalogue(("7", "Ada")),
        heard(("ada", "Tide", None, TIDE), ("Bo", "Oak", ONE), ("Bo", "Elm", TWO)),
    )
    linked = scan(
        graph,
        ("ADA feat. Bo", "Tide (feat. Bo)"),
        ("Ada", "Td", None, None, TIDE),
        ("Ada", "Tide (Live)", None, None, TIDE),
        ("Bo Band", "Oak", None, ONE),
        ("Bo", "Elm"),
        ("Cy", "Ash"),
    )
    tide, oak, elm = (graph.songs.filter(title=name)["id"][0] for name in ("Tide", "Oak", "Elm"))
    assert songs(linked) == [tide, tide, "name:#7/tide (live)", oak, elm, "name:cy/ash"]
    assert linked.tracks["own_song"].to_list() == [False, False, True, False, False, True]
    assert linked.tracks["own_artist"].sum() == 1


def test_genres_take_the_spelling_of_the_graphs_tags_and_leave_their_counts():
    graph = in_turn(part("tags", "artist tag count", ("Ada", "Hip-Hop", 5)))
    linked = scan(graph, ("Ada", "A", "hip hop;dub"), ("Ada", "B", "hiphop"))
    assert sorted(linked.genres.select("tag", "count").rows()) == [("Hip-Hop", 1), ("dub", 1)]
    assert scan(linked).equals(graph)


def test_the_genre_of_a_track_or_two_gives_way_to_what_else_is_known():
    tags = ("Ada", "rock", 64), ("Ada", "jazz", 2), ("Ada", "pop", 15), ("Bo", "folk", 3)
    library = [("Ada", "A", "jazz;pop;mine"), ("Bo", "B", "jazz"), ("Cy", "C", "jazz")]
    library += [("Ada", title, "folk") for title in "XYZ"]
    library += [("Cy", title, "dub") for title in "VWXYZ"]
    genres = scan(in_turn(part("tags", "artist tag count", *tags)), *library).genres
    kept = {f"{artist.removeprefix('name:')} {tag}" for artist, tag, _ in genres.rows()}
    assert kept == {"ada pop", "ada mine", "ada folk", "bo jazz", "cy dub"}


def test_merged_artists_take_their_tracks_and_genres_along():
    graph = scan(in_turn(heard(("The Kites", "Up"))), ("Kites", "Up", "pop", ONE), ("K", "Down"))
    merged = edits.merge_artists(graph, "name:the kites", "name:kites")
    assert songs(merged) == ["name:the kites/up", "name:k/down"]
    merged = edits.merge_artists(merged, "name:k", "name:the kites")
    check_sound(merged)
    assert songs(merged) == ["name:k/up", "name:k/down"]
    assert merged.genres.rows() == [("name:k", "pop", 1)]
    assert not merged.tracks["own_artist"].any()


def test_forgetting_leaves_the_library_as_if_the_user_had_never_come():
    library = ("Ada", "Tide", "dub"), ("Bo", "Oak")
    graph = in_turn(heard(("ADA", "TIDE", ONE, TIDE)), into=scan(Listening(), *library))
    assert edits.without_user(graph, "me").equals(scan(Listening(), *library))


def test_a_merge_of_the_librarys_spelling_outlasts_a_forgotten_listener():
    graph = in_turn(*(heard(("The Kites", "Up"), user=user) for user in ("me", "you")))
    merged = edits.merge_artists(scan(graph, ("Kites", "Up")), "name:the kites", "name:kites")
    rest = edits.without_user(in_turn(heard(("Bo", "Oak")), into=merged), "you")
    check_sound(rest)
    assert songs(rest) == ["name:the kites/up"]
    assert scan(edits.without_user(rest, "me")).equals(Listening())


def test_a_hidden_artist_stays_hidden_through_loads_and_goes_once_nothing_needs_them():
    graph = scan(in_turn(heard(("Bo", "Oak"))), ("Ada", "Tide"))
    hidden = graph.replace(hides=table("hides", [{"user": "me", "artist": "name:ada"}]))
    hidden = in_turn(heard(("Bo", "Elm")), into=hidden)
    assert merge(Listening(), backup(hidden)).listening.equals(hidden)
    assert "name:ada" in scan(hidden).artists["id"]
    read_again = scan(hidden, ("Ada", "Tide"))
    assert "name:ada" not in scan(read_again.replace(hides=table("hides"))).artists["id"]
    assert in_turn(catalogue(("7", "Ada")), into=hidden).hides["artist"].to_list() == ["7"]


def test_a_loved_song_is_still_the_librarys_under_a_new_id():
    graph = scan(in_turn(heard(("Bo", "Oak"))), ("Ada", "Tide"))
    loved = graph.replace(song_loves=table("song_loves", [{"user": "me", "song": "name:ada/tide"}]))
    loved = in_turn(catalogue(("7", "Ada")), into=loved)
    assert loved.song_loves["song"].to_list() == songs(loved) == ["name:#7/tide"]
    assert scan(loved.replace(song_loves=table("song_loves"))).songs["title"].to_list() == ["Oak"]


NAMES = st.sampled_from(["Ada", "ADA", "Ada feat. Bo", "Bo"])
TITLES = st.sampled_from(["Tide", "tide", "Tide (feat. Bo)", "Oak"])
MBIDS = st.sampled_from([None, ONE, TWO]), st.sampled_from([None, TIDE])
GENRES = st.sampled_from([None, "dub", "dub;hip hop"])


@settings(max_examples=3)
@given(
    st.lists(st.tuples(NAMES, TITLES, GENRES, *MBIDS), min_size=1, max_size=5),
    st.lists(st.tuples(NAMES, TITLES, *MBIDS), min_size=1, max_size=4),
    st.booleans(),
)
def test_the_order_of_scans_and_loads_makes_no_difference(library, history, crowd_first):
    loads = [heard(*history), catalogue(("7", "Ada"))][:: -1 if crowd_first else 1]
    loads += [part("tags", "artist tag count", ("Bo", "Hip-Hop", 2))]
    bare = in_turn(*loads)
    last = scan(bare, *library)
    assert in_turn(*loads, into=scan(Listening(), *library)).equals(last)
    assert scan(last).equals(bare)
    again = merge(last, backup(last))
    assert again.listening.equals(last) and not again.stored
    assert merge(bare, backup(scan(Listening(), *library))).listening.equals(last)
