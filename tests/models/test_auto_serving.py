"""What `auto` serves from a real graph."""

import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import graphrec
from graphrec import models
from graphrec.community.public import PublicGraph
from graphrec.data.dataset import Dataset
from graphrec.demo import community
from graphrec.geo import locating
from graphrec.models.fitting import fit_model
from graphrec.models.query import Query
from graphrec.recommend.batches import rank_lists
from graphrec.runtime.progress import collect_notices
from tests.samples import crowd, ids, write_table

LISTENING = community(users=100)
USERS = sorted(LISTENING.users["id"])
SILENT = USERS[-1]


def grouped(frame, key, value):
    return {name: set(values) for name, values in frame.group_by(key).agg(value).iter_rows()}


HEARD = grouped(LISTENING.artist_plays, "user", "artist")
TAGS = grouped(LISTENING.taggings, "artist", "tag")
VISITORS = grouped(locating.visits(LISTENING), "location", "user")
PAIRS = LISTENING.friendships
FRIENDS = grouped(pl.concat([PAIRS, PAIRS.select(user="friend", friend="user")]), "user", "friend")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("auto") / "store" / "graph"
    with graphrec.open(path) as graph, collect_notices() as notices:
        graph.add(LISTENING)
        graph.build()
    assert not notices  # it learned a ranker
    return path


@pytest.fixture
def built(path, tmp_path):
    with graphrec.open(shutil.copytree(path.parent, tmp_path / "copy") / path.name) as graph:
        yield graph


def heard_by(users):
    return set().union(*(HEARD.get(user, ()) for user in users))


def assert_true_reasons(found, known, friends):
    assert found
    for item in found:
        assert 0 < item.score <= 1 and not item.fallback and item.id not in known
        assert sum(reason.contribution for reason in item.because) == pytest.approx(item.score)
        for reason in item.because:
            assert reason.contribution > 0
            if reason.kind == "artist":
                assert reason.id in known
                assert any({reason.id, item.id} <= heard for heard in HEARD.values())
            elif reason.kind == "tag":
                assert reason.id in TAGS[item.id] & set().union(*(TAGS[key] for key in known))
            elif reason.kind == "place":
                assert item.id in heard_by(VISITORS[reason.id])
            elif reason.kind != "rising":  # test_timed_serving.py checks those
                assert reason.kind == ("friend" if reason.id in friends else "neighbour")
                assert item.id in HEARD[reason.id]
        named = {reason.id for reason in item.because if reason.kind == "friend"}
        assert named == {friend for friend in friends if item.id in HEARD.get(friend, ())}


def assert_serves_what_it_ranks(graph, level, asks):
    data, model = Dataset(graph.listening(), level), models.parse("auto:lessons=100")
    graph.build(model, level=level)
    fitted, rows = fit_model(model, data), np.array([0, 1, 2, len(data.users) - 1])
    for n, query in asks:
        (lists,) = rank_lists(model, data, fitted, rows, [n], query)
        for row, items, scores in zip(rows, lists.items, lists.scores, strict=True):
            found = graph.recommend(
                data.users.ids[row],
                n=n,
                level=level,
                beta=query.beta,
                discover=query.discover,
                fallback=query.fallback,
            )
            assert ids(found) == [data.items.ids[item] for item in items[items >= 0]]
            assert [item.score for item in found] == pytest.approx(scores[items >= 0])
    assert ("network.names" in fitted.arrays) == (len(data.users) > 15)


@pytest.mark.parametrize("db", ["neo4j"], indirect=True)  # test_every_model.py has the other
def test_songs_are_served_as_they_are_evaluated(graph, neo4j_server):
    graph.add(community(users=50))
    graph.hide(USERS[1], graph.recommend(USERS[1], model="popular")[0].id)
    assert_serves_what_it_ranks(graph, "song", [(10, Query(beta=0.2)), (600, Query())])
    long = graph.recommend(USERS[0], n=600, level="song", model="auto:per_artist=0")
    assert ids(long[:10]) == ids(graph.recommend(USERS[0], level="song", model="auto:per_artist=0"))
    assert all(one.score >= other.score for one, other in pairwise(long))
    artists = [song.artist for song in graph.recommend(USERS[0], level="song")]
    assert max(map(artists.count, artists)) <= 3

    # The list is remembered by now, but a friendship that is made in Browser counts at once.
    reasons = (why for song in graph.recommend(USERS[0], level="song") for why in song.because)
    other = next(why.id for why in reasons if why.kind == "neighbour")
    befriend = "MATCH (a:User {id: $a}), (b:User {id: $b}) MERGE (a)-[:FRIEND]-(b)"
    neo4j_server.run(befriend, a=USERS[0], b=other)
    found = graph.recommend(USERS[0], level="song", beta=0.9, n=200)
    graph.cache.clear()
    assert found == graph.recommend(USERS[0], level="song", beta=0.9, n=200)
    assert ("friend", other) in {(why.kind, why.id) for song in found for why in song.because}


def test_too_little_data_is_served_as_it_is_evaluated(tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(crowd(tmp_path / "crowd", users=12))
        assert_serves_what_it_ranks(graph, "artist", [(10, Query()), (10, Query(beta=0.5))])


@pytest.mark.parametrize("beta", [0, 0.6])
def test_reasons_are_true_and_sum_to_the_score(built, beta):
    kinds = set()
    for user in USERS[:12]:
        found = built.recommend(user, n=20, beta=beta)
        assert_true_reasons(found, HEARD[user], FRIENDS.get(user, ()))
        kinds |= {reason.kind for item in found for reason in item.because}
    assert kinds - {"rising"} == {"artist", "tag", "place", "friend", "neighbour"}


def test_beta_moves_every_list_steadily_toward_friends(built):
    shares = np.array(
        [
            [
                len(heard_by(FRIENDS[user]).intersection(ids(built.recommend(user, beta=beta))))
                for beta in (0, 0.1, 0.3, 0.6, 0.9)
            ]
            for user in sorted(FRIENDS)[:15]
        ]
    )
    assert (np.diff(shares) >= 0).all()
    assert (np.diff(shares.sum(axis=0)[:4]) > 0).all()
    assert shares[:, -1].mean() > 9.5


def test_a_user_with_no_listens_gets_their_friends_music(built):
    found = built.recommend(SILENT)
    assert_true_reasons(found, set(), FRIENDS[SILENT])
    assert set(ids(found)) <= heard_by(FRIENDS[SILENT])


def test_a_new_friend_and_their_new_artists_count_without_a_build(built, tmp_path):
    built.load(write_table(tmp_path / "new.csv", "user,artist", [("newbie", "Unheard Of")]))
    for friend in FRIENDS[SILENT]:
        built.unfriend(SILENT, friend)
    built.friend(SILENT, "newbie")
    built.friend(USERS[0], "newbie")
    first = built.recommend(SILENT)[0]
    assert (first.name, first.because[0].kind, first.because[0].id) == (
        "Unheard Of",
        "friend",
        "newbie",
    )
    assert "Unheard Of" in [item.name for item in built.recommend(USERS[0], n=500)]


def test_a_new_user_is_served_from_their_present_profile(built, tmp_path):
    plays = LISTENING.artist_plays.filter(pl.col("user") == USERS[0]).select("artist", "plays")
    rows = [("twin", *row) for row in plays.iter_rows()] + [("twin", "unknown-to-the-build", 1)]
    built.load(write_table(tmp_path / "twin.csv", "user,artist_id,plays", rows))
    with collect_notices() as notices:
        found = built.recommend("twin")
    assert not notices
    assert_true_reasons(found, HEARD[USERS[0]], ())
    assert len(set(ids(found)) & set(ids(built.recommend(USERS[0], n=20)))) >= 7


def test_new_users_who_share_only_new_artists_find_each_other(built, tmp_path):
    rows = [("ann", "Fresh"), ("bo", "Fresh"), ("bo", "Fresher")]
    built.load(write_table(tmp_path / "new.csv", "user,artist", rows))
    assert [item.name for item in built.recommend("ann", fallback=False)] == ["Fresher"]


def test_a_newcomer_gets_the_genre_of_what_they_like(built):
    for liked in ("artist-001", "artist-031", "artist-061"):
        found = built.recommend(like=[liked], n=5)
        assert_true_reasons(found, {liked}, ())
        assert sum(bool(TAGS[item.id] & TAGS[liked]) for item in found) >= 4


@pytest.mark.parametrize("place", [{"country": "DE"}, {"near": (52.5, 13.4)}])
def test_a_place_alone_gives_what_is_heard_there(built, place):
    found = built.recommend(**place, n=5)
    assert_true_reasons(found, set(), ())
    places = [why.id for item in found for why in item.because if why.kind == "place"]
    assert len(places) >= 3 and {key[:2] for key in places} == {"DE"}
    for item in built.recommend(**place, n=300, fallback=False):  # nothing leads to one person
        assert sum(item.id in heard for heard in HEARD.values()) > 1
        assert [why.kind for why in item.because].count("neighbour") != 1
    assert ids(found) != ids(built.recommend(country="JP", n=5))
    assert ids(built.recommend(like=["artist-001"], n=40, **place)) != ids(
        built.recommend(like=["artist-001"], n=40)
    )


def test_serving_imports_no_heavy_library(path):
    heavy = {"numba", "sklearn", "pandas", "implicit", "polars", "pyarrow"}
    script = f"""
import sys, graphrec
with graphrec.open({str(path)!r}) as graph:
    assert graph.recommend({USERS[0]!r}, beta=0.5) and graph.recommend(like=["artist-001"])
print(sorted({heavy!r} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


@pytest.mark.parametrize("steering", [{}, {"beta": 0.5, "n": 400}, {"like": [min(TAGS)]}])
def test_strangers_are_counted_as_if_they_had_been_named_first(path, steering):
    def describe(found):
        return [(item.id, why.kind, why.id, why.name) for item in found for why in item.because]

    with graphrec.open(path) as graph, PublicGraph(path) as public:
        for user in *USERS[:3], SILENT:
            named = [item.without_strangers() for item in graph.recommend(user, **steering)]
            counted = public.list_for(user, model="auto", level=None, **steering)
            assert sorted(describe(counted)) == sorted(describe(named))
            for one, other in zip(counted, named, strict=True):
                shares = [why.contribution for why in other.because]
                assert [why.contribution for why in one.because] == pytest.approx(shares)
