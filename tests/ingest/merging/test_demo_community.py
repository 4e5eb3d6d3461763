from itertools import pairwise

import polars as pl
import pytest

from graphrec import models
from graphrec.data.dataset import Dataset
from graphrec.demo import SHOWCASE_USER, community
from graphrec.geo.locating import locate
from graphrec.recommend.batches import rank_lists
from tests.ingest.merging.loads import check_sound


@pytest.mark.parametrize("users", [10, 240])
def test_a_community_is_sound_and_repeatable(users):
    graph = community(1, users)
    check_sound(graph)
    assert graph.users.height == users
    assert graph.artists["name"].is_unique().all()
    assert graph.equals(community(1, users))
    assert not graph.equals(community(2, users))


def test_some_users_lack_a_place_or_listens():
    graph = community()
    assert 0 < graph.users["country"].null_count() < 20
    (silent,) = set(graph.users["id"]) - set(graph.artist_plays["user"])
    assert silent in graph.friendships["friend"].to_list()


def test_regions_are_those_of_the_coordinates():
    listens = community().listens
    blank = listens.with_columns(
        pl.lit(None, pl.Categorical).alias(c) for c in ("country", "state")
    )
    assert locate(blank).equals(listens)


def test_the_showcase_list_changes_at_every_step_of_beta():
    data, model = Dataset(community(), "artist"), models.parse("user")
    fitted, row = model.fit(data), data.users.rows([SHOWCASE_USER])
    lists = [
        set(rank_lists(model, data, fitted, row, [10], models.Query(beta=beta))[0].items[0])
        for beta in (0, 0.1, 0.3, 0.6)
    ]
    assert all(earlier != later for earlier, later in pairwise(lists))
    kept = [len(lists[0] & later) for later in lists]
    assert kept == sorted(set(kept), reverse=True)
