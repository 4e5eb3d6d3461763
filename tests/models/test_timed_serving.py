"""Lists from a graph with times: their reasons, and what one list leaves for the next."""

import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest

import graphrec
from graphrec import models
from graphrec.community.friends import list_finds
from graphrec.data.dataset import Dataset
from graphrec.models.auto import offers
from graphrec.models.fitting import fit_model
from graphrec.models.query import Query
from graphrec.recommend.batches import rank_lists
from tests.models.fashions import ARTISTS, DAY, END, FRIENDS, LISTENS, QUICK, USERS, to_listening
from tests.models.test_every_model import assert_same
from tests.samples import ids, write_table

# One friend began three weeks ago. Another had played their latest finds before, with no times.
NOVICE, RETURNING, BLANK = USERS[1], USERS[2], "blank"
HEARD = [row for row in LISTENS if row[0] != NOVICE]
HEARD += [(NOVICE, artist, END - (at + 1) * DAY) for at, artist in enumerate(ARTISTS[-30:-10])]
UNTIMED = {row[:2] for row in HEARD if row[0] == RETURNING and row[2] > END - 40 * DAY}
UNTIMED.add((NOVICE, ARTISTS[-30]))  # a typed favourite makes no history longer
FIRST = {row[:2]: row[2] for row in sorted(HEARD, reverse=True) if row[:2] not in UNTIMED}
PRESENT = max(row[2] for row in HEARD)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with graphrec.open(tmp_path_factory.mktemp("timed") / "graph") as graph:
        graph.add(to_listening(HEARD, UNTIMED))
        graph.load(
            write_table(tmp_path_factory.mktemp("in") / "u.csv", "user,friend", [(BLANK, "x")])
        )
        graph.unfriend(BLANK, "x")
        graph.build(QUICK, "trending")
        yield graph


@pytest.fixture
def copied(served, tmp_path):
    with graphrec.open(shutil.copy(served.store.name, tmp_path / "graph")) as graph:
        yield graph


def list_reasons(graph, model="auto"):
    lists = [graph.recommend(user, model=model, n=100) for user in USERS[:8]]
    return [(item.id, why) for found in lists for item in found for why in item.because]


@pytest.mark.parametrize("asked", [{"n": 150}, {"beta": 0.5}, {"n": 300, "fallback": False}])
@pytest.mark.parametrize("spec", [QUICK, "trending"])
def test_a_list_is_the_same_alone_in_a_batch_and_in_evaluation(served, spec, asked):
    model, data = models.parse(spec), Dataset(served.listening(), "artist")
    asked = asked if model.takes_beta else asked | {"beta": 0}
    users, query = [*USERS[:3], BLANK], Query(**asked)
    frame, fitted = served.recommend_all(model=model, **asked), fit_model(model, data)
    (lists,) = rank_lists(model, data, fitted, data.users.rows(users), [query.n], query)
    for user, items, scores, fallback in zip(users, *lists, strict=True):
        found, rows = served.recommend(user, model=model, **asked), frame.filter(user=user)
        assert_same(found, rows.to_dicts())
        assert ids(found) == [data.items.ids[item] for item in items[items >= 0]]
        assert [item.score for item in found] == pytest.approx(scores[items >= 0])
        assert [item.fallback for item in found] == [*fallback[items >= 0]]
        whens = [why["when"] for because in rows["because"] for why in because]
        assert sorted(whens) == sorted(why.when for item in found for why in item.because)


def test_somebody_unknown_gets_what_is_trending_as_a_fallback(served):
    found = served.recommend(BLANK)
    assert len(found) == 10 and all(item.fallback and not item.score for item in found)
    assert len(set(ids(found)) & set(ARTISTS[-50:])) >= 7
    assert served.recommend(BLANK, fallback=False) == []


@pytest.mark.parametrize("model", ["auto", "trending"])
def test_what_trends_without_rising_gives_its_recent_listeners(served, model):
    cut = np.quantile([*FIRST.values()], 1 - 0.064)
    told = 0
    for item in served.recommend(BLANK, model=model, n=60):
        if count := re.search(r"(\d+) of them recent", item.explanation()):
            recent = sum(time >= cut for (_, artist), time in FIRST.items() if artist == item.id)
            assert abs(int(count[1]) - recent) <= 1
            told += 1
    assert told


@pytest.mark.parametrize("model", ["auto", "trending"])
def test_what_is_said_to_rise_has_gained_listeners(served, model):
    rising = {item for item, why in list_reasons(served, model) if why.kind == "rising"}
    is_new = np.array([*FIRST.values()]) > PRESENT - 30.01 * DAY
    assert rising
    for item in rising:
        theirs = is_new[[artist == item for _, artist in FIRST]]
        assert theirs.sum() >= 2 and theirs.mean() > is_new.mean()


def test_a_friends_find_is_dated_truly_or_not_at_all(served):
    reasons = [
        (item, why) for item, why in list_reasons(served) if why.kind == "friend" or why.when
    ]
    assert {why.when for _, why in reasons} == {"", "this week", "last week", "this month"}
    assert UNTIMED & {(why.id, item) for item, why in reasons}
    assert NOVICE in {why.id for _, why in reasons}
    for item, why in reasons:
        days = (PRESENT - FIRST.get((why.id, item), 0)) / DAY
        when = ["this week", "last week", "this month", ""][np.searchsorted([7, 14, 30], days)]
        assert (why.kind, why.when) == ("friend", "" if why.id == NOVICE else when)


def test_nothing_is_called_recent_once_the_graph_has_moved_on(copied, tmp_path):
    row = USERS[-1], ARTISTS[0], END + 40 * DAY
    copied.load(write_table(tmp_path / "later.csv", "user,artist_id,time", [row]))
    for model in "auto", "trending":
        assert not any(why.when or why.kind == "rising" for _, why in list_reasons(copied, model))
        reasons = copied.recommend_all(model=model)["because"].explode().struct.unnest()
        assert set(reasons["when"]) == {""} and "rising" not in reasons["kind"]


def test_a_listen_from_a_wrong_clock_does_not_move_the_present(copied, tmp_path):
    def list_news():
        reasons = list_reasons(copied)
        return {(why.kind, why.when) for _, why in reasons if why.when or why.kind == "rising"}

    news, row = list_news(), (USERS[0], ARTISTS[0], "2099-01-01")
    copied.load(write_table(tmp_path / "wrong.csv", "user,artist_id,time", [row]))
    assert list_news() == news
    assert "rising" in copied.recommend_all()["because"].explode().struct.field("kind")
    copied.build(refresh=True)
    assert list_news() == news and len(news) == 4


def test_one_timed_history_in_a_crowd_of_counts_is_no_trend(tmp_path):
    rows = [(user, artist, 1, "") for user in "abc" for artist in ("Known", "Known too")]
    rows += [("a", "Found", 1, ""), ("me", "Found", 1, END), ("d", "Known too", 1, "")]
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_table(tmp_path / "plays.csv", "user,artist,plays,time", rows))
        found = graph.recommend("d", model="trending")
    assert [(item.name, item.fallback) for item in found] == [("Known", True), ("Found", True)]


def test_a_friends_latest_finds_are_real_first_listens_with_no_exact_time(tmp_path):
    ages = {"New": 0.01, "Ten": 10, "Twenty": 20, "Forty": 40}
    rows = [("bob", name, 1, int(time.time() - days * DAY)) for name, days in ages.items()]
    rows += [("bob", "Old", 1, ""), ("bob", "Old", 1, END), ("bob", "Wrong", 1, "2099-01-01T10:00")]
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(
            write_table(tmp_path / "plays.csv", "user,artist,plays,time", rows),
            write_table(tmp_path / "friends.csv", "user,friend", [("ann", "bob")]),
        )
        assert [astuple(find)[1:] for find in list_finds(graph, "ann", 9)] == [
            (name, "bob", when, False)
            for name, when in zip(ages, ("this week", "last week", "this month", ""), strict=True)
        ]


def load_an_older_play_of_a_find(graph, folder, column, value):
    """Checks that the find loses its date before any refresh, and that no other find does."""

    def list_dated():
        frame = graph.recommend_all(n=100).filter(user=USERS[5]).explode("because")
        in_batch = {(key, why["id"]) for key, why in frame["id", "because"].rows() if why["when"]}
        found = graph.recommend(USERS[5], n=100)
        assert in_batch == {(one.id, why.id) for one in found for why in one.because if why.when}
        return in_batch

    dated = list_dated()
    item, friend = max(dated, key=lambda pair: sum(pair[1] == other for _, other in dated))
    row = friend, item, value
    graph.load(write_table(folder / "older.csv", f"user,artist_id,{column}", [row]))
    assert list_dated() == dated - {(item, friend)} and friend in dict(list_dated()).values()


@pytest.mark.parametrize("older", [("time", END - 300 * DAY), ("plays", 500), ("plays", 1)])
def test_a_find_loses_its_date_as_soon_as_an_older_play_is_loaded(copied, tmp_path, older):
    load_an_older_play_of_a_find(copied, tmp_path, *older)


def test_a_find_loses_its_date_on_neo4j_too(neo4j_db, tmp_path):
    with graphrec.open(neo4j_db) as graph:
        graph.add(to_listening(LISTENS))
        graph.build("auto:lessons=0")
        load_an_older_play_of_a_find(graph, tmp_path, "plays", 500)


@pytest.mark.parametrize("reset", [3600, 315_532_800, 946_684_800], ids=["1970", "1980", "2000"])
def test_a_listen_by_a_reset_clock_makes_no_history_longer(copied, tmp_path, reset):
    copied.load(write_table(tmp_path / "reset.csv", "user,artist_id,time", [(NOVICE, "a0", reset)]))
    copied.build(refresh=True)
    assert {why.when for _, why in list_reasons(copied) if why.id == NOVICE} == {""}


def test_a_moved_slider_reuses_the_evidence_and_changes_no_list(served, monkeypatch):
    asks = [{"beta": 0.6}, {"discover": 0.7}, {"n": 220, "beta": 0.2}, {}]
    expected = []
    for asked in asks:
        served.cache.clear()
        expected.append(served.recommend(USERS[5], **asked))
    monkeypatch.setattr(offers, "Evidence", None)
    with ThreadPoolExecutor(4) as pool:
        assert [
            *pool.map(lambda asked: served.recommend(USERS[5], **asked), asks * 2)
        ] == expected * 2


def test_a_hide_and_a_new_friend_show_in_the_next_list(copied):
    user, stranger = USERS[5], USERS[40]
    first = copied.recommend(user)[0].id
    copied.hide(user, first)
    assert first not in ids(copied.recommend(user))
    copied.friend(user, stranger)
    reasons = [why for item in copied.recommend(user, n=50) for why in item.because]
    assert {why.id for why in reasons if why.kind == "friend"} == {*FRIENDS[user], stranger}


def test_similar_and_people_use_the_build_of_auto(copied):
    before = copied.stats().models
    similar = copied.similar("artist", ARTISTS[100])
    assert len(similar) == 10 and not similar[0].fallback
    assert len(copied.similar("user", USERS[0])) == 10
    people = ids(copied.people(USERS[0]))
    assert people and not {USERS[0], *FRIENDS[USERS[0]]}.intersection(people)
    assert copied.stats().models == before


def test_a_song_chosen_by_artist_is_not_dated_by_the_artists_finds(tmp_path):
    old = [(user, f"Old {n}", "2024-01-01") for user in ("ann", "bob", "cy") for n in range(4)]
    new = [(user, "Fresh", "2024-06-01") for user in ("bob", "cy")]
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_table(tmp_path / "plays.csv", "user,artist,time", old + new))
        graph.load(write_table(tmp_path / "songs.csv", "user,artist,song", [("di", "Fresh", "A")]))
        graph.load(write_table(tmp_path / "more.csv", "user,artist,song", [("ed", "Fresh", "A")]))
        graph.friend("ann", "bob")
        artist, song = (graph.recommend("ann", level=level)[0] for level in ("artist", "song"))
    assert "bob (found it this week)" in artist.explanation()
    assert song.artist == "Fresh" and "friend bob" in song.explanation()
    assert "found it" not in song.explanation()
    assert "rising this month, as an artist" in song.explanation()
