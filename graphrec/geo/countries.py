"""Countries by ISO 3166-1 alpha-2 code: their spellings, names and continents."""

import re
import unicodedata
from functools import cache

import pycountry
import pycountry_convert

# What the two libraries lack.
_SPELLINGS = {
    "AE": ["UAE"],
    "CD": ["DR Congo", "DRC"],
    "GB": ["UK", "Britain", "England", "Scotland", "Wales", "Northern Ireland"],
    "KR": ["Korea"],
    "LY": ["Libyan Arab Jamahiriya"],
    "MM": ["Burma"],
    "NL": ["Holland"],
    "PS": ["Palestinian Territory", "Palestinian Territory, Occupied"],
    "SH": ["Saint Helena"],
    "VA": ["Vatican", "Vatican City", "Holy See"],
    "XK": ["XK", "XKX", "Kosovo"],
}
_CONTINENTS = {"AQ": "Antarctica", "SX": "North America", "UM": "Oceania", "VA": "Europe"}


def country_code(text: str) -> str | None:
    """The code for a country's English name or its two- or three-letter code, in any case."""
    return _codes_by_spelling().get(_spelling_key(text))


def country_name(code: str) -> str:
    """A country's common English name, or the code itself if it is unknown."""
    country = pycountry.countries.get(alpha_2=code)
    if country is None:
        return "Kosovo" if code == "XK" else code
    return getattr(country, "common_name", country.name)


def continent(code: str) -> str | None:
    """The name of a country's continent, such as "Europe", or None if it is unknown."""
    try:
        letters = pycountry_convert.country_alpha2_to_continent_code(code)
    except KeyError:
        return _CONTINENTS.get(code)
    return pycountry_convert.convert_continent_code_to_continent_name(letters)


def location_ids(country: str, state: str | None) -> list[str]:
    """The ids of the continent, the country and the state, as far as they are known."""
    return [name for name in (continent(country), country, state and f"{country}/{state}") if name]


@cache
def _codes_by_spelling() -> dict[str, str]:
    spellings = dict(pycountry_convert.WIKIPEDIA_COUNTRY_NAME_TO_COUNTRY_ALPHA2)
    for country in pycountry.countries:
        for kind in ("alpha_2", "alpha_3", "name", "common_name", "official_name"):
            spellings[getattr(country, kind, country.name)] = country.alpha_2
    spellings |= {name: code for code, names in _SPELLINGS.items() for name in names}
    return {_spelling_key(name): code for name, code in spellings.items()}


def _spelling_key(text: str) -> str:
    """The same for "Korea, Republic of" and "the republic of korea"."""
    plain = re.sub(r"[.\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    words = re.findall(r"\w+", re.sub(r"\bsaint\b", "st", plain).replace("&", " and "))
    return " ".join(sorted(word for word in words if word != "the"))
