"""The land, and where its regions lie, from the geocoder's table of towns. No listener's data."""

from functools import cache
from typing import NamedTuple

import numpy as np

from graphrec.geo.geocoder import town_index
from graphrec.geo.mixtures import degrees, earth_points

NARROW_KM = 10.0
NORTH, SOUTH, STEP = 77.5, -57.0, 2.5


class Extent(NamedTuple):
    """The middle of a region's towns, and whether they all lie within `NARROW_KM`."""

    latitude: float
    longitude: float
    narrow: bool


def is_narrow(region: str) -> bool:
    """Whether naming this region would place a person to within about 10 km."""
    extent = extents().get(region)
    return extent is not None and extent.narrow


@cache
def extents() -> dict[str, Extent]:
    """The extent of every country and state, by its id."""
    tree, regions = town_index()
    towns = regions.with_row_index("town")
    found = {}
    for keys in (["country"], ["country", "state"]):
        for *names, rows in towns.drop_nulls(keys).group_by(keys).agg("town").iter_rows():
            points = tree.data[rows]
            middle = np.median(points, axis=0)
            latitude, longitude = (round(float(angle), 1) for angle in degrees(middle))
            narrow = bool(np.linalg.norm(np.ptp(points, axis=0)) < NARROW_KM)
            found["/".join(names)] = Extent(latitude, longitude, narrow)
    return found


@cache
def land() -> dict[str, object]:
    """The page's world map: rows of digits that say how settled each cell is. 0 is sea or wild."""
    tree, _ = town_index()
    latitudes, longitudes = np.meshgrid(
        np.arange(NORTH, SOUTH, -STEP), np.arange(-180 + STEP / 2, 180, STEP), indexing="ij"
    )
    cells = earth_points(latitudes, longitudes)
    shades = np.digitize(tree.query_ball_point(cells, 125, return_length=True), [1, 4, 30])
    # Thinly settled land has a few towns all around it. The sea has them to one side, or many.
    km, towns = tree.query(cells, k=10)
    lopsided = np.linalg.norm(tree.data[towns].mean(axis=2) - cells, axis=2) / km.mean(axis=2)
    shades[(shades == 0) & (lopsided < 0.68) & (km[..., 0] < 560) & (km[..., -1] > 240)] = 1
    return {"north": NORTH, "step": STEP, "rows": ["".join(map(str, row)) for row in shades]}
