"""The option `timezone`."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from graphrec.errors import SettingError

NOON = 1_705_320_000  # 2024-01-15 12:00 UTC
HOUR = 3600
HELSINKI = {"user": "me", "timezone": "Europe/Helsinki"}


def test_only_times_that_state_no_zone_are_moved(load):
    local = ["2024-01-15 14:00", "2024-01-15T14:00:00", "15 Jan 2024 2:00 PM", "20240115140000"]
    stated = ["2024-01-15T12:00:00Z", "2024-01-15 13:00+01:00", "15 Jan 2024 13:00 CET", NOON]
    content = "artist,time\n" + "".join(f"Air,{time}\n" for time in [*local, *stated, "2024-01-15"])
    batch = load(content, **HELSINKI)
    assert batch.column("time") == [NOON] * 8 + [NOON - 12 * HOUR]
    assert batch.column("utc_offset") == [2 * HOUR] * 4 + [None] * 5
    assert load(content, user="me").column("zone_unknown") == [True] * 4 + [None] * 5


@pytest.mark.parametrize(
    ("content", "time"),
    [
        ("artist,time\nAir,45306.583333333\n", NOON),
        ("artist,utc_time\nAir,2024-01-15 12:00\n", NOON),
        ("Air,Moon,Alone,15 Jan 2024 12:00\n", NOON),
        ([{"endTime": "2024-01-15 12:00", "artistName": "Air", "msPlayed": 10**5}], NOON),
        (f"#AUDIOSCROBBLER/1.1\n#TZ/UTC\nAir\t\tAlone\t\t200\tL\t{NOON}\n", NOON),
        (f"#AUDIOSCROBBLER/1.1\n#TZ/UNKNOWN\nAir\t\tAlone\t\t200\tL\t{NOON}\n", NOON - 2 * HOUR),
        ("#AUDIOSCROBBLER/1.1\n#TZ/UNKNOWN\nAir\t\tAlone\t\t200\tL\t0\n", None),
        (pl.DataFrame({"artist": "Air", "time": [datetime(2024, 1, 15, 14)]}), NOON),
        (pl.DataFrame({"artist": "Air", "time": [datetime(2024, 1, 15, 12, tzinfo=UTC)]}), NOON),
    ],
)
def test_each_source_is_in_its_own_zone(load, content, time):
    assert load(content, **HELSINKI).column("time") == [time]


def test_no_play_is_lost_when_the_clocks_change(load):
    zone = ZoneInfo("Europe/Helsinki")
    clocks = [datetime(2024, *day, hour, 30) for day in ((3, 31), (10, 27)) for hour in (2, 3, 4)]
    batch = load(pl.DataFrame({"artist": "Air", "time": clocks}), user="me", timezone=zone)
    assert batch.column("time") == [clock.replace(tzinfo=zone).timestamp() for clock in clocks]


@pytest.mark.parametrize("zone", ["Europe/Atlantis", "", 2])
def test_an_unknown_zone_is_refused(load, zone):
    with pytest.raises(SettingError, match="--timezone"):
        load("user,artist\nann,Air\n", timezone=zone)
