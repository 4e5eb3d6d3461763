"""pandas and Polars frames, as researchers hold them."""

import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphrec.errors import InputError, SettingError
from graphrec.ingest.readers import is_frame, read

MOMENT = datetime(2024, 3, 22, 16, 55)
SECONDS = int(MOMENT.replace(tzinfo=UTC).timestamp())
PLAYS = {"user": ["ann", "bob"], "artist": ["Air", "Cake"], "plays": [3, 4]}
ROWS = [("ann", "Air", 3), ("bob", "Cake", 4)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.integers(0, 9),
            st.sampled_from([None, "Air", " Björk ", "NA", "007", "x" * 501]),
            st.none() | st.integers(-1, 5),
        ),
        max_size=5,
    )
)
def test_a_frame_reads_as_its_csv_does(load, rows):
    frame = pl.DataFrame([(1, "Air", 2), *rows], ["User ID", "band", "count"], orient="row")
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))  # a blank line is no row
    expected = load(frame.write_csv())
    for same in (frame, frame.lazy(), frame.to_pandas(), frame.to_pandas().convert_dtypes()):
        batch = load(same)
        assert batch.rows == expected.rows
        assert batch.bad == [(line - 1, why) for line, why in expected.bad]


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([7, np.nan, 8]),
        pd.Series([7, None, 8], dtype="Int8"),
        pd.Series([7, None, 8], dtype="float32"),
        pd.Series([7, None, 8], dtype="int64[pyarrow]"),
        pd.Series([7.0, None, 8.0], dtype="category"),
        pd.Series(["7", None, 8], dtype="category"),
        pd.Series([7, np.nan, 8], dtype="Sparse[float]"),
        pd.Series(["7", pd.NA, "8"], dtype="string"),
        pd.Series(["7", np.nan, "8"], dtype=object),
        pd.Series([7.0, pd.NaT, b"8"], dtype=object),
        pd.Series([np.int64(7), pd.NA, Decimal(8)], dtype=object),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_an_id_is_the_same_in_any_type(load, ids):
    batch = load(pd.DataFrame({"user": ids, "artist": "Air"}).set_axis([9, 9, 0]))
    assert batch.rows == [("7", "Air"), ("8", "Air")]
    assert list(map(str, batch.bad_rows)) == ["the frame, row 2: no user"]


def test_values_that_are_no_names_cost_only_their_rows(load):
    names = ["Air", ["Air"], b"\xff", "\ud800", 2**70]
    for frame in (
        pd.DataFrame({"artist": pd.Series(names, dtype=object)}),
        pl.DataFrame({"artist": pl.Series(names, dtype=pl.Object)}),
    ):
        batch = load(frame, user="ann")
        assert batch.rows == [("ann", "Air"), ("ann", str(2**70))]
        assert batch.bad == [(row, "unreadable text") for row in (2, 3, 4)]


@pytest.mark.parametrize(
    "times",
    [
        {"time": [MOMENT]},
        {"time": pd.Series([MOMENT], dtype="datetime64[s]")},
        {"time": [pd.Timestamp(MOMENT, tz="UTC").tz_convert("Asia/Kolkata")]},
        {"time": pd.to_datetime(["2024-03-22 18:25+01:30"])},
        {"date": [pd.Timestamp(MOMENT, tz="UTC").tz_convert("America/Lima")]},
        {"time": pd.Series([MOMENT, date(2024, 1, 1), SECONDS], dtype=object)},
        {"time": pd.Series([MOMENT, None], dtype="category")},
        {"time": [pd.Period(MOMENT, "min")]},
        {"time": [SECONDS * 1e9, np.nan]},
        {"date": [MOMENT.date()], "time": [MOMENT.time()]},
        {"date": [pd.Timestamp("2024-03-22", tz="Europe/Paris")], "time": [time(17, 55)]},
    ],
)
def test_a_time_is_the_same_in_any_type(load, times):
    batch = load(pd.DataFrame({"user": "ann", "artist": "Air", **times}))
    assert (batch.rows[0][2], batch.bad) == (SECONDS, [])


def test_dates_have_no_clock(load):
    frame = pd.DataFrame({"user": "ann", "artist": "Air", "time": [date(2024, 1, 1), None]})
    assert load(frame).rows == [("ann", "Air", 1704067200, True), ("ann", "Air", None, False)]


def test_a_named_index_counts_as_columns(load):
    frame = pd.DataFrame(PLAYS)
    for indexed in (
        frame.set_index("user"),
        frame.set_index("user", drop=False),
        frame.groupby(["user", "artist"]).sum(),
    ):
        assert load(indexed).rows == ROWS


def test_column_names_need_not_be_text_or_distinct(load):
    assert load(pd.DataFrame(ROWS), columns={"user": 0, "artist": 1, "plays": 2}).rows == ROWS
    wide = pd.DataFrame([("ann", "Air", 1, 2)])
    assert load(wide.set_axis(["user", "artist", 5, 5], axis=1)).rows == [("ann", "Air")]
    with pytest.raises(InputError, match="two columns called 'plays'"):
        load(wide.set_axis(["user", "artist", "plays", "plays"], axis=1))


def test_frames_and_paths_mix_and_each_is_read_once(write):
    frame, path = pd.DataFrame(PLAYS), write("user,friend\nann,bob\n")
    batch = read([frame, path, frame, pl.LazyFrame(PLAYS)])
    assert [part.file for part in batch.parts] == ["frame 1", str(path), "frame 2"]
    assert read(frame).read == 2 and read(str(path)).read == 1
    assert not is_frame(path) and not is_frame(frame["user"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"user_id": [1], "item_id": [2]}), "columns={'artist_id': 'item_id'}"),
        (pd.DataFrame(ROWS), r"none of its columns \(0, 1, 2\)"),
        (pd.DataFrame({"artist": ["Air"]}), "user='NAME'"),
        (pd.DataFrame(), "the frame is empty"),
        (pd.DataFrame(columns=list(PLAYS)), "holds no rows"),
        (pl.LazyFrame(PLAYS).head(0), "holds no rows"),
        (pl.DataFrame(PLAYS | {"plays": [0, 0]}), "The first is the frame, row 1"),
        (pl.DataFrame(PLAYS | {"user": [[1], [2]]}), "'user' is nested"),
        (pl.DataFrame(PLAYS | {"user": [2.0**60, None]}), "too large to be exact"),
        (pd.DataFrame(PLAYS | {"time": pd.to_timedelta([1, 2])}), "'time' is a duration"),
        (pl.LazyFrame(PLAYS).select("nothing"), "the frame cannot be read"),
        (pd.Series([1]), "DataFrame, not Series"),
        (PLAYS, "not dict"),
        (ROWS, "not tuple"),
        (None, "not NoneType"),
        ("a\0b", "zero byte"),
    ],
)
def test_a_source_that_cannot_be_used_names_the_cause(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize(
    "option",
    [
        {"user": 7},
        {"columns": ["user"]},
        {"columns": {"user": None}},
        {"encoding": 8},
        {"date_order": ["dmy"]},
        {"strict": "no"},
    ],
)
def test_an_option_of_the_wrong_type_is_named(option):
    with pytest.raises(SettingError, match=f"^{next(iter(option))} must"):
        read(pl.DataFrame(PLAYS), **option)


def test_pandas_is_never_imported():
    program = (
        "import sys, polars; from graphrec.ingest.readers import read;"
        f"read(polars.DataFrame({PLAYS})); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
