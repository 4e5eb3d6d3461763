"""Positions moved to the middle of a cell about 11 km wide, so that they stay private."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphrec.geo.mixtures import FIELDS, FLOOR, degrees, earth_points

CELL_DEGREES = 0.1
CELL_KM = 11.1


def snap_to_cells(latitudes: ArrayLike, longitudes: ArrayLike) -> tuple[NDArray, NDArray]:
    """The latitudes and longitudes of the middles of these positions' cells.

    Rings near the poles have fewer cells, so that no cell is narrow.
    """
    rings = np.floor(np.clip(latitudes, -89.99, 89.99) / CELL_DEGREES)
    north = (rings + 0.5) * CELL_DEGREES
    width = 360 / np.floor(360 / CELL_DEGREES * np.cos(np.radians(north)))
    east = (np.floor((np.asarray(longitudes) + 180) % 360 / width) + 0.5) * width - 180
    return north, east


def coarsen_mixtures(mixtures: NDArray) -> NDArray:
    """The mixtures with each mean at the middle of its cell, and each spread in whole cells."""
    parts = mixtures.astype(np.float64).reshape(-1, FIELDS)
    parts[:, 1:4] = earth_points(*snap_to_cells(*degrees(parts[:, 1:4])))
    cells = np.floor(np.sqrt(parts[:, 4:7].sum(axis=1, keepdims=True)) / CELL_KM)
    parts[:, 4:7], parts[:, 7:] = FLOOR + (cells * CELL_KM) ** 2 / 3, 0
    return parts.reshape(mixtures.shape).astype(mixtures.dtype)
