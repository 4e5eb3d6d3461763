"""Excel workbooks."""

import zipfile
from datetime import date, datetime, time

import pytest

from graphrec.errors import InputError
from graphrec.ingest.readers import limits

PLAYS = [["user", "artist", "plays"], ["ann", "Air", 3]]


def test_cells_keep_their_meaning_and_rows_their_numbers(load, workbook):
    rows = [
        ["My plays"],
        [],
        ["User", "Artist", "Time", "Plays"],
        [7, 311, datetime(2024, 1, 2, 3, 4, 4, 999_000), 1250.0],
        ["ann", 'Ash, "Oak"\nElm'],
        ["ann", "Air", None, -1],
    ]
    batch = load(workbook({"Plays": rows}))
    assert batch.rows == [("7", "311", 1250, 1704164645), ("ann", 'Ash, "Oak" Elm', None, None)]
    assert batch.bad == [(6, "negative plays")]


def test_a_date_and_a_clock_make_one_time(load, workbook):
    rows = [["user", "artist", "date", "time"], ["ann", "Air", date(2024, 1, 2), time(3, 4, 5)]]
    assert load(workbook({"Plays": rows})).rows == [("ann", "Air", 1704164645)]


def test_each_sheet_is_a_table_in_a_folder_too(load, workbook, notices):
    sheets = {"Notes": [["Buy milk"]], "Plays": PLAYS, "Friends": [["user", "friend"], ["a", "b"]]}
    path = workbook(sheets)
    assert load(path).rows == load(path.parent).rows == [("ann", "Air", 3), ("a", "b")]
    assert "Notes" in notices.text


@pytest.mark.parametrize(("limit", "words"), [("WORKBOOK_BYTES", "MB"), ("SHEET_ROWS", "rows")])
def test_a_workbook_is_limited(load, workbook, monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=f"past the limit of . {words}"):
        load(workbook({"Plays": PLAYS}))


def test_a_text_that_many_cells_share_counts_each_time(load, workbook, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", limits.MB)
    with pytest.raises(InputError, match="limit on unpacked size"):
        load(workbook({"Plays": [["x" * 30_000]] * 300}))


def test_a_damaged_sheet_is_named(load, workbook, zipped):
    with zipfile.ZipFile(workbook({"Plays": PLAYS})) as book:
        members = {name: book.read(name) for name in book.namelist()}
    members["xl/worksheets/sheet2.xml"] = members["xl/worksheets/sheet2.xml"][:-150]
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        load(zipped(members))


def test_other_office_files_are_refused_with_advice(load, zipped):
    with pytest.raises(InputError, match=r"as \.xlsx or CSV"):
        load(zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}, "plays.ods"))
