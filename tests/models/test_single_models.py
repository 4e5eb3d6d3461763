"""ease, rp3beta, als, tags and friends: against their formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import rankdata

import graphrec
from graphrec import models
from graphrec.data.dataset import Dataset
from graphrec.demo import community
from graphrec.errors import DataError, TooLargeError
from graphrec.models.als import Factors
from graphrec.models.ease import EaseSettings, ease_edges
from graphrec.models.fitted import pack_matrix, take_rows, unpack_matrix
from graphrec.models.strength import strength_matrix, strengths
from tests.samples import write_table


@pytest.fixture
def embedded(tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        yield graph


def sparse(users, items, seed):
    random = np.random.default_rng(seed)
    return (random.random((users, items)) < 0.3) * random.uniform(0.5, 1.5, (users, items))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=30))
def test_strength_is_the_middle_rank(plays):
    assert strengths(np.array(plays)) == pytest.approx(0.5 + (rankdata(plays) - 0.5) / len(plays))


@given(st.lists(st.integers(0, 7), max_size=10), st.integers(0, 99))
def test_rows_are_taken_as_scipy_takes_them(asked, seed):
    matrix, asked = csr_array(sparse(8, 5, seed)), np.array(asked, int)
    stored = unpack_matrix("m", pack_matrix("m", matrix))
    source, columns, values = take_rows(stored, asked)
    taken = csr_array((values, (source, columns)), shape=(len(asked), 5))
    assert taken.toarray() == pytest.approx(matrix[asked].toarray())


@pytest.mark.parametrize("shape", [(150, 20), (20, 150), (70, 1100)])
@pytest.mark.parametrize("kept", [4, 2000])
def test_ease_keeps_the_largest_weights_of_the_closed_form(shape, kept):
    liked = sparse(*shape, seed=1)
    scales = np.maximum((liked > 0).sum(axis=0), 1) ** -0.25
    inverse = np.linalg.inv((liked * scales).T @ (liked * scales) + 5 * np.eye(shape[1]))
    weights = np.maximum(-inverse / inverse.diagonal() * scales[:, None] / scales, 0)
    np.put_along_axis(weights, np.argsort(-weights, axis=1)[:, kept:], 0, axis=1)
    found = ease_edges(csr_array(liked), EaseSettings(regularization=5, neighbours=kept))
    np.testing.assert_allclose(found.toarray(), weights, atol=1e-5)


def test_ease_covers_the_most_heard_items_of_data_too_large_for_it():
    liked = sparse(40, 30, seed=2)
    most_heard = np.argsort(-(liked > 0).sum(axis=0), kind="stable")[:10]
    edges = ease_edges(csr_array(liked), EaseSettings(size=10))
    assert set(np.concatenate(edges.nonzero())) == set(most_heard)


@pytest.mark.parametrize(("name", "remedy"), [("ease", "ease:size="), ("als", "als:factors=")])
def test_a_fit_that_cannot_fit_is_refused(monkeypatch, name, remedy):
    data = Dataset(community(users=60), "artist")
    monkeypatch.setenv("GRAPHREC_MEMORY_GB", "0.00001")
    with pytest.raises(TooLargeError, match=remedy):
        models.parse(name).fit(data)


def test_rp3beta_is_a_walk_from_item_to_user_to_item():
    data = Dataset(community(users=60), "artist")
    liked = strength_matrix(data.plays).toarray()
    to_users = (liked / liked.sum(axis=0)).T ** 0.5
    to_items = (liked / np.maximum(liked.sum(axis=1, keepdims=True), 1e-9)) ** 0.5
    walks = to_users @ to_items / data.listeners**0.4 * (1 - np.eye(len(data.items)))
    fitted = models.parse("rp3beta:alpha=0.5,damping=0.4,neighbours=999").fit(data)
    np.testing.assert_allclose(fitted.item_edges["item"].toarray(), walks)


@given(st.integers(1, 20), st.integers(0, 99))
def test_folding_in_solves_the_weighted_least_squares_problem(count, seed):
    random = np.random.default_rng(seed)
    factors, liking = random.normal(size=(30, 6)), random.uniform(0.5, 1.5, count)
    weights, heard = np.append(10 * liking, np.ones(30 - count)), np.arange(30) < count
    user = np.linalg.solve((factors.T * weights) @ factors + np.eye(6), (weights * heard) @ factors)
    vectors = factors @ np.linalg.inv(np.linalg.cholesky(factors.T @ factors + np.eye(6))).T
    pulls = Factors(vectors, 10).fold_in(np.arange(count), liking)
    assert vectors @ (pulls @ vectors[:count]) == pytest.approx(factors @ user)


def test_tags_reach_an_artist_who_shares_no_listener(embedded, tmp_path):
    listens = [("ann", "Drift"), ("bo", "Fog"), ("cy", "Riot")]
    tags = [("Drift", "ambient"), ("Fog", "ambient"), ("Riot", "punk")]
    embedded.load(write_table(tmp_path / "listens.csv", "user,artist", listens))
    with pytest.raises(DataError, match="needs tags"):
        embedded.build("tags")
    embedded.load(write_table(tmp_path / "tags.csv", "artist,tag", tags))
    (found,) = embedded.recommend("ann", model="tags", fallback=False)
    assert found.name == "Fog"
    assert {(r.kind, r.name) for r in found.because} == {("artist", "Drift"), ("tag", "ambient")}


def test_friends_count_in_full_and_their_friends_by_mutual_friends(embedded, tmp_path):
    listens = [("ann", "Own"), ("bo", "Near"), ("cy", "Own"), ("di", "Far"), ("ed", "Unreached")]
    pairs = [("ann", "bo"), ("ann", "cy"), ("bo", "cy"), ("bo", "di"), ("di", "ed")]
    embedded.load(write_table(tmp_path / "listens.csv", "user,artist", listens))
    with pytest.raises(DataError, match="needs friendships"):
        embedded.build("friends")
    embedded.load(write_table(tmp_path / "friends.csv", "user,friend", pairs))
    found = embedded.recommend("ann", model="friends:further=0.5", fallback=False)
    assert [(item.name, item.score, item.because[0].kind) for item in found] == [
        ("Near", 1, "friend"),
        ("Far", 0.25, "neighbour"),
    ]
