import pytest

from graphrec.errors import NotFoundError, SettingError
from graphrec.listening import table
from graphrec.merging.edits import merge_artists, without_user
from tests.merging.loads import catalogue, check_sound, export, in_turn, listens, load, part, plays


def test_merged_artists_stay_summed_whichever_file_is_loaded_again():
    names = catalogue(("1", "Ada"), ("2", "Ada Band"))
    files = [
        listens("user artist_id plays", ("u", "1", 5), origin="hetrec"),
        listens("user artist plays country", ("u", "ada band", 3, "FI")),
        part("tags", "artist_id tag count", ("1", "folk", 2)),
        part("tags", "artist_id tag count", ("2", "folk", 4)),
    ]
    graph = in_turn(names, *files).but(hides=table("hides", {"user": "u", "artist": ["1", "2"]}))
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
        export("lastfm", ("Ada Band", "ONE", 0), ("Ada Band", "Three", 900)),
    ]
    graph = merge_artists(in_turn(*files), "name:ada", "name:ada band")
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


def test_mistakes_are_named():
    graph = in_turn(catalogue(("1", "Ada")))
    with pytest.raises(NotFoundError, match="'2'"):
        merge_artists(graph, "1", "2")
    with pytest.raises(SettingError, match="nothing to merge"):
        merge_artists(graph, "1", "1")
    with pytest.raises(NotFoundError, match="'me'"):
        without_user(graph, "me")
