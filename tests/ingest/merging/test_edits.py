from itertools import permutations

import pytest

from graphrec.data.tables import Listening, table
from graphrec.errors import NotFoundError, SettingError
from graphrec.ingest.merging.edits import (
    merge_artist_pairs,
    merge_artists,
    replace_library,
    without_user,
)
from tests.ingest.merging.loads import (
    catalogue,
    check_sound,
    export,
    in_turn,
    listens,
    load,
    part,
    plays,
)


def test_merged_artists_stay_summed_whichever_file_is_loaded_again():
    names = catalogue(("1", "Ada"), ("2", "Ada Band"))
    files = [
        listens("user artist_id plays", ("u", "1", 5), origin="hetrec"),
        listens("user artist plays country", ("u", "ada band", 3, "FI")),
        part("tags", "artist_id tag count", ("1", "folk", 2)),
        part("tags", "artist_id tag count", ("2", "folk", 4)),
    ]
    graph = in_turn(names, *files).replace(
        hides=table("hides", {"user": "u", "artist": ["1", "2"]})
    )
    graph = merge_artists(graph, "1", "2")
    check_sound(graph)
    assert plays(graph) == {("u", "1"): 8}
    assert graph.taggings.rows() == [(None, "1", "folk", 6)]
    assert graph.hides.rows() == [("u", "1")]
    assert in_turn(names, *files, into=graph).equals(graph)
    assert load(names, *files, into=graph).listening.equals(graph)


def test_merging_joins_songs_and_counts_a_shared_listen_once():
    files = [
        export("spotify-extended", ("Ada", "One", 200), ("Ada", "Two", 400)),
        export("lastfm", ("Her Band", "ONE", 0), ("Her Band", "Three", 900)),
    ]
    graph = merge_artists(in_turn(*files), "name:ada", "name:her band")
    check_sound(graph)
    assert sorted(graph.songs["title"]) == ["One", "Three", "Two"]
    assert plays(graph) == {("me", "name:ada"): 3}
    assert in_turn(*files, into=graph).equals(graph)


def test_aliases_follow_later_merges_and_a_later_crowd():
    mine = listens("user artist", ("me", "A"), ("me", "B"), ("me", "C"))
    graph = merge_artists(merge_artists(in_turn(mine), "name:b", "name:c"), "name:a", "name:b")
    assert plays(in_turn(catalogue(("7", "A")), mine, into=graph)) == {("me", "7"): 3}


def test_forgetting_a_user_undoes_their_loads():
    crowd = in_turn(
        catalogue(("1", "Ada"), ("2", "Bo")), export("lastfm", ("Cy", "A", 0), user="u")
    )
    mine = [
        export("lastfm", ("Ada", "Secret", 0), ("Cy", "A", 200), ("Private", "B", 400)),
        part("friendships", "user friend", ("me", "u")),
        part("homes", "user country", ("me", "FI")),
        part("tags", "user artist tag", ("me", "Bo", "mine"), ("me", "Only Tagged", "mine")),
        listens("user artist", ("me", "Private Band")),
    ]
    graph = merge_artists(in_turn(*mine, into=crowd), "name:private", "name:private band")
    assert without_user(graph, "me").equals(crowd)
    assert without_user(graph, "u").friendships.is_empty()


def test_forgetting_a_user_drops_the_spellings_and_mbids_that_they_brought():
    crowd = in_turn(listens("user artist", ("u", "Ada"), origin="lastfm-360k"))
    rows = [("me", "Ada", "m1"), ("me", "Ada & Guest", "m1")]
    graph = in_turn(listens("user artist artist_mbid", *rows), into=crowd)
    assert plays(graph)["me", "name:ada"] == 2
    assert without_user(graph, "me").equals(crowd)


def test_forgetting_takes_back_a_spelling_that_nobody_else_uses():
    def spelled(user, artist, title):
        return export("lastfm", (artist, title, 0), user=user)

    others = [
        spelled("u", "air", "don't"),
        spelled("v", "Air", "Don't"),
        spelled("w", "Air", "Don't"),
    ]
    graph = in_turn(spelled("me", "AIR", "DON’T"), *others)
    rest = without_user(graph, "me")
    check_sound(rest)
    assert (rest.artists["name"].item(), rest.songs["title"].item()) == ("Air", "Don't")
    assert without_user(without_user(rest, "v"), "w").artists["name"].item() == "air"
    shared = without_user(in_turn(spelled("x", "AIR", "don't"), into=graph), "me")
    assert (shared.artists["name"].item(), shared.songs["title"].item()) == ("AIR", "Don't")


def test_mistakes_are_named():
    graph = in_turn(catalogue(("1", "Ada")))
    with pytest.raises(NotFoundError, match="'2'"):
        merge_artists(graph, "1", "2")
    with pytest.raises(SettingError, match="nothing to merge"):
        merge_artists(graph, "1", "1")
    with pytest.raises(NotFoundError, match="'me'"):
        without_user(graph, "me")


def everything(graph):
    return str([rows.rows() for rows in graph.tables().values()]).lower()


def scrobble(user, artist, mbid=None):
    return listens("user artist artist_mbid song", (user, artist, mbid, "Shared Song"))


@pytest.mark.parametrize("origin", [None, "hetrec"])
@pytest.mark.parametrize("secret_is_kept", [False, True])
def test_forgetting_takes_back_a_merged_name_whichever_was_kept(origin, secret_is_kept):
    crowd = listens("user artist song", ("u", "Air", "Shared Song"), origin=origin)
    pair = ["name:secret", "name:air"] if secret_is_kept else ["name:air", "name:secret"]
    graph = merge_artists(in_turn(crowd, scrobble("me", "Secret", "hushed")), *pair)
    rest = without_user(graph, "me")
    check_sound(rest)
    assert "secret" not in everything(rest) and "hushed" not in everything(rest)
    assert rest.artists["name"].to_list() == ["Air"]
    assert plays(in_turn(crowd, into=rest), "song") == {("u", "name:air/shared song"): 1}


@pytest.mark.parametrize("before_the_merge", [False, True])
def test_a_merged_name_stays_while_somebody_else_uses_it(before_the_merge):
    theirs = scrobble("v", "Air Band")
    graph = in_turn(scrobble("u", "Air"), scrobble("me", "Air Band"), *[theirs] * before_the_merge)
    graph = in_turn(theirs, into=merge_artists(graph, "name:air", "name:air band"))
    rest = without_user(graph, "me")
    assert in_turn(theirs, into=rest).equals(rest)
    assert "band" not in everything(without_user(rest, "v"))


@pytest.mark.parametrize("origin", [None, "lastfm-360k"])
def test_forgetting_takes_back_an_mbid_once_nobody_supplies_it(origin):
    crowd = listens("user artist", ("u", "Air"), origin=origin)
    for order in permutations([crowd, scrobble("me", "Air", "hushed"), scrobble("v", "Air")]):
        assert "hushed" not in everything(without_user(in_turn(*order), "me"))
    graph = in_turn(crowd, scrobble("me", "Air", "hushed"), scrobble("v", "Air", "hushed"))
    assert plays(in_turn(scrobble("w", "Aire", "hushed"), into=without_user(graph, "me")))[
        "w", "name:air"
    ]


def test_an_mbid_that_a_research_set_supplies_too_stays():
    crowd = listens("user artist artist_mbid", ("u", "Air", "m1"), origin="lastfm-360k")
    for order in permutations([crowd, scrobble("me", "Air", "m1")]):
        assert without_user(in_turn(*order), "me").equals(in_turn(crowd))


def test_a_name_that_an_mbid_joined_to_another_goes_with_its_user():
    for order in permutations([scrobble("me", "Secret", "m1"), scrobble("u", "Air", "m1")]):
        assert without_user(in_turn(*order), "me").equals(in_turn(scrobble("u", "Air", "m1")))


def test_what_format_1_kept_no_record_of_goes_with_any_of_the_artists_listeners():
    graph = in_turn(scrobble("u", "Air"), scrobble("me", "Secret", "hushed"))
    graph = merge_artists(graph, "name:air", "name:secret").replace(spellings=table("spellings"))
    rest = without_user(graph, "me")
    assert "secret" not in everything(rest) and "hushed" not in everything(rest)
    assert plays(in_turn(scrobble("v", "SECRET"), into=rest))["v", "name:air"] == 1


@pytest.mark.parametrize("before_the_merge", [False, True])
def test_a_merge_outlasts_the_only_listener_of_the_kept_name(before_the_merge):
    rows = [("u", "Air", "m1"), ("v", "Air Band", "m2")]
    crowd = listens("user artist artist_mbid", *rows, origin="lastfm-360k")
    mine = [scrobble("me", name) for name in ("Air", "Air Band", "Secret")]
    graph = in_turn(*mine, *[crowd] * before_the_merge)
    graph = merge_artist_pairs(graph, [("name:secret", "name:air"), ("name:air", "name:air band")])
    graph = in_turn(crowd, listens("user artist", ("w", "Bo")), into=graph)
    graph = graph.replace(hides=table("hides", {"user": "w", "artist": ["name:secret"]}))
    rest = without_user(graph, "me")
    assert "secret" not in everything(rest) and "m1" in everything(rest)
    assert plays(in_turn(crowd, into=rest)) == plays(rest)
    assert plays(rest)["u", "name:air"] == plays(rest)["v", "name:air"] == 1


@pytest.mark.parametrize("in_library", [["Kept"], ["Air", "Air Band"]])
def test_a_merge_outlasts_a_user_whose_names_the_library_has_too(in_library):
    others = [scrobble("u", "Air")] * ("Kept" in in_library)
    graph = in_turn(*others, *(scrobble("me", name) for name in ("Kept", "Air", "Air Band")))
    graph = merge_artist_pairs(graph, [("name:kept", "name:air"), ("name:kept", "name:air band")])
    files = [{"source": b"/", "location": n.encode(), "lead": n, "title": "T"} for n in in_library]
    rest = without_user(replace_library(graph, Listening(tracks=table("tracks", files))), "me")
    check_sound(rest)
    assert rest.artists["name"].to_list() == in_library[:1]


def test_many_pairs_merge_as_they_would_one_by_one():
    graph = in_turn(catalogue(("1", "A"), ("2", "B")), *(scrobble("me", name) for name in "ABCD"))
    pairs = [("2", "name:c"), ("1", "2"), ("name:c", "name:d"), ("name:d", "1")]
    expected = graph
    for keep, drop in [*pairs[:2], ("1", "name:d")]:
        expected = merge_artists(expected, keep, drop)
    assert merge_artist_pairs(graph, pairs).equals(expected)
    assert plays(expected) == {("me", "1"): 4}
