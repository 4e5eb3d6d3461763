"""Lists from the graph, on both stores, against the plain formulas and the matrices."""

import re
from itertools import cycle

import pytest

from graphrec.errors import DataError, NotFoundError, SettingError
from graphrec.runtime.progress import collect_notices
from tests.reference import Reference
from tests.samples import assert_same_list, crowd, embedded_only, ids, listener, write_table

ASKERS = ["hermit", "silent", *map(listener, range(6))]


@pytest.fixture
def loaded(graph, tmp_path):
    graph.load(crowd(tmp_path / "crowd"))
    return graph


def spec(name, settings):
    return f"{name}:" + ",".join(f"{key}={value}" for key, value in settings.items())


@pytest.mark.parametrize(
    ("db", "level"),
    [("embedded", "artist"), ("embedded", "song"), ("neo4j", "song")],
    indirect=["db"],
)
def test_user_lists_follow_the_formulas(loaded, level):
    reference = Reference.of(loaded.listening(), level)
    ordinary = cycle(ASKERS[2:7])  # five, so that each query meets other ones in each build
    for built in (
        {"neighbours": 5},
        {"neighbours": "all", "alpha": 0, "counts": True},
        {"neighbours": 8, "alpha": 0.8, "shrink": 2},
    ):
        for asked, beta, n in (
            ({"q": 3}, 0, 10),
            ({"q": 1}, 0.3, 25),
            ({"q": 2, "friends": "paper"}, 0, 7),
            ({"q": 2, "friends": "paper"}, 0.5, 7),
            ({"score": "grow"}, 0, 4),
            ({"score": "grow"}, 0.6, 12),
        ):
            for user in (*ASKERS[:2], next(ordinary)):
                model = spec("user", built | asked)
                found = loaded.recommend(user, model=model, n=n, beta=beta, level=level)
                assert_same_list(found, reference.user(user, n, beta, **built, **asked))


@pytest.mark.parametrize(
    ("db", "level"),
    [("embedded", "song"), ("embedded", "artist"), ("neo4j", "artist")],
    indirect=["db"],
)
def test_item_and_popular_lists_follow_the_formulas(loaded, level):
    reference = Reference.of(loaded.listening(), level)
    for settings in (
        {"neighbours": 4, "alpha": 0.5, "shrink": 0, "q": 1},
        {"neighbours": "all", "alpha": 0, "shrink": 0, "q": 2},
        {"neighbours": 6, "alpha": 0.2, "shrink": 3, "q": 0.5},
    ):
        for user in ASKERS:
            found = loaded.recommend(user, model=spec("item", settings), n=12, level=level)
            assert_same_list(found, reference.item(user, 12, **settings))
    for user in ASKERS:
        found = loaded.recommend(user, model="popular", level=level)
        assert_same_list(found, reference.popular(user, 10))


@embedded_only
def test_friends_change_nothing_at_zero_and_nothing_is_written(graph, tmp_path):
    folder = crowd(tmp_path / "crowd")
    graph.load(folder / "listens.csv")
    alone = [graph.recommend(user, model="user") for user in ASKERS[2:]]
    graph.load(folder / "friends.csv")
    state = graph.store.read(lambda session: session.state)
    for user, expected in zip(ASKERS[2:], alone, strict=True):
        for beta in (0, 0.04):
            found = graph.recommend(user, model="user", beta=beta)
            assert_same_list(found, [(item.id, item.score) for item in expected])
    assert any(
        why.kind == "friend"
        for why in graph.recommend("hermit", model="user:q=1", beta=0.5)[0].because
    )
    assert graph.store.read(lambda session: session.state) == state


def test_a_changed_user_is_served_at_once_and_a_tenth_rebuilds(loaded, tmp_path):
    loaded.build("user")
    rows = [("new", "Band 3", 2), ("new", "Unheard", 1), (listener(0), "Unheard", 5)]
    loaded.load(write_table(tmp_path / "more.csv", "user,artist,plays", rows))
    reference = Reference.of(loaded.listening(), "artist")
    with collect_notices() as notices:
        for user in ("new", listener(0)):
            assert_same_list(loaded.recommend(user, model="user"), reference.user(user, 10))
    assert not notices
    assert 0 < loaded.stats().models[0].behind < 0.1

    rows = [(f"later-{number}", f"Band {number % 7}", 1) for number in range(40)]
    loaded.load(write_table(tmp_path / "many.csv", "user,artist,plays", rows))
    found = loaded.recommend(listener(1), model="user")
    assert_same_list(found, Reference.of(loaded.listening(), "artist").user(listener(1), 10))
    assert loaded.stats().models[0].behind == 0


def test_other_build_settings_replace_a_build_and_a_bare_name_keeps_it(loaded):
    loaded.build("user", "item")
    with collect_notices() as notices:
        loaded.recommend(listener(0), model="user:neighbours=2")
    assert "replaces" in notices[-1]
    assert len(loaded.similar("user", listener(0))) == 2
    most = loaded.cypher("MATCH ()-[s:SIMILAR]->() RETURN s.model AS model, max(s.rank) AS most")
    ranks = {row["model"]: row["most"] for row in most}
    assert ranks["user"] == 2 < ranks["item"]


def test_a_newcomer_gets_the_list_of_a_user_with_those_likes(loaded):
    artists = loaded.listening().artists
    key = dict(artists.select("name", "id").iter_rows())
    reference = Reference.of(loaded.listening(), "artist")
    reference.plays[""] = {key["Band 2"]: 1, key["Band 5"]: 1}
    found = loaded.recommend(like=["band 2", "BAND 5"], model="user")
    assert_same_list(found, reference.user("", 10))
    assert loaded.recommend(like=["Band 2"], model="item", level="song")[0].artist
    assert loaded.recommend(like=["Band 2 - Song 2.0"], model="item", level="song")


def test_a_user_who_knows_many_items_is_offered_none_of_them(graph, tmp_path):
    rows = [(user, f"a{n}") for user, most in (("u", 600), ("v", 603)) for n in range(most)]
    graph.load(write_table(tmp_path / "l.csv", "user,artist_id", rows))
    for model in ("user", "popular"):
        assert ids(graph.recommend("u", model=model)) == ["a600", "a601", "a602"]
        assert ids(graph.recommend("u", model=model, n=2)) == ["a600", "a601"]
        assert graph.recommend("v", model=model) == []


def test_similar_things_by_id_and_by_name(graph, tmp_path):
    rows = [("u", "311", "Low"), ("u", "7", "311"), ("v", "7", "311"), ("v", "8", "Björk")]
    rows += [("w", "311", "Low"), ("x", "8", "Björk")]
    graph.load(write_table(tmp_path / "l.csv", "user,artist_id,artist", rows))
    assert ids(graph.similar("artist", "BJÖRK")) == ["7"]
    assert ids(graph.similar("artist", "311")) == ["7"]
    assert ids(graph.similar("artist", "name:311")) == ["311", "8"]
    assert ids(graph.recommend(like=["311"], model="item")) == ["311", "8"]
    assert ids(graph.recommend(like=["id:311"], model="item", fallback=False)) == ["7"]
    assert {match.id: match.score for match in graph.similar("user", "u")}["v"] == pytest.approx(
        0.5
    )
    with pytest.raises(NotFoundError, match="Closest: 'Björk'"):
        graph.similar("artist", "Bjorg")
    with pytest.raises(SettingError, match="could be"):
        graph.merge_artists("311", "8")


@embedded_only
def test_mistakes_are_named_before_anything_is_built(loaded):
    for error, words, asked in (
        (SettingError, "below 1", {"beta": 1}),
        (SettingError, "below 1", {"beta": float("nan")}),
        (SettingError, "no place for friends", {"beta": 0.2, "model": "item"}),
        (SettingError, "no setting 'k'", {"model": "user:k=3"}),
        (SettingError, "Did you mean popular", {"model": "populr"}),
        (SettingError, "length", {"n": 0}),
        (SettingError, "level", {"level": "album"}),
        (NotFoundError, "Closest: 'hermit'", {"user": "Hermet"}),
        (DataError, "location|coordinates", {"model": "geo"}),
    ):
        with pytest.raises(error, match=words):
            loaded.recommend(**{"user": "hermit"} | asked)
    assert loaded.stats().models == []


def test_people_and_communities(graph, tmp_path):
    tastes = {
        "a": "Folk",
        "b": "Folk",
        "c": "Folk",
        "x": "Dub",
        "y": "Dub",
        "z": "Dub",
        "n": "Folk",
    }
    rows = [(user, artist) for user, own in tastes.items() for artist in (own, "Pop")]
    pairs = ["ab", "bc", "xy", "yz", "xz"]
    graph.load(
        write_table(tmp_path / "l.csv", "user,artist", rows),
        write_table(tmp_path / "f.csv", "user,friend", pairs),
    )
    suggested = graph.people("a")
    assert ids(suggested) == ["c", "n", "x", "y", "z"]
    assert (suggested[0].mutual_friends, suggested[0].taste) == (["b"], 1)
    found = [(group.members, group.typical[0].name) for group in graph.communities()]
    assert found == [(["a", "b", "c"], "Folk"), (["x", "y", "z"], "Dub")]


def test_hetrec(graph, db, shared_data, request):
    names = "artists", "user_artists", "user_friends"  # `user` reads no tags, the most rows
    files = [shared_data / "hetrec-lastfm" / f"{name}.dat" for name in names]
    graph.load(files)
    if db.startswith("bolt"):  # with plans made for the empty graph, the rest would take minutes
        ((cleared,),) = request.getfixturevalue("neo4j_server").run("CALL db.clearQueryCaches()")
        assert int(re.search(r"\d+", cleared)[0]) < 15
    counts = graph.stats()
    assert (counts.users, counts.artists) == (1892, 17632)
    assert (counts.friendships, counts.plays) == (12717, 69183975)
    state = graph.store.read(lambda session: session.state)
    assert graph.load(files).stored == 0
    assert graph.store.read(lambda session: session.state) == state

    reference = Reference.of(graph.listening(), "artist")
    for user, beta in (("2", 0.2), ("2", 0), ("1543", 0.5), ("28", 0.1)):
        found = graph.recommend(user, model="user:neighbours=10", beta=beta, n=50)
        assert_same_list(found, reference.user(user, 50, beta, neighbours=10))


@embedded_only
def test_a_first_place_friend_or_tag_does_not_outdate_a_model(graph, tmp_path):
    graph.load(crowd(tmp_path / "crowd") / "listens.csv")
    graph.build("auto:lessons=0")
    graph.load(
        write_table(tmp_path / "l.csv", "user,artist,country", [("me", "Band 1", "DE")]),
        write_table(tmp_path / "t.csv", "artist,tag", [("Band 1", "folk")]),
    )
    graph.friend("me", "hermit")
    assert 0 < graph.stats().models[0].behind < 0.1


def test_a_place_alone_never_lists_one_residents_library(graph, tmp_path):
    rows = [
        ("alone", "Secret", 52.5, 13.4),
        ("a", "Local", 35.7, 139.7),
        ("b", "Local", 35.7, 139.7),
    ]
    graph.load(write_table(tmp_path / "l.csv", "user,artist,latitude,longitude", rows))
    assert graph.recommend(country="DE", fallback=False) == []
    for place in ({"country": "JP"}, {"near": (52.5, 13.4)}):
        assert [item.name for item in graph.recommend(**place, fallback=False)] == ["Local"]
