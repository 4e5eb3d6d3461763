"""Parquet as its writers save it, and files that stand for far more than their size."""

import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphrec.errors import InputError
from graphrec.ingest.readers import frames, limits, read

DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
NAMES = ["Air", None, "Björk", "Air", "Cake"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (pa.string(), {}),
        (pa.string(), DELTA),
        (pa.large_string(), {"use_dictionary": False}),
        (pa.string_view(), {"row_group_size": 1}),
        (pa.binary(), {}),
        (pa.dictionary(pa.int8(), pa.string()), {"row_group_size": 3}),
    ],
)
def test_text_reads_the_same_in_any_layout(load, tmp_path, monkeypatch, kind, options):
    monkeypatch.setattr(frames, "BLOCK_ROWS", 2)
    rows = pa.table({"user": ["ann"] * 5, "artist": pa.array(NAMES, kind)})
    pq.write_table(rows, tmp_path / "rows", **options)
    batch = load(tmp_path / "rows")
    assert batch.rows == [("ann", name) for name in NAMES if name]
    assert batch.bad == [(2, "no artist or song")]


def test_other_types_and_unused_columns(load, zipped, tmp_path):
    rows = {"more": [{"user": "x"}], "user": [7], "artist": ["Air"], "song": [None]}
    pq.write_table(pa.table(rows | {"plays": [Decimal("2.00")]}), tmp_path / "rows")
    assert load(zipped({"rows": (tmp_path / "rows").read_bytes()})).rows == [("7", "Air", 2)]


def test_a_zone_may_be_an_offset(load, tmp_path):
    times = pa.array([1711126500], pa.timestamp("s", "+05:30"))
    pq.write_table(pa.table({"user": ["ann"], "artist": ["Air"], "time": times}), tmp_path / "rows")
    assert load(tmp_path / "rows").rows == [("ann", "Air", 1711126500)]


def test_damaged_text_is_refused(load, tmp_path):
    rows = pl.DataFrame({"user": ["ann"], "artist": ["Björk"]})
    rows.write_parquet(tmp_path / "rows", compression="uncompressed")
    with pytest.raises(InputError, match="cannot be read"):
        load((tmp_path / "rows").read_bytes().replace("ö".encode(), b"\xff\xff"))


def repeated(path, name, rows, times=1, **options):
    """A file of `rows` × `times` equal rows, written without spelling them all out."""
    at = np.zeros(rows, np.int32)
    columns = {"user": ["ann"], "artist": [name]}
    table = pa.table({key: pa.DictionaryArray.from_arrays(at, one) for key, one in columns.items()})
    if options:
        table = table.cast(pa.schema(dict.fromkeys(columns, pa.string())))
    options |= {"compression": "zstd", "store_schema": False}
    with pq.ParquetWriter(path, table.schema, **options) as writer:
        for _ in range(times):
            writer.write_table(table)
    return path


def test_small_files_share_one_allowance(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", limits.MB)
    paths = [repeated(tmp_path / name, "Air", 10_000) for name in "ab"]
    assert read(paths[:1]).read == 10_000
    with pytest.raises(InputError, match="limit on unpacked size"):
        read(paths)


def test_ordinary_rows_need_no_allowance(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 0)
    artists = np.random.default_rng(0).zipf(1.5, 100_000) % 1000
    rows = {"user": [f"{n // 500:040}" for n in range(100_000)], "artist": artists.astype(str)}
    pl.DataFrame(rows).write_parquet(tmp_path / "rows")
    assert read([tmp_path / "rows"]).read == 100_000


# Ends itself past the cap. A limit on address space would count what Polars only reserves.
CAPPED = """
import json, os, sys, threading, time
import psutil
from graphrec.errors import InputError
from graphrec.ingest.readers import read

def watch():
    while psutil.Process().memory_info().rss < 600e6:
        time.sleep(0.005)
    os._exit(3)

threading.Thread(target=watch, daemon=True).start()
for path in sys.argv[1:]:
    try:
        print(json.dumps(read([path]).read))
    except InputError as error:
        print(json.dumps(str(error)))
"""


def test_bombs_are_refused_in_little_memory(tmp_path, zipped):
    long = "x" * 100_000
    bombs = [
        repeated(tmp_path / "long name", long, 40_000),
        repeated(tmp_path / "name under the limit", "x" * 499, 1_000_000, 3),
        repeated(tmp_path / "many rows", "Air", 1_000_000, 30),
        repeated(tmp_path / "one huge name", long * 1000, 1),
        repeated(tmp_path / "plain", long, 500, 6, use_dictionary=False),
        repeated(tmp_path / "deltas", long, 500, 8, **DELTA),
    ]
    bombs.append(zipped({"rows.parquet": bombs[0].read_bytes()}))
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *bombs], capture_output=True, text=True, check=True
    )
    messages = list(map(json.loads, run.stdout.splitlines()))
    assert ["past the limit on unpacked size" in str(text) for text in messages] == [True] * 7
