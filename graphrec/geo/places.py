"""One person's regions and places, as a single list needs them. `locating` does whole tables."""

from collections.abc import Sequence

from graphrec.errors import SettingError
from graphrec.geo.mixtures import components, degrees


def location_level(location: str) -> str:
    """Whether an id is of a continent ("Europe"), a country ("DE") or a state ("DE/Bavaria")."""
    return "state" if "/" in location else "country" if len(location) == 2 else "continent"


def check_point(latitude: float, longitude: float) -> None:
    """Raise `SettingError` unless a newcomer can be at this point."""
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise SettingError(
            f"{latitude:g},{longitude:g} is not on Earth: give a latitude from -90 to 90, "
            "then a longitude from -180 to 180."
        )
    if latitude == longitude == 0:
        raise SettingError("0,0 stands for an unknown place. Give a real one, or none.")


def list_places(mixture: Sequence[float]) -> list[tuple[float, float, float, float]]:
    """Each component's latitude, longitude, weight and spread in km, the heaviest first."""
    parts = components(mixture).reshape(-1, 5)
    parts = parts[parts[:, 0] > 0]
    columns = (*degrees(parts[:, 1:4]), parts[:, 0], parts[:, 4])
    return list(zip(*(column.tolist() for column in columns), strict=True))
