"""Times and counts in their many spellings."""

from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphrec.errors import InputError
from graphrec.ingest.readers import checks, text

MOMENT = int(datetime(2024, 3, 22, 16, 55, tzinfo=UTC).timestamp())


@pytest.fixture
def column(load):
    def column(name, *cells, separator=";", **options):
        rows = [("user", "artist", name), *(("ann", "Air", f'"{cell}"') for cell in cells)]
        batch = load("\n".join(map(separator.join, rows)), **options)
        assert not batch.skipped
        return [row[2] for row in batch.rows]

    return column


SPELLINGS = [
    "2024-03-22T16:55:00Z",
    "2024-03-22T16:55:00.250Z",
    "2024-03-22T16:55:00",
    "2024-03-22 16:55",
    "2024-03-22 16:55:00 UTC",
    "2024-03-22T17:55:00+01:00",
    "2024-03-22 22:25:00+0530",
    "2024-03-22 11:55:00 -05",
    "2024-03-22 17:55 CET",
    "2024/03/22 16:55",
    "22/03/2024 16:55",
    "22-03-24 16:55",
    "22.03.2024, 16:55:00",
    "3/22/24 4:55 PM",
    "22 Mar 2024, 16:55",
    "22-MAR-2024 16:55",
    "March 22nd, 2024 at 4:55 p.m.",
    "Fri, 22 Mar 2024 16:55:00 GMT",
    "Fri Mar 22 2024 17:55:00 GMT+0100 (Central European Time)",
    "Sat. 23 March 2024 0:55 AM UTC+8",
    "2024-03-22 17:55 (CET)",
    "2024-03-22T22:25+5:30[Asia/Kolkata]",
    "22Mar24 16:55 PM",
    "20240322165500",
    str(MOMENT),
    f"{MOMENT}.0",
    f"{MOMENT}000",
    f"{MOMENT}000000",
]


def test_a_time_is_the_same_in_any_spelling(column):
    times = column("time", *SPELLINGS, "", "NA", "0")
    assert dict(zip(SPELLINGS, times, strict=False)) == dict.fromkeys(SPELLINGS, MOMENT)
    assert times[-3:] == [None] * 3


@pytest.mark.parametrize(
    "spelling", ["22-03-24 16:55", "3/22/24 4:55 PM", "45373.70486111", "45373,70486111"]
)
def test_a_time_that_depends_on_its_file_is_read_alone(column, spelling):
    assert column("time", spelling, "", "NA", "0") == [MOMENT, None, None, None]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=5)
@given(st.lists(st.integers(10**9, 3 * 10**9), min_size=20, max_size=20))
def test_whatever_strftime_writes_is_read_back(column, seconds):
    layouts = ["%m/%d/%Y %I:%M:%S %p", "%m-%d-%y %H:%M:%S", "%A %d %B %Y %H:%M:%S"]
    spelled = [datetime.fromtimestamp(at, UTC).strftime(one) for one in layouts for at in seconds]
    assert column("time", *spelled, date_order="mdy") == seconds * len(layouts)


def test_date_and_clock_may_have_a_column_each(load):
    assert load("user,artist,date,time\nann,Air,2024-03-22,16:55\n").rows[0][2] == MOMENT
    assert load("user,artist,date\nann,Air,2024-03-22\n").rows[0][2] == MOMENT - 60_900


def date_only(batch):
    rows = batch.parts[0].rows
    return rows["date_only"].to_list() if "date_only" in rows else [False] * rows.height


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-01", "1 Jan 2024", "20240101", "2024-01-01 10:00", ""], [1, 1, 1, 0, 0]),
        (["45292", "45292.5"], [1, 0]),
        (["2024-01-01 00:00:00", "2024-01-02 00:00:00", ""], [1, 1, 0]),
        (["2024-01-01 00:00:00+01:00", "2024-07-02T00:00:00+02:00"], [1, 1]),
        (["1704067200000", "1704153600000"], [1, 1]),
        (["2024-01-01 00:00:00", "1/1/2024 12:00 AM", "2024-01-01T00:00"], [1, 1, 1]),
        (["2024-01-01 00:00:00", "1704067200"], [0, 0]),
        (["2024-01-01T00:00:00Z", "2024-01-01T00:00:00.000Z"], [0, 0]),
        (["2024-01-01 00:00:00+01:00"] * 2, [0, 0]),
        (["2024-01-01 00:00", "2024-01-02 00:00", "2024-01-02 10:00:00+00:00"], [0, 0, 0]),
    ],
)
def test_times_with_no_clock_are_marked(load, cells, expected):
    rows = "".join(f"ann,Air,{cell},true\n" for cell in cells)
    assert date_only(load("user,artist,time,date_only\n" + rows)) == expected


def test_a_date_column_and_a_parquet_date_have_no_clock(load, tmp_path):
    split = "user,artist,date,time\nann,Air,2024-01-01,\nann,Air,2024-01-01,0:00\n"
    assert date_only(load(split + "ann,Air,2024-01-01,0:04\n")) == [True, False, False]
    for name in ("date", "time"):
        rows = pl.DataFrame({"user": "ann", "artist": "Air", name: date(2024, 1, 1)})
        rows.write_parquet(tmp_path / "dated")
        assert load(tmp_path / "dated").rows == [("ann", "Air", 1704067200, True)]


def test_an_ambiguous_date_names_line_value_and_option(column):
    with pytest.raises(InputError, match=r"line 3.*'01/02/2024'.*--date-order"):
        column("time", "05/05/2024", "01/02/2024")
    with pytest.raises(InputError, match="ambiguous"):
        column("time", "13/01/2024", "01/13/2024", "01/02/2024")
    assert column("time", "01/02/2024", date_order="dmy") == column("time", "2024-02-01")
    assert column("time", "01/02/2024", date_order="mdy") == column("time", "2024-01-02")
    assert column("time", "01.02.2024") == column("time", "2024-02-01")


@pytest.mark.parametrize(
    ("last", "meant"), [("22/03/24", "2024-02-01"), ("03/22/24", "2024-01-02")]
)
def test_the_last_row_can_settle_the_order_of_dates(column, monkeypatch, last, meant):
    monkeypatch.setattr(text, "BLOCK_BYTES", 300)
    dates = ["01/02/24"] * 30
    assert column("time", *dates, last) == column("time", *[meant] * 30, "2024-03-22")


def test_a_time_that_makes_no_sense_is_named(load, monkeypatch):
    cells = [
        "soon",
        "2024-02-30",
        "2024-03-22 25:00",
        "16:55",
        "9" * 30,
        "0001-01-01",
        "March 2024",
        "2012-03",
        "22 March 16:55",
        "2024/22/03",
        "2024-03-22 16:55 IST",
        "2024-03-22 16:55 (Paris)",
        "2024-03-22 16:55 +99",
    ]
    monkeypatch.setattr(checks, "NAMED_BAD_ROWS", len(cells))
    batch = load("user,artist,time\n" + "".join(f"ann,Air,{cell}\n" for cell in [MOMENT, *cells]))
    assert batch.bad == [(line, "time not understood") for line, _ in enumerate(cells, 3)]


@pytest.mark.parametrize(
    ("separator", "cells", "counts"),
    [
        (",", ["1,234"], [1234]),
        (",", ["1,234.00", "7.00"], [1234, 7]),
        (";", ["1.234", "7"], [1234, 7]),
        (";", ["1.000", "1.234.567"], [1000, 1234567]),
        (";", ["1.234,00", "7,00"], [1234, 7]),
        (";", ["2,000", "1234,000"], [2, 1234]),
        (";", ["1 234", "1\u202f234", "1'234", "+5", "1e3", "１２"], [1234] * 3 + [5, 1000, 12]),
    ],
)
def test_counts_with_separators(column, separator, cells, counts):
    assert column("plays", *cells, separator=separator) == counts


@pytest.mark.parametrize(("separator", "cells"), [(";", ["2.000"]), (",", ["2.000", "7"])])
def test_an_ambiguous_count_names_line_and_value(column, separator, cells):
    with pytest.raises(InputError, match=r"line 2: the count 2\.000 is ambiguous"):
        column("plays", *cells, separator=separator)


def test_a_formatted_unix_time_is_read_if_it_has_kept_its_seconds(load):
    times = ["1,700,000,017", "1.700.000.017.000", "1.700000017E+09", "1.7E+09", "1.700000017x"]
    times.append("1\u202f700\xa0000\xa0017")
    batch = load("artist;time\n" + "".join(f"Air;{time}\n" for time in times), user="me")
    assert batch.column("time") == [1_700_000_017] * 4
    assert batch.skipped == {"time rounded by a spreadsheet": 1, "time not understood": 1}
