import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.names import PLACEHOLDER_MBIDS, bare_title, name_key
from graphrec.ingest.merging import merge
from graphrec.ingest.merging.edits import merge_artists, without_user
from graphrec.ingest.merging.frames import ids
from graphrec.ingest.merging.titles import title_keys
from graphrec.ingest.readers.batch import CREDIT_SEPARATOR
from tests.ingest.merging.loads import (
    NOON,
    backup,
    catalogue,
    check_sound,
    export,
    graphs_of_each_order,
    in_turn,
    listens,
    load,
    part,
    plays,
)


def tagged(*rows, source="listenbrainz", user="me", **options):
    """Rows of artist, their MBID, title and hours after noon."""
    rows = [(user, *row, NOON + 3600 * hours) for *row, hours in rows]
    return listens("user artist artist_mbid song time", *rows, source=source, **options)


def recorded(user, *rows, source="listenbrainz", **options):
    """Rows of title, recording MBID and hours after noon."""
    rows = [(user, "Ada", *row, NOON + 3600 * hours) for *row, hours in rows]
    return listens("user artist song song_mbid time", *rows, source=source, **options)


def in_every_order(*parts):
    """The distinct graphs of one load and of each order. Loading again changes no plays."""
    graphs = [load(*parts).listening]
    for graph in graphs_of_each_order(*([one] for one in parts)):
        if not any(map(graph.equals, graphs)):
            graphs.append(graph)
    for graph in graphs:
        assert plays(load(*parts, into=graph).listening, "song") == plays(graph, "song")
    return graphs


def titles_by_artist(graph):
    heard = graph.song_plays.join(graph.songs, left_on="song", right_on="id")
    groups = heard.group_by("artist").agg("title", "plays").drop("artist").rows()
    return sorted(sorted(zip(*group, strict=True)) for group in groups)


@given(st.lists(st.none() | st.text("aZ ,`%/\x1fß’(") | st.just("A (ft. B)")))
def test_a_column_of_titles_gets_the_keys_of_single_ones(titles):
    expected = [None if title is None else name_key(bare_title(title)) for title in titles]
    assert title_keys(ids(titles)).to_list() == expected


@pytest.mark.parametrize("mbid", [PLACEHOLDER_MBIDS[0], "66ea0139-149f-4a0c-8fbf-5ea9ec4a6e49"])
def test_a_special_mbid_joins_nobody(mbid):
    rows = [(name, mbid, "One", hour) for hour, name in enumerate("ABC")]
    assert in_turn(tagged(*rows)).artists["mbid"].to_list() == [None] * 3


def test_nobody_shares_a_placeholder_or_its_songs():
    crowd = catalogue(("7", "Unknown Artist"))
    files = [
        tagged(("Unknown Artist", "m1", "Track 01", 0), ("Ada", "m1", "One", 1), user=user)
        for user in "uv"
    ]
    graph = load(crowd, *files, listens("user artist plays", ("u", "V.A.", 5))).listening
    assert graph.artist_plays["plays"].sum() == 9
    for level, shared in (("artist", "name:ada"), ("song", "name:ada/one")):
        items = graph.plays(level)["item"]
        assert set(items.filter(items.is_duplicated())) == {shared}
    assert without_user(graph, "u").equals(in_turn(crowd, files[1]))


def test_a_song_with_an_id_has_no_placeholder_for_an_artist():
    rows = [(user, song, "Various Artists") for user, song in ("u1", "v1", "v2")]
    graph = in_turn(listens("user song_id artist", *rows))
    assert (graph.song_plays.height, graph.artists.height) == (3, 0)


def test_guests_make_no_other_artist_or_song():
    crowd = catalogue(("7", "Ada"), ("8", "Ada feat. Bo"))
    mine = export("lastfm", ("Ada ft. Bo", "Tide", 0), ("Ada feat. Bo", "Tide (Live)", 5000))
    for graph in in_every_order(crowd, mine, export("maloja", ("Ada", "Tide (feat. Bo)", 0))):
        assert plays(graph) == {("me", "7"): 2}
        assert sorted(graph.songs["title"]) == ["Tide", "Tide (Live)"]


def test_a_title_finds_a_catalogues_song_with_or_without_its_guests():
    songs = part("songs", "song_id song artist", ("S1", "Tide (feat. Bo)", "Ada"), origin="msd")
    for graph in in_every_order(songs, export("lastfm", ("Ada", "Tide", 0))):
        assert plays(graph, "song") == {("me", "S1"): 1}


def test_a_credit_in_no_order_goes_to_the_artist_who_has_the_song():
    credit = CREDIT_SEPARATOR.join(["Ada", "Bo"])
    rows = [("me", "Ada", credit, title, NOON) for title in ("Tide", "Other")]
    mine = listens("user artist credit song time", *rows, source="maloja")
    theirs = export("lastfm", ("BO", "Tide (feat. Ada)", 0), user="u")
    expected = {("me", "name:ada"): 1, ("me", "name:bo"): 1, ("u", "name:bo"): 1}
    for graph in (load(mine, theirs).listening, in_turn(theirs, mine), in_turn(mine, theirs)):
        assert plays(graph) == expected


GUESS = listens(
    "user artist credit song time", ("me", "Ada", "Ada\x1fBo\x1fCy", "Tide", NOON), source="maloja"
)


@pytest.mark.parametrize(
    ("lead", "others"),
    [
        ("bo", [export("spotify-account", ("Bo", "Tide (with Ada)", 10**6))]),
        ("ada", [export("lastfm", ("Bo", "Tide", 0), ("Ada", "Tide", 999), user="u")]),
        (
            "cy",
            [export("pano", ("Cy", "Tide", 10**6)), export("pano", ("Bo", "Tide", 0), user="u")],
        ),
    ],
    ids=["another period and edition", "the first of two", "the user's own source first"],
)
def test_a_guessed_lead_follows_other_sources_in_any_order(lead, others):
    first, *rest = graphs_of_each_order([GUESS], *([one] for one in others))
    assert first.listens.filter(source="maloja")["song"].to_list() == [f"name:{lead}/tide"]
    again = load(GUESS, into=first)
    assert again.stored == 0
    restored = merge(in_turn(GUESS), backup(in_turn(*others))).listening
    assert all(graph.equals(first) for graph in (*rest, again.listening, restored))


def test_namesakes_stay_apart_and_a_bare_name_follows_its_song():
    known = tagged(("Juno", "m1", "Rain", 0), ("Juno", "m2", "Napoli", 1))
    bare = tagged(("Juno", "m1", "Rain", 0), ("Juno", "m1", "Napoli", 2), source="lastfm")
    for graph in in_every_order(known, bare):
        assert titles_by_artist(graph) == [[("Napoli", 2)], [("Rain", 1)]]


def test_namesakes_songs_of_one_title_in_a_row_count_once_each():
    rows = [("me", "Juno", mbid, "Intro", NOON + at) for mbid, at in (("m1", 1), ("m2", 301))]
    known = listens("user artist artist_mbid song time", *rows, source="listenbrainz")
    scrobbles = export("lastfm", ("Juno", "Intro", 1), ("Juno", "Intro", 301))
    ends = [("me", "Juno", "Intro", NOON + at, 200) for at in (201, 501)]
    spotify = listens("user artist song time seconds", *ends, source="spotify-extended")
    for graph in in_every_order(known, scrobbles, spotify):
        assert titles_by_artist(graph) == [[("Intro", 1)]] * 2


@pytest.mark.parametrize("guess", ["m1", "m2"])
def test_a_title_of_both_namesakes_goes_to_the_one_played_nearest_in_time(guess):
    known = tagged(("Juno", "m1", "Intro", 0), ("Juno", "m2", "Intro", 10))
    bare = tagged(*(("Juno", guess, "Intro", hour) for hour in (2, 9, 12)), source="lastfm")
    for graph in in_every_order(known, bare):
        heard = graph.artist_plays.join(graph.artists, left_on="artist", right_on="id")
        assert dict(heard.select("mbid", "plays").rows()) == {"m1": 2, "m2": 3}


def test_a_bare_name_stays_with_its_namesake_when_the_other_gets_that_title():
    known = tagged(("Juno", "m1", "Rain", 0), ("Juno", "m2", "Napoli", 1), user="u")
    mine = listens("user artist song plays", ("me", "Juno", "Intro", 4))
    later = tagged(("Juno", "m2", "Intro", 2), user="u")
    graph = in_turn(known, mine, later)
    assert load(mine, later, into=graph).listening.equals(graph)


def test_namesakes_may_share_a_title_and_only_one_joins_the_crowds_artist():
    files = [tagged(("Juno", mbid, "Intro", hour)) for hour, mbid in enumerate(["m1", "m2"])]
    for graph in in_every_order(*files, catalogue(("7", "Juno"))):
        assert titles_by_artist(graph) == [[("Intro", 1)]] * 2
        assert set(graph.artists["id"]) > {"7"}


@pytest.mark.parametrize("origin", [None, "lastfm-360k"])
def test_an_mbid_that_was_found_by_name_keeps_nobody_apart(origin):
    guessed = tagged(("Juno", "m1", "Rain", 0), source="lastfm", user="u", origin=origin)
    for graph in in_every_order(guessed, tagged(("Juno", "m2", "Napoli", 1))):
        assert graph.artists.height == 1
        assert in_turn(tagged(("Juno", "m3", "Third", 2)), into=graph).artists.height == 2
        assert "m2" not in str([t.rows() for t in without_user(graph, "me").tables().values()])


def test_a_backups_namesakes_find_their_own():
    rain, napoli = tagged(("Juno", "m1", "Rain", 0)), tagged(("Juno", "m2", "Napoli", 1))
    for saved in (in_turn(napoli), in_turn(napoli, rain)):
        for graph in (in_turn(rain), in_turn(rain, napoli)):
            merged = merge(graph, backup(saved)).listening
            check_sound(merged)
            assert titles_by_artist(merged) == [[("Napoli", 1)], [("Rain", 1)]]


def test_a_trusted_recording_joins_its_spellings():
    files = [
        recorded("me", ("Tide - 2011 Remaster", "r1", 0), ("Tide (Live)", "r1", 1)),
        recorded("u", ("Tide", "r1", 0)),
        recorded("me", ("Tide - 2011 remaster", None, 0), ("Other", "r1", 2), source="lastfm"),
    ]
    for graph in in_every_order(*files):
        assert titles_by_artist(graph) == [
            [("Other", 1), ("Tide", 1), ("Tide", 1), ("Tide (Live)", 1)]
        ]
        assert set(graph.songs["mbid"]) == {"r1"}


def test_merged_artists_share_their_recordings():
    other = listens("user artist song song_mbid", ("u", "Bo", "The Tide", "r1"))
    graph = merge_artists(in_turn(recorded("me", ("Tide", "r1", 0)), other), "name:ada", "name:bo")
    assert graph.songs.select("title", "mbid").rows() == [("Tide", "r1")]


@pytest.mark.parametrize("origin", [None, "crowd"])
@pytest.mark.parametrize("mine", [("Tide", "hushed"), ("Hush", "r1"), ("Hushed Tide", "r1")])
def test_forgetting_takes_back_a_recording_and_a_title(mine, origin):
    theirs = recorded("u", ("Tide", "r1", 0), origin=origin)
    for graph in in_every_order(theirs, recorded("me", (*mine, 0))):
        assert graph.songs.height == 1
        rest = without_user(graph, "me")
        assert rest.equals(in_turn(theirs)), rest


def test_a_song_loses_the_mbid_that_only_a_forgotten_user_supplied():
    theirs = export("lastfm", ("Ada", "Tide", 0), user="u")
    for graph in in_every_order(theirs, recorded("me", ("Tide", "r1", 0))):
        assert graph.songs["mbid"].to_list() == ["r1"]
        assert without_user(graph, "me").equals(in_turn(theirs))
