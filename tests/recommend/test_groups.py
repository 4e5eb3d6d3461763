"""Blends for several listeners."""

from collections import Counter
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.errors import NotFoundError, SettingError
from graphrec.recommend.groups import as_members, blend
from graphrec.results import Reason, Recommendation
from graphrec.runtime.progress import collect_notices
from tests.samples import embedded_only, ids, run_json, write_table
from tests.web.serving import get, served

LISTS = st.dictionaries(
    st.sampled_from("abcde"), st.lists(st.sampled_from("pqrstuvwxyz"), unique=True), min_size=1
)


def listed(keys, score=1.0, **fields):
    items = (Recommendation(rank, key, key, score, False, []) for rank, key in enumerate(keys, 1))
    return [replace(item, **fields) for item in items]


def members(item):
    return {why.id for why in item.because if why.kind == "member"}


@given(LISTS, st.integers(1, 12))
def test_a_blend_depends_on_ranks_alone_and_names_who_brought_what(keys, n):
    found = blend({name: listed(own) for name, own in keys.items()}, n)
    others = {name: listed(keys[name], 10.0**at) for at, name in enumerate(reversed(keys))}
    assert blend(others, n) == found
    assert len(set(ids(found))) == len(found) == min(n, len(set().union(*keys.values())))
    assert [item.rank for item in found] == list(range(1, len(found) + 1))
    assert found == sorted(found, key=lambda item: -item.score)
    for item in found:
        assert members(item) == {name for name, own in keys.items() if item.id in own}
        assert sum(why.contribution for why in item.because) == pytest.approx(item.score)


@pytest.mark.parametrize(("majority", "least"), [(1, 5), (3, 4), (7, 3)])
def test_a_majority_does_not_take_over(majority, least):
    lists = {f"rocker {n}": listed(f"rock {at}" for at in range(10)) for n in range(majority)}
    found = blend(lists | {"loner": listed(f"jazz {at}" for at in range(10))}, 10)
    assert sum(members(item) == {"loner"} for item in found) >= least
    assert "jazz 0" in ids(found[:2])


def test_the_fill_comes_last_and_nobodys_friends_or_places_are_told():
    because = [Reason(kind, kind, kind, 1.0) for kind in ("friend", "neighbour", "place", "tag")]
    lists = {"ann": listed("x", because=because), "bob": listed("xyz", fallback=True)}
    found = blend(lists, 3)
    assert [(item.id, item.fallback) for item in found] == [("x", False), ("y", True), ("z", True)]
    assert found[0].explanation() == "for ann; tagged tag"


def test_one_artist_does_not_fill_a_blend_of_songs():
    lists = {
        name: [replace(item, artist="Same" if item.rank < 4 else item.id) for item in songs]
        for name in "abc"
        for songs in [listed(f"{name}{at}" for at in range(10))]
    }
    assert Counter(item.artist for item in blend(lists, 10, per_artist=3))["Same"] == 3


def test_too_large_a_group_is_refused():
    with pytest.raises(SettingError, match="at most 100"):
        as_members(range(101))


@embedded_only
def test_a_group_gets_what_is_new_and_welcome_to_all(graph, db, tmp_path):
    rows = [
        (f"{scene} fan {fan}", f"{scene} {n}", f"{scene} tune {n}", 3)
        for scene in ("Rock", "Jazz")
        for fan in range(5)
        for n in range(12)
        if (n + fan) % 5
    ]
    rows += [("heavy", f"Rock {n}", f"Rock tune {n}", 90_000) for n in range(3)]
    rows += [("other", f"Rock {n}", f"Rock tune {n}", 9) for n in (1, 3)]
    rows += [("light", "Jazz 0", "Jazz tune 0", 1), ("light", "The Rock 4", "Rock tune 4", 1)]
    rows += [("odd", "Nobody Knows", "This", 1)]
    graph.load(write_table(tmp_path / "plays.csv", "user,artist,song,plays", rows))
    graph.hide("light", "Rock 5")
    group = ["heavy", "other", "light"]

    for level in ("artist", "song"):
        found = graph.recommend(group, model="user", n=20, level=level)
        artists = [item.artist or item.name for item in found if not item.fallback]
        expected = {f"Rock {n}" for n in range(6, 12)} | {f"Jazz {n}" for n in range(1, 12)}
        assert set(artists) == expected
        assert 4 <= sum(name.startswith("Jazz") for name in artists[:10]) <= 5
        assert all(("light" in members(item)) == ("Jazz" in item.name) for item in found[:10])

    found = graph.recommend(group, model="user")
    assert graph.recommend([*reversed(group), "light"], model="user") == found
    assert graph.recommend(["light"], model="user") == graph.recommend("light", model="user")
    assert found[0].id not in ids(graph.recommend(group, model="user", unlike=found[0].name))
    with collect_notices() as notices:
        graph.recommend(["odd", "light"], model="user")
    assert notices == ["Model user found nothing to go on for odd."]
    with pytest.raises(NotFoundError, match="nobody"):
        graph.recommend(["light", "nobody"], model="user")

    assert run_json("recommend", *group, "-m", "user", db=db) == list(map(asdict, found))
    with served(db) as client:
        assert get(client, "/api/recommendations", user=group) == list(map(asdict, found))
        refused = client.get("/api/recommendations", params={"user": ["light", "heavi"]})
        assert refused.json() == {"detail": "There is no user 'heavi'."}
