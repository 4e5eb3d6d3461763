"""One person's regions and places, as a single list needs them. `locating` does whole tables."""

from collections.abc import Sequence

from graphrec.errors import SettingError
from graphrec.geo.countries import continent, country_code
from graphrec.geo.geocoder import regions_at
from graphrec.geo.mixtures import at_point, components, degrees


def location_level(location: str) -> str:
    """Whether an id is of a continent ("Europe"), a country ("DE") or a state ("DE/Bavaria")."""
    return "state" if "/" in location else "country" if len(location) == 2 else "continent"


def location_ids(country: str, state: str | None) -> list[str]:
    """The ids of the continent, the country and the state, as far as they are known."""
    return [name for name in (continent(country), country, state and f"{country}/{state}") if name]


def locate_newcomer(
    near: tuple[float, float] | None, country: str | None
) -> tuple[list[float] | None, dict[str, int]]:
    """The `mixture` and `regions` of a profile, as if this were a stored user's home."""
    mixture, code, state = None, None, None
    if country is not None:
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
        mixture = at_point(latitude, longitude).tolist()
        found = regions_at([latitude], [longitude]).row(0)
        if code in (None, found[0]):
            code, state = found
    return mixture, dict.fromkeys(location_ids(code, state) if code else (), 1)


def list_places(mixture: Sequence[float]) -> list[tuple[float, float, float, float]]:
    """Each component's latitude, longitude, weight and spread in km, the heaviest first."""
    parts = components(mixture).reshape(-1, 5)
    parts = parts[parts[:, 0] > 0]
    columns = (*degrees(parts[:, 1:4]), parts[:, 0], parts[:, 4])
    return list(zip(*(column.tolist() for column in columns), strict=True))
