import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import Vocabulary
from graphrec.geo import locating, mixture_fit, places
from graphrec.geo.mixtures import FLOOR, components, covariances, earth_points

rows = st.lists(
    st.tuples(
        st.sampled_from([90.0, 48.1, 48.1001]) | st.floats(1, 90) | st.floats(-90, -1),
        st.sampled_from([-180.0, 180.0, 11.5]) | st.floats(-180, 180),
        st.sampled_from([1, 2, 90_000, 10**12]),
    ),
    min_size=1,
    max_size=12,
)


def fit(homes=None, **listens):
    """Each user's mixture from their (latitude, longitude, plays)."""
    homes = dict.fromkeys(listens, (None, None)) | (homes or {})
    users = pl.DataFrame(
        [(u, *at) for u, at in homes.items()], ["id", *locating.POINT], orient="row"
    )
    frame = pl.DataFrame(
        [(user, *row) for user, own in listens.items() for row in own],
        {"user": pl.String, "latitude": pl.Float64, "longitude": pl.Float64, "plays": pl.Int64},
        orient="row",
    )
    ids = Vocabulary(homes)
    listening = Listening(users=table("users", users), listens=table("listens", frame))
    return dict(zip(ids.ids, locating.mixtures(listening, ids), strict=True))


def scattered(centres, spread, seed):
    rng = np.random.default_rng(seed)
    points = np.repeat(centres, [50, 30, 15], axis=0) + rng.normal(0, spread, (95, 2))
    return points[np.argsort(points[:, 0])], rng.integers(1, 6, 95)  # in the order of a fit


def assert_equals_scikit_learns(mixture, theirs):
    order = np.argsort(-theirs.weights_)
    np.testing.assert_allclose(components(mixture)[0, :, 0], theirs.weights_[order], atol=1e-7)
    np.testing.assert_allclose(components(mixture)[0, :, 1:4], theirs.means_[order], atol=1e-5)
    np.testing.assert_allclose(covariances(mixture), theirs.covariances_[order], atol=1e-4)


def test_three_cities_give_scikit_learns_mixture_of_the_single_listens():
    points, plays = scattered([(48.1, 11.6), (52.5, 13.4), (40.7, -74)], 0.1, seed=0)
    events = np.repeat(earth_points(*points.T), plays, axis=0)
    theirs = GaussianMixture(3, reg_covar=FLOOR, random_state=0).fit(events)
    assert_equals_scikit_learns(fit(a=zip(*points.T, plays, strict=True))["a"], theirs)


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_places_take_scikit_learns_steps_from_the_same_start(seed):
    degrees, plays = scattered([(48.1, 11.6), (48.2, 11.6), (48.1, 11.8)], 0.07, seed)
    points = earth_points(*degrees.T)
    start = mixture_fit.run_k_means(points, plays / plays.sum())
    theirs = GaussianMixture(
        3,
        reg_covar=FLOOR,
        weights_init=start[:, 0],
        means_init=start[:, 1:4],
        precisions_init=np.linalg.inv(covariances(start)),
        random_state=0,
    ).fit(np.repeat(points, plays, axis=0))
    assert theirs.n_iter_ > 2
    assert_equals_scikit_learns(fit(a=zip(*degrees.T, plays, strict=True))["a"], theirs)


@given(rows, rows)
def test_a_mixture_depends_on_its_users_points_alone(mine, theirs):
    np.testing.assert_array_equal(fit(b=mine)["b"], fit(a=theirs, b=mine[::-1], c=theirs)["b"])


@given(rows)
def test_a_mixture_keeps_the_mean_and_has_an_extent(mine):
    mixture = fit(a=mine)["a"]
    latitudes, longitudes, plays = np.array(mine).T
    parts = components(mixture)[0]
    mean = np.average(earth_points(latitudes, longitudes), axis=0, weights=plays)
    np.testing.assert_allclose(parts[:, 0] @ parts[:, 1:4], mean, atol=1e-6)
    assert parts[:, 0].sum() == pytest.approx(1)
    assert np.linalg.eigvalsh(covariances(mixture)).min() > 0.99 * FLOOR


def test_a_user_has_a_component_for_each_point_up_to_three():
    points = [(10, 10, 1), (20, 20, 3), (30, 30, 1), (40, 40, 1)]
    found = fit(a=points[:1], b=points[:2], c=points, d=[(5, 180, 1), (5, -180, 1)])
    assert [len(places.list_places(mixture)) for mixture in found.values()] == [1, 2, 3, 1]
    assert [place[:3] for place in places.list_places(found["b"])] == [
        pytest.approx((20, 20, 0.75)),
        pytest.approx((10, 10, 0.25)),
    ]


def test_a_home_stands_in_only_for_a_user_with_no_located_listen():
    homes = {"a": (1.0, 2.0), "b": (1.0, 2.0), "c": (0.0, 0.0)}
    found = fit(homes, a=[(30, 40, 1), (0, 0, 50)], b=[(None, None, 3), (0, 0, 1)])
    assert [place[:2] for place in places.list_places(found["a"])] == [pytest.approx((30, 40))]
    assert [place[:2] for place in places.list_places(found["b"])] == [pytest.approx((1, 2))]
    assert np.isnan(found["c"]).all()


def test_90_000_listens_at_one_point_are_fitted_as_one_point(monkeypatch):
    sizes, fit_mixtures = [], mixture_fit.fit_mixtures

    def counting(starts, points, plays):
        sizes.extend(np.diff(starts))
        return fit_mixtures(starts, points, plays)

    monkeypatch.setattr(mixture_fit, "fit_mixtures", counting)
    found = fit(station=[(48, 11, 1)] * 90_000, once=[(48, 11, 1)])
    assert sizes == [1, 1]
    np.testing.assert_array_equal(found["station"], found["once"])
