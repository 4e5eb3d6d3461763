"""From coordinates to regions and mixtures. Heavy libraries load only when there is work."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphrec.errors import SettingError
from graphrec.geo.mixtures import at_point, components, degrees, earth_points

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

    from graphrec.data.tables import Listening
    from graphrec.data.vocabulary import Vocabulary

POINT = ("latitude", "longitude")


def locate(frame: pl.DataFrame) -> pl.DataFrame:
    """Fill null `country` and `state` from the coordinates. The frame's own regions win."""
    import polars as pl

    from graphrec.data.tables import Id

    country, state = pl.col("country"), pl.col("state")
    lacking = frame.lazy().filter(_has_point(), country.is_null() | state.is_null())
    points = lacking.select(POINT).unique().collect()
    if points.is_empty():
        return frame

    from graphrec.geo.geocoder import regions_at

    regions = regions_at(points["latitude"], points["longitude"]).cast(Id)
    found = frame.select(POINT).join(
        points.hstack(regions), on=POINT, how="left", maintain_order="left"
    )
    return frame.with_columns(country.cast(Id).fill_null(found["country"])).with_columns(
        state.cast(Id).fill_null(pl.when(country == found["country"]).then(found["state"]))
    )


def visits(listening: Listening) -> pl.DataFrame:
    """Columns `user`, `location` and `plays`, at all three levels. A home counts as one play."""
    import polars as pl

    from graphrec.data.tables import Count, Id

    region = ("country", "state")
    plays = _plays_by(listening, region, pl.col("country").is_not_null())
    regions = plays.select(region).unique()
    if regions.is_empty():
        return pl.DataFrame(schema={"user": Id, "location": Id, "plays": Count})
    ids = pl.Series([_location_ids(*pair) for pair in regions.iter_rows()], dtype=pl.List(Id))
    return (
        plays.join(regions.with_columns(location=ids), on=region, nulls_equal=True)
        .explode("location")
        .group_by("user", "location")
        .agg(pl.col("plays").sum())
    )


def locations(ids: Sequence[str]) -> pl.DataFrame:
    """Columns `id`, `name`, `level` and `parent`, one row an id."""
    import polars as pl

    from graphrec.geo.countries import continent, country_name

    def describe(location: str) -> tuple[str, str, str, str | None]:
        level = level_of(location)
        if level == "state":
            country, _, state = location.partition("/")
            return location, state, level, country
        if level == "country":
            return location, country_name(location), level, continent(location)
        return location, location, level, None

    schema = dict.fromkeys(("id", "name", "level", "parent"), pl.String)
    return pl.DataFrame([describe(location) for location in ids], schema, orient="row")


def level_of(location: str) -> str:
    """Ids look like "Europe", "DE" and "DE/Bavaria"."""
    return "state" if "/" in location else "country" if len(location) == 2 else "continent"


def mixtures(listening: Listening, users: Vocabulary) -> NDArray:
    """One row a user, NaN for those with no coordinates. No columns if nobody has any."""
    plays = _plays_by(listening, POINT, _has_point())
    if plays.is_empty():
        return np.empty((len(users), 0))

    import polars as pl

    from graphrec.geo.mixture_fit import fit_mixtures

    # Sorted, so that a fit does not depend on the order of the rows.
    plays = plays.with_columns(user=pl.Series(users.encode(plays["user"]))).sort("user", *POINT)
    starts = np.searchsorted(plays["user"].to_numpy(), np.arange(len(users) + 1))
    points = earth_points(plays["latitude"], plays["longitude"])
    return fit_mixtures(starts, points, plays["plays"].to_numpy())


def newcomer_place(
    near: tuple[float, float] | None, country: str | None
) -> tuple[list[float] | None, dict[str, int]]:
    """The `mixture` and `regions` of a profile, as if this were a stored user's home."""
    mixture, code, state = None, None, None
    if country is not None:
        from graphrec.geo.countries import country_code

        code = country_code(country)
        if code is None:
            raise SettingError(f"Unknown country {country!r}. Give a name or a code such as DE.")
    if near is not None:
        latitude, longitude = near
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise SettingError(
                f"{latitude:g},{longitude:g} is not on Earth: give a latitude from -90 to 90, "
                "then a longitude from -180 to 180."
            )
        if latitude == longitude == 0:
            raise SettingError("0,0 stands for an unknown place. Give a real one, or none.")

        from graphrec.geo.geocoder import regions_at

        mixture = at_point(latitude, longitude).tolist()
        found = regions_at([latitude], [longitude]).row(0)
        if code in (None, found[0]):
            code, state = found
    return mixture, dict.fromkeys(_location_ids(code, state) if code else (), 1)


def haunts(mixture: Sequence[float]) -> list[tuple[float, float, float, float]]:
    """Each component's latitude, longitude, weight and spread in km, the heaviest first."""
    parts = components(mixture).reshape(-1, 5)
    parts = parts[parts[:, 0] > 0]
    columns = (*degrees(parts[:, 1:4]), parts[:, 0], parts[:, 4])
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _has_point() -> pl.Expr:
    import polars as pl

    latitude, longitude = map(pl.col, POINT)
    return latitude.is_finite() & longitude.is_finite() & ((latitude != 0) | (longitude != 0))


def _plays_by(listening: Listening, place: Sequence[str], known: pl.Expr) -> pl.DataFrame:
    """Each user's plays by place. A home stands in for those with no listen at a known place."""
    import polars as pl

    listens = listening.listens.lazy().filter(known, pl.col("plays") > 0)
    heard = listens.group_by("user", *place).agg(pl.col("plays").sum()).collect()
    homes = listening.users.filter(known).select(
        pl.col("id").alias("user"), *place, plays=pl.lit(1, pl.Int64)
    )
    return pl.concat([heard, homes.join(heard.select("user").unique(), on="user", how="anti")])


def _location_ids(country: str, state: str | None) -> list[str]:
    from graphrec.geo.countries import continent

    return [name for name in (continent(country), country, state and f"{country}/{state}") if name]
