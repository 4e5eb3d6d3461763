"""The place of somebody who is not in the graph."""

from graphrec.errors import SettingError
from graphrec.geo.countries import country_code, location_ids
from graphrec.geo.geocoder import regions_at
from graphrec.geo.mixtures import at_point
from graphrec.geo.places import check_point


def locate_newcomer(
    near: tuple[float, float] | None, country: str | None
) -> tuple[list[float] | None, dict[str, int]]:
    """The `mixture` and `regions` of a profile, as if this were a stored user's home."""
    mixture, code, state = None, None, None
    if country is not None and (code := country_code(country)) is None:
        raise SettingError(f"Unknown country {country!r}. Give a name or a code such as DE.")
    if near is not None:
        check_point(*near)
        mixture, found = at_point(*near).tolist(), regions_at(near[:1], near[1:]).row(0)
        if code in (None, found[0]):
            code, state = found
    return mixture, dict.fromkeys(location_ids(code, state) if code else (), 1)
