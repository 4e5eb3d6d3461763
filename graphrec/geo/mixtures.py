"""Where somebody listens, as a Gaussian mixture in one row of numbers. Needs NumPy alone.

A row holds three components, the heaviest first. Each is a weight, a mean (x, y, z) in km from
the Earth's centre, and a covariance (xx, yy, zz, xy, xz, yz). A spare one repeats the first with
no weight.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088
COMPONENTS = 3
FIELDS = 10
WIDTH = COMPONENTS * FIELDS
FLOOR = 0.1**2  # km² added to each variance, so that a single point has an extent


def earth_points(latitudes: ArrayLike, longitudes: ArrayLike) -> NDArray:
    """Latitudes and longitudes as points (x, y, z), in km from the Earth's centre."""
    north, east = np.radians(np.asarray(latitudes)), np.radians(np.asarray(longitudes))
    ring = np.cos(north)
    return EARTH_RADIUS_KM * np.stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)], -1)


def degrees(points: NDArray) -> tuple[NDArray, NDArray]:
    """The latitudes and longitudes above these points."""
    x, y, z = points.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def at_point(latitude: float, longitude: float) -> NDArray:
    """The mixture of somebody who listens at one point only."""
    mixture = np.zeros((COMPONENTS, FIELDS))
    mixture[0, 0] = 1
    mixture[:, 1:4] = earth_points(latitude, longitude)
    mixture[:, 4:7] = FLOOR
    return mixture.ravel()


def components(mixtures: ArrayLike) -> NDArray:
    """mixtures × 3 × (weight, x, y, z, spread). The spread is the root of the summed variances."""
    parts = np.reshape(mixtures, (-1, COMPONENTS, FIELDS))
    spread = np.sqrt(parts[..., 4] + parts[..., 5] + parts[..., 6])
    return np.concatenate([parts[..., :4], spread[..., None]], axis=-1)


def covariances(mixture: NDArray) -> NDArray:
    """The 3 × 3 covariance matrix of each of a mixture's components."""
    return mixture.reshape(COMPONENTS, FIELDS)[:, [[4, 7, 8], [7, 5, 9], [8, 9, 6]]]
