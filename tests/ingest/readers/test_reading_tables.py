"""Our own tables, in every form and as people save them."""

import csv
import io
import json
import re
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from graphrec.errors import InputError, SettingError
from graphrec.ingest.readers import read, text

CLEAN = "user,artist,plays\nann,Björk,3\nbob,Motörhead,12\nbob,Sigur Rós,1\n"
ROWS = [("ann", "Björk", 3), ("bob", "Motörhead", 12), ("bob", "Sigur Rós", 1)]
RECORDS = [dict(zip(("user", "artist", "plays"), row, strict=True)) for row in ROWS]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "padded": CLEAN.replace(",", " ,  "),
    "quoted and padded": '"' + CLEAN.rstrip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "ruled": CLEAN.replace("plays\n", "plays\n----,------,-----\n"),
    "title": 'Artist\n"My plays, 2024",,\nUser,ann\n\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "aliases": CLEAN.replace("user,artist,plays", "User ID,ARTIST_NAME,Play Count"),
    "header repeated": CLEAN.replace("3\n", "3\nuser,artist,plays\n"),
    "decimals": CLEAN.replace("3\n", "3.0\n"),
    "json lines": as_lines(RECORDS),
    "json lines in mixed case": as_lines(RECORDS).replace("artist", "Artist", 1),
    "json array": json.dumps(RECORDS),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")},
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(load, form):
    batch = load(SAVED[form], strict=True)
    assert (batch.rows, batch.read) == (ROWS, 3)


def test_text_stays_text(load):
    names = ["null", "NA", "007", "1e5", "true", "=1+1", "#1 Dads", "x^", "-"]
    rows = [(name, name) for name in names]
    assert load("user,artist\n" + "\n".join(map(",".join, rows))).rows == rows
    assert load(as_lines({"user": name, "artist": name} for name in names)).rows == rows


def test_bare_quotes_belong_to_the_name(load):
    names = ['"Weird Al" Yankovic', "Royce da 5'9\"", 'The "K"']
    batch = load("user,artist,plays\n" + "".join(f"ann,{name},1\n" for name in names))
    assert [row[1] for row in batch.rows] == names


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(*[st.text('aé,;"\n\t ', max_size=8)] * 2), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([7, 40, 10_000]),
)
def test_whatever_the_csv_module_writes_is_read_back(
    load, monkeypatch, rows, separator, quoting, block
):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    rows = [(f"{user}u", f"a{artist}") for user, artist in rows]
    # Lines that are each a whole row are taken for rows between stray quotes.
    assume(
        not any(
            "\n" in cell and re.search(f"{separator}(?! )", cell) for row in rows for cell in row
        )
    )
    assume(not any("\n" in user and "\n" in artist for user, artist in rows))
    content = io.StringIO()
    csv.writer(content, delimiter=separator, quoting=quoting).writerows([("user", "artist"), *rows])
    assert load(content.getvalue()).rows == [(user.strip(), name.strip()) for user, name in rows]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("ann,Air", "broken row"),
        ("ann,Earth, Wind,1,2,3", "broken row"),
        ('ann,"Air,1,2,3', "broken row"),
        ("ann,A\0ir,1,2,3", "unreadable text"),
        (",Air,1,2,3", "no user"),
        ("ann,,1,2,3", "no artist or song"),
        ("ann,Air,many,2,3", "plays not a number"),
        ("ann,Air,NaN,2,3", "plays not a number"),
        ("ann,Air,-1,2,3", "negative plays"),
        ("ann,Air,0,2,3", "zero plays"),
        ("ann,Air,1.5,2,3", "plays not a whole number"),
        ("ann,Air,inf,2,3", "plays too large"),
        (f"ann,Air,{10**30},2,3", "plays too large"),
    ],
)
def test_a_bad_row_between_good_ones_is_named(load, row, reason):
    content = f'Title\n\nuser,artist,plays,lat,lng\nann,"A\nB",1,2,3\n\n{row}\nbob,"C",1,2,3\n'
    batch = load(content)
    assert [row[1] for row in batch.rows] == ["A\nB", "C"]
    assert (batch.bad, batch.skipped) == ([(7, reason)], {reason: 1})
    with pytest.raises(InputError, match=rf"data, line 7: {reason}\.$"):
        load(content, strict=True)


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("90.5,3", "coordinates out of range"),
        ("2,-181", "coordinates out of range"),
        ("north,3", "coordinates not numbers"),
        ("2,", "only one coordinate"),
    ],
)
def test_faulty_coordinates_cost_only_the_place(load, notices, place, reason):
    listens = f"user,artist,lat,lng\nann,Air,2,3\nbob,Air,{place}\n"
    assert load(listens).rows == [("ann", "Air", 2, 3), ("bob", "Air", None, None)]
    assert "kept without them: 1. The first is line 3" in notices.text
    with pytest.raises(InputError, match=f"line 3: {reason}"):
        load(listens, strict=True)
    homes = load(f"user,country,lat,lng\nann,NO,{place}\nbob,,{place}\n")
    assert (homes.rows, homes.bad) == ([("ann", "NO")], [(3, reason)])


def stray_quotes(columns, opening, closing, apart, separator=","):
    rows = [[f"u{n}", f"Band {n}", "1", "note"][:columns] for n in range(apart + 3)]
    rows[1][opening] = '"' + rows[1][opening]
    rows[1 + apart][closing] += '"'
    return "\n".join(map(separator.join, [["user", "artist", "plays", "note"][:columns], *rows]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], derandomize=True)
@given(
    columns=st.integers(2, 4),
    opening=st.integers(0, 3),
    closing=st.integers(0, 3),
    apart=st.sampled_from([1, 2, 3, 95]),
    separator=st.sampled_from([",", ", ", ";", "\t"]),
    block=st.sampled_from([300, 100_000]),
)
def test_rows_between_two_stray_quotes_are_kept(
    load, monkeypatch, columns, opening, closing, apart, separator, block
):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    batch = load(stray_quotes(columns, opening % columns, closing % columns, apart, separator))
    sound = [n for n in range(apart + 3) if n not in (1, 1 + apart)]
    assert [row[:2] for row in batch.rows] == [(f"u{n}", f"Band {n}") for n in sound]
    assert batch.bad == [(3, "broken row"), (3 + apart, "broken row")]


def test_stray_quotes_in_a_single_column_or_in_cut_rows(load):
    assert load('artist\n"Air\nBlur\nCake"\n', user="me").rows == [("me", "Blur")]
    batch = load('user,artist,plays\nann,"Ai\nbob,Blur,1\ncy,Cake,2\nck",3\n')
    assert (len(batch.rows), batch.bad) == (2, [(2, "broken row"), (5, "broken row")])


@pytest.mark.parametrize(
    "note",
    ["one\ntwo", "red, green, blue\none, two, three\n" * 4 + "a, b, c", "1,000\n\n", "la\n" * 90],
)
def test_a_real_line_break_is_no_stray_quote(load, note):
    for content in (f'user,artist,note\nann,Air,"{note}"', f'note,user,artist\n"{note}",ann,Air'):
        assert load(content, strict=True).rows == [("ann", "Air")]
    assert load(f'user,song\nann,"{note}"', strict=True).rows == [("ann", note.strip())]


@pytest.mark.parametrize("form", ["csv", "ndjson", "json", "parquet"])
def test_text_is_limited_in_characters(load, tmp_path, form):
    fits = dict.fromkeys(["user", "artist", "song_id", "state", "country"], "語" * 500)
    rows = [fits, *(fits | {column: "x" * 501} for column in fits)]
    getattr(pl.DataFrame(rows), f"write_{form}")(tmp_path / "rows")
    batch = load(tmp_path / "rows")
    assert (len(batch.rows), batch.skipped) == (1, {"text over 500 characters": 5})


def test_the_user_option_is_limited_too(load):
    with pytest.raises(SettingError, match="500 characters"):
        load("artist\nAir", user="x" * 501)


@pytest.mark.parametrize("broken", ['{"user": "cy", "art', "null", "7", '{"a": 1} {"a": 2}'])
@pytest.mark.parametrize("place", [0, 1])
def test_a_broken_line_of_json_is_named(load, broken, place):
    lines = as_lines(RECORDS).splitlines()
    lines.insert(place, broken)
    batch = load("\n".join(lines))
    assert (batch.rows, batch.bad) == (ROWS, [(place + 1, "broken row")])


def test_only_the_first_few_bad_rows_are_named(load):
    batch = load(CLEAN + "ann,Air,-1\n" * 50)
    assert batch.skipped == {"negative plays": 50}
    assert [line for line, _ in batch.bad] == [5, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("user,artist\n", "no rows"),
        ("[]", "no rows|not recognised"),
        ("user,artist,plays\nann,Air,-1\n", "negative plays: 1.*line 2"),
        ("Dear diary,\nnothing today.\n", "not recognised"),
        ("user,Interpret,plays\nann,Air,1\n", "Interpret.*--column"),
        ("user,Interpret,plays,country\nann,Air,1,FR\n", "Interpret.*--column"),
        ("artist,plays\nAir,1\n", "--user"),
        ("user,artist,artist\nann,Air,Blur\n", "two columns"),
        (bytes(range(256)) * 9, "not recognised"),
        (b"PAR1 cut short", "cannot be read"),
        (b"\x1f\x8b\x08 cut short", "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        ('[{"user": "ann", "artist": "Air"},\n{"user": ', "line 2.*cut short"),
    ],
)
def test_a_file_with_no_usable_row_is_an_error_and_the_next_load_works(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)
    assert load(CLEAN).rows == ROWS


@pytest.mark.parametrize(
    ("content", "table", "rows"),
    [
        ("user,friend\nann,bob\nbob,ann\n", "friendships", [("ann", "bob"), ("bob", "ann")]),
        ("user,country\nann,Germany\nbob,NA\n", "homes", [("ann", "DE"), ("bob", "NA")]),
        ("user;lat;lon\nann;48,5;−2,25\n", "homes", [("ann", 48.5, -2.25)]),
        ("user,lat,lon\nann,33.5° S,70.5 W\n", "homes", [("ann", -33.5, -70.5)]),
        (
            "artist,tag,count\nAir,french,2\nAir,pop,\n",
            "tags",
            [("Air", "french", 2), ("Air", "pop", None)],
        ),
        ("user,artist,tag\nann,Air,french\n", "tags", [("ann", "Air", "french")]),
        ("user,artist,plays,tag\nann,Air,2,french\n", "listens", [("ann", "Air", 2)]),
        ("user,track,count\nann,Alone,2\n", "listens", [("ann", "Alone", 2)]),
        ("artist_id,artist\n7,Air\n", "artists", [("7", "Air")]),
        ("song_id,title,artist\n7,Alone,Air\n", "songs", [("7", "Alone", "Air")]),
        ("track_artistId,track_id,track_title\n2,7,Alone\n", "songs", [("7", "Alone", "2")]),
    ],
)
def test_the_columns_tell_what_a_table_holds(load, content, table, rows):
    batch = load(content, strict=True)
    assert (batch.parts[0].table, batch.rows) == (table, rows)


def test_a_self_friendship_is_named(load):
    batch = load("user,friend\nann,bob\nann,ann\nJos\u00e9,Jose\u0301\n")
    assert batch.bad == [(3, "self-friendship"), (4, "self-friendship")]


def test_unknown_places_keep_their_listens(load, notices):
    batch = load("user,artist,lat,lon,country\na,A,0,0,ZZ\nb,A,NA,NA,Narnia\nc,A,0,9,fr\n")
    assert [row[2:] for row in batch.rows] == [(None,) * 3, (None,) * 3, (0, 9, "FR")]
    assert "Narnia" in notices.text
    assert "ZZ" not in notices.text


@pytest.mark.parametrize(
    "columns", [{"user": "Wer", "artist": "interpret"}, {"Wer": "user", "Interpret": "artist"}]
)
def test_columns_can_be_mapped_either_way_round(load, notices, columns):
    batch = load("Wer;Interpret;Anzahl\nann;Air;2\n", columns=columns)
    assert batch.rows == [("ann", "Air")]
    assert "Anzahl" in notices.text


def test_a_mapping_that_fits_nothing_is_an_error(load):
    with pytest.raises(InputError, match="no table has a column 'Anzahl'"):
        load(CLEAN, columns={"plays": "Anzahl"})
    with pytest.raises(SettingError, match="names none of"):
        load(CLEAN, columns={"colour": "Farbe"})


def test_user_owns_only_the_files_that_name_nobody(write):
    mine = write("Artist\nEarth, Wind & Fire\nAir\n", "mine.csv")
    crowd, own = read([write(CLEAN), mine], user="me").parts
    assert crowd.rows.rows() == ROWS
    assert own.rows.rows() == [("me", "Earth, Wind & Fire"), ("me", "Air")]


def test_parquet_keeps_its_types_apart_from_ours(load, tmp_path):
    path = tmp_path / "[1]*.parquet"
    pl.DataFrame(
        {
            "User": [7, 8, 9],
            "artist_id": [1.0, 2.0, 3.0],
            "plays": [2.0, None, -1.0],
            "time": [datetime(2024, 1, 2, tzinfo=UTC), None, None],
            "lat": [1.5, float("nan"), 0],
            "lon": [-3.0, None, 0],
        }
    ).with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo")).write_parquet(path)
    batch = load(path)
    assert batch.rows == [("7", "1", 2, 1704153600, 1.5, -3), ("8", "2", None, None, None, None)]
    assert batch.bad == [(3, "negative plays")]


def test_other_json_keys_are_left_alone(load):
    extra = {"ts": 1700000000, "ms_played": 5, "more": {"user": [1]}}
    records = [{"user": "ann", "artist": "Air", f"note {n}": n} | extra for n in range(300)]
    for content in (as_lines(records), records):
        assert load(content).rows == [("ann", "Air", 1700000000)] * 300


def test_json_keys_may_come_and_go(load, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    records = [{"user": 7, "artist": 311}] * 20 + [{"artist": "Air"}] * 20
    records += [{"user": 2**70, "artist": "Air", "plays": 2, "line": [1]}]
    batch = load(as_lines(records))
    assert batch.rows == [("7", "311", None)] * 20 + [(str(2**70), "Air", 2)]
    assert batch.skipped == {"no user": 20}


def test_a_saved_list_beside_the_data_is_not_taken_for_listens(tmp_path):
    (tmp_path / "plays.csv").write_text("user,artist\nann,Air\n")
    (tmp_path / "list.csv").write_text(
        "user,rank,id,name,artist,score,fallback,because\nann,1,7,Words,Low,0.5,False,friend bob\n"
    )
    assert [part.rows["artist"].to_list() for part in read([tmp_path]).parts] == [["Air"]]
    with pytest.raises(InputError, match="recommendations"):
        read([tmp_path / "list.csv"])


@pytest.mark.parametrize(
    "text",
    [
        "user,artist,Incognito Mode\nann,Air,true\n",
        '{"user": "ann", "artist": "Air", "incognito_mode": true}\n' * 2,
    ],
)
def test_a_table_that_marks_private_plays_is_refused(tmp_path, text):
    (tmp_path / "plays").write_text(text)
    with pytest.raises(InputError, match="private"):
        read([tmp_path / "plays"])
