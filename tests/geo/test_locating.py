import math
import subprocess
import sys

import polars as pl
import pytest

from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import Vocabulary
from graphrec.errors import SettingError
from graphrec.geo import locating, places
from graphrec.geo.newcomers import locate_newcomer

MUNICH, BERLIN = (48.14, 11.58), (52.52, 13.40)


def located(*rows):
    columns = ("latitude", "longitude", "country", "state")
    frame = table("listens", [dict(zip(columns, row, strict=False)) for row in rows])
    found = locating.locate(frame)
    assert found.schema == frame.schema
    return found.select("country", "state").rows()


def test_points_get_their_country_and_state():
    assert located(MUNICH, (33.75, -84.39), (41.72, 44.79), (-22.56, 17.08), MUNICH) == [
        ("DE", "Bavaria"),
        ("US", "Georgia"),
        ("GE", "Tbilisi"),
        ("NA", "Khomas Region"),
        ("DE", "Bavaria"),
    ]


def test_the_date_line_and_the_poles_are_ordinary_places():
    found = located((-16.5, -179.99), (-16.5, 180), (-16.5, -180), (79.5, 12), (90, 0))
    assert [country for country, _ in found] == ["FJ", "FJ", "FJ", "SJ", None]


def test_open_sea_and_unknown_points_have_no_region():
    nowhere = [(30, -40), (-45, -120), (0, 0), (None, None), (48, None), (math.nan, 11)]
    assert located(MUNICH, *nowhere)[1:] == [(None, None)] * len(nowhere)


def test_a_files_own_regions_win():
    rows = [(*MUNICH, "DE", "Bayern"), (*MUNICH, "DE"), (*MUNICH, "AT"), (None, None, "FR")]
    assert located(*rows) == [("DE", "Bayern"), ("DE", "Bavaria"), ("AT", None), ("FR", None)]


def test_visits_count_plays_at_three_levels_and_a_home_stands_in():
    users = [{"id": "a", "country": "JP"}, {"id": "b", "country": "JP"}, {"id": "c"}]
    listens = [
        {"user": "a", "plays": 2, "country": "DE", "state": "Bavaria"},
        {"user": "a", "plays": 3, "country": "DE", "state": "Bavaria"},
        {"user": "a", "plays": 7, "country": "DE"},
        {"user": "a", "plays": 1, "country": "FR"},
        {"user": "b", "plays": 9},
    ]
    listening = Listening(users=table("users", users), listens=table("listens", listens))
    assert sorted(locating.visits(listening).rows()) == [
        ("a", "DE", 12),
        ("a", "DE/Bavaria", 5),
        ("a", "Europe", 13),
        ("a", "FR", 1),
        ("b", "Asia", 1),
        ("b", "JP", 1),
    ]


def test_locations_lead_from_state_to_continent():
    assert locating.locations(["US/Georgia", "GE", "Asia", "BR/A/B"]).rows() == [
        ("US/Georgia", "Georgia", "state", "US"),
        ("GE", "Georgia", "country", "Asia"),
        ("Asia", "Asia", "continent", None),
        ("BR/A/B", "A/B", "state", "BR"),
    ]
    assert set(locating.locations([]).dtypes) == {pl.String}


def test_a_newcomer_is_placed_like_a_stored_user_with_that_home():
    home = table("users", [{"id": "a", "latitude": BERLIN[0], "longitude": BERLIN[1]}])
    listening = Listening(users=locating.locate(home))
    mixture, regions = locate_newcomer(BERLIN, None)
    assert mixture == locating.mixtures(listening, Vocabulary("a"))[0].tolist()
    assert regions == dict(locating.visits(listening).drop("user").rows())
    assert len(regions) == 3
    assert places.list_places(mixture) == [pytest.approx((*BERLIN, 1, 0.1 * math.sqrt(3)))]


def test_a_newcomers_stated_country_wins():
    assert locate_newcomer(None, None) == (None, {})
    assert locate_newcomer(None, "sweden") == (None, {"Europe": 1, "SE": 1})
    assert locate_newcomer(MUNICH, "SE")[1] == {"Europe": 1, "SE": 1}
    assert locate_newcomer((30, -40), None)[1] == {}


@pytest.mark.parametrize(
    ("near", "country", "cause"),
    [
        ((91, 0), None, "latitude"),
        ((0, -181), None, "longitude"),
        ((math.nan, 1), None, "not on Earth"),
        ((0, 0), None, "unknown place"),
        (None, "Atlantis", "Atlantis"),
    ],
)
def test_a_newcomers_bad_place_is_named(near, country, cause):
    with pytest.raises(SettingError, match=cause):
        locate_newcomer(near, country)


def test_data_with_no_coordinates_loads_no_compiler_or_geocoder():
    script = """
import sys
from graphrec.geo import locating, places
from graphrec.geo.newcomers import locate_newcomer
from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import Vocabulary
listening = Listening(users=locating.locate(table("users", [{"id": "a", "country": "DE"}])))
print(locating.visits(listening).height, *locating.mixtures(listening, Vocabulary("a")).shape)
print(*{"numba", "scipy", "reverse_geocode"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["2", "1", "0"]
