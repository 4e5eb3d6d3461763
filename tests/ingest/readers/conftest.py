import json
import logging
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from graphrec.ingest.readers import is_frame, read

# Left out of `rows`. Tests ask for these by `column`.
DETAILS = pl.col("^(song_mbid|album|credit|seconds|began|skipped|utc_offset|zone_unknown)$")


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=2)).encode()


@pytest.fixture
def write(tmp_path):
    """Write bytes, text or a JSON value to a file, and return its path."""

    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
        return path

    return write


@pytest.fixture
def zipped(tmp_path):
    def zipped(members, name="export.zip"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in members.items():
                archive.writestr(member, as_bytes(content))
        return tmp_path / name

    return zipped


@pytest.fixture
def workbook(tmp_path):
    """Save sheets, each a list of rows, and return the path."""

    def workbook(sheets, name="book.xlsx"):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / name)
        return tmp_path / name

    return workbook


@pytest.fixture
def load(write):
    """Read some content, a path or a frame, and check that every row is accounted for."""

    def load(content, **options):
        is_source = isinstance(content, Path) or is_frame(content)
        batch = read(content if is_source else write(content), **options)
        spans = [part for part in batch.parts if part.table == "private_spans"]
        batch.spans = [row[:4] for part in spans for row in part.rows.rows()]
        counted = [part for part in batch.parts if part.table != "private_spans"]
        batch.rows = [row for part in counted for row in part.rows.drop(DETAILS).rows()]
        batch.column = lambda name: [
            row.get(name) for part in counted for row in part.rows.to_dicts()
        ]
        assert batch.read == len(batch.rows) + batch.skipped.total()
        batch.bad = [(bad.line, bad.reason) for bad in batch.bad_rows]
        return batch

    return load


@pytest.fixture
def notices(caplog):
    caplog.set_level(logging.INFO, "graphrec")
    return caplog
