"""Fitting every user's mixture: weighted k-means for a start, then weighted EM."""

import numpy as np
from numpy.typing import NDArray

from graphrec.geo.mixtures import COMPONENTS, FIELDS, FLOOR, WIDTH
from graphrec.runtime.blocks import row_blocks, run_blocks
from graphrec.similarity.compiling import inlined, kernel

# scikit-learn's stopping rule: the gain in mean log-likelihood, and the most steps.
TOLERANCE = 1e-3
STEPS = 100
K_MEANS_STEPS = 20
SAME_POINT = 1e-12  # km²; longitudes 180 and −180 differ by rounding alone
NEGLIGIBLE = -36.0  # the log of a share that vanishes beside 1


def fit_mixtures(starts: NDArray, points: NDArray, plays: NDArray) -> NDArray:
    """One mixture a user, whose distinct points are `points[starts[user]:starts[user + 1]]`."""
    blocks = row_blocks(len(starts) - 1, 2048)
    shared = starts.astype(np.int64), points, plays.astype(np.float64)
    return np.vstack(list(run_blocks(_fit_block, shared, blocks, "Fitting places")))


def _fit_block(shared: tuple[NDArray, NDArray, NDArray], users: slice) -> NDArray:
    starts, points, plays = shared
    return _fit_users(starts[users.start : users.stop + 1], points, plays)


@kernel
def _fit_users(starts: NDArray, points: NDArray, plays: NDArray) -> NDArray:
    mixtures = np.full((len(starts) - 1, WIDTH), np.nan)
    for user in range(len(mixtures)):
        first, last = starts[user], starts[user + 1]
        if first < last:
            own, weights = points[first:last], plays[first:last] / plays[first:last].sum()
            mixture = run_k_means(own, weights)
            run_em(mixture, own, weights)
            _write_row(mixture, mixtures[user])
    return mixtures


@kernel
def run_k_means(points: NDArray, weights: NDArray) -> NDArray:
    """A first mixture of up to three components, for points whose weights sum to 1.

    The first seed is the heaviest point, and each further one that with the largest weighted
    squared distance from the seeds so far.
    """
    mixture = np.zeros((COMPONENTS, FIELDS))
    gaps = np.full(len(points), np.inf)
    count, seed = 0, int(np.argmax(weights))
    while count < COMPONENTS and seed >= 0:
        for axis in range(3):
            mixture[count, 1 + axis] = points[seed, axis]
        seed, worst = -1, 0.0
        for point in range(len(points)):
            gaps[point] = min(gaps[point], _squared_gap(points, point, mixture, count))
            if gaps[point] > SAME_POINT and gaps[point] * weights[point] > worst:
                seed, worst = point, gaps[point] * weights[point]
        count += 1

    mixture = mixture[:count]
    shares = np.zeros((count, len(points)))
    for _ in range(K_MEANS_STEPS):
        moved = False
        for point in range(len(points)):
            nearest, least = 0, np.inf
            for component in range(count):
                gap = _squared_gap(points, point, mixture, component)
                if gap < least:
                    nearest, least = component, gap
            moved |= shares[nearest, point] == 0
            for component in range(count):
                shares[component, point] = weights[point] if component == nearest else 0.0
        if not moved:
            break
        _maximize(mixture, points, shares)
    return mixture


@kernel
def run_em(mixture: NDArray, points: NDArray, weights: NDArray) -> None:
    """Refine `mixture` in place by expectation-maximisation, until its likelihood levels off."""
    shares = np.empty((len(mixture), len(points)))
    before = -np.inf
    for _ in range(STEPS):
        likelihood = _expect(mixture, points, weights, shares)
        _maximize(mixture, points, shares)
        if abs(likelihood - before) < TOLERANCE:
            break
        before = likelihood


@inlined
def _offset(
    points: NDArray, point: int, mixture: NDArray, component: int
) -> tuple[float, float, float]:
    return (
        points[point, 0] - mixture[component, 1],
        points[point, 1] - mixture[component, 2],
        points[point, 2] - mixture[component, 3],
    )


@inlined
def _squared_gap(points: NDArray, point: int, mixture: NDArray, component: int) -> float:
    x, y, z = _offset(points, point, mixture, component)
    return x * x + y * y + z * z


@kernel
def _expect(mixture: NDArray, points: NDArray, weights: NDArray, shares: NDArray) -> float:
    """The E step: split each point's weight into `shares`, one a component.

    Returns the log-likelihood plus a constant.
    """
    for component in range(len(mixture)):
        # The covariance's Cholesky factor; its inverse would lose the floor beside 10⁷ km².
        xx, yy, zz, xy, xz, yz = mixture[component, 4:]
        over_x = 1 / np.sqrt(xx)
        y_on_x, z_on_x = xy * over_x, xz * over_x
        over_y = 1 / np.sqrt(yy - y_on_x * y_on_x)
        z_on_y = (yz - y_on_x * z_on_x) * over_y
        over_z = 1 / np.sqrt(zz - z_on_x * z_on_x - z_on_y * z_on_y)
        peak = np.log(mixture[component, 0] * over_x * over_y * over_z)
        for point in range(len(points)):
            x, y, z = _offset(points, point, mixture, component)
            x *= over_x
            y = (y - y_on_x * x) * over_y
            z = (z - z_on_x * x - z_on_y * y) * over_z
            shares[component, point] = peak - 0.5 * (x * x + y * y + z * z)

    likelihood = 0.0
    for point in range(len(points)):
        highest, total = -np.inf, 0.0
        for component in range(len(mixture)):
            highest = max(highest, shares[component, point])
        for component in range(len(mixture)):
            below = shares[component, point] - highest
            shares[component, point] = (
                1.0 if below == 0 else np.exp(below) if below > NEGLIGIBLE else 0
            )
            total += shares[component, point]
        for component in range(len(mixture)):
            shares[component, point] *= weights[point] / total
        likelihood += weights[point] * (highest if total == 1 else highest + np.log(total))
    return likelihood


@kernel
def _maximize(mixture: NDArray, points: NDArray, shares: NDArray) -> None:
    """The M step: set each component's weight, mean and covariance from its `shares`."""
    for component in range(len(mixture)):
        weight = mean_x = mean_y = mean_z = 0.0
        for point in range(len(points)):
            share = shares[component, point]
            x, y, z = _offset(points, point, mixture, component)
            weight += share
            mean_x, mean_y, mean_z = mean_x + share * x, mean_y + share * y, mean_z + share * z
        mixture[component, 0] = weight
        each = 1 / weight if weight > 0 else 0.0
        for axis, step in enumerate((mean_x, mean_y, mean_z)):
            mixture[component, 1 + axis] += step * each

        xx = yy = zz = xy = xz = yz = 0.0
        for point in range(len(points)):
            share = shares[component, point]
            x, y, z = _offset(points, point, mixture, component)
            xx, yy, zz = xx + share * x * x, yy + share * y * y, zz + share * z * z
            xy, xz, yz = xy + share * x * y, xz + share * x * z, yz + share * y * z
        for field, moment in enumerate((xx, yy, zz, xy, xz, yz)):
            mixture[component, 4 + field] = moment * each + (FLOOR if field < 3 else 0.0)


@kernel
def _write_row(mixture: NDArray, row: NDArray) -> None:
    """Write a fitted mixture in the layout that `mixtures` describes."""
    weights = mixture[:, 0].copy()
    total, first = weights.sum(), np.argmax(weights)
    for slot in range(COMPONENTS):
        component = np.argmax(weights)
        for field in range(1, FIELDS):
            row[slot * FIELDS + field] = mixture[
                component if weights[component] > 0 else first, field
            ]
        row[slot * FIELDS] = weights[component] / total
        weights[component] = 0
