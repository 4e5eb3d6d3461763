"""Files that we do not understand: what is refused, for what cause, and alike in a folder."""

import lzma
import re
from datetime import datetime

import polars as pl
import pytest

from graphrec.errors import InputError

STAMP = "2025-04-12 13:47:00"


@pytest.mark.parametrize(
    ("content", "ours", "theirs"),
    [
        (f"user,artist,Aika\nann,Air,{STAMP}\n", "time", "Aika"),
        ("artist,song,t\nAir,Alone,1744465620000\n", "time", "t"),
        ("artist,plays,Date Played\nAir,2,20250412\n", "time", "Date Played"),
        ("user,artist,plays,Content Name\nann,Air,2,Alone\n", "song", "Content Name"),
        (f"artist,time,Kappale\nAir,{STAMP},Alone\n", "song", "Kappale"),
        ("user,song,Artist Name(s)\nann,Alone,Air\n", "artist", "Artist Name(s)"),
        ("user,song,plays,Esittäjä\nann,Alone,2,Air\n", "artist", "Esittäjä"),
        ("user,country,Interpret\nann,NO,Air\n", "artist", "Interpret"),
        ([{"user": "ann", "artist": "Air", "startedAt": 1744465620}] * 2, "time", "startedAt"),
        ("artist,Anzahl\nAir,2\n", "plays", "Anzahl"),
    ],
)
def test_no_column_of_artists_songs_or_times_is_dropped(load, content, ours, theirs):
    with pytest.raises(InputError, match=re.escape(f"columns={{'{ours}': '{theirs}'}}")):
        load(content, user="me")
    assert all(load(content, user="me", columns={ours: theirs}).column(ours))
    assert not any(load(content, user="me", columns={ours: ""}).column(ours))


def test_typed_tables_are_guarded_too(load, tmp_path):
    rows = pl.DataFrame({"user": ["ann"], "artist": ["Air"], "Aika": [datetime(2025, 4, 12)]})
    rows.write_parquet(tmp_path / "rows")
    for source in (rows, rows.lazy(), rows.to_pandas(), tmp_path / "rows"):
        with pytest.raises(InputError, match="no times, which its column 'Aika'"):
            load(source)


def test_columns_about_other_things_do_no_harm(load):
    header = "user,artist,plays,genre,track_count,last_played,release_date,Display Name,apple_id"
    row = f"ann,Air,2,pop,12,{STAMP},{STAMP},Ann,1744465620"
    assert load(f"{header}\n{row}\n").rows == [("ann", "Air", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"Track Name,Artist Name(s),Added At\nAlone,Air,{STAMP}\n", "playlist.*no history"),
        ("Track name,Artist name,Playlist name\nAlone,Air,Mine\n", "playlist.*no history"),
        ("Title,Date\nA Film,2025-04-12\n", "may not be music"),
        ("album_id\talbum_name\tartist_name\n1\tMoon\tAir\n", "list of albums"),
        ([{"artist": {"label": "Air"}, "time": STAMP}], "'artist' holds objects"),
        ({"user": "ann", "history": [{"artist": "Air"}]}, "lists under history"),
        ({"username": "ann", "country": "SE", "gender": "f"}, "account's profile"),
        ('<div class="content-cell mdl-cell">youtube.com/watch?v=', "with JSON as the format"),
        ("<?xml version='1.0'?><playlist/>", "is XML"),
        (lzma.compress(b"user,artist\nann,Air\n"), "packed as xz"),
        (b"SQLite format 3\0", "SQLite database"),
    ],
)
def test_a_refusal_names_its_cause_in_a_folder_too(load, write, content, cause):
    path = write(content, "in/file")
    for source in (path, path.parent):
        with pytest.raises(InputError, match=cause):
            load(source, user="me")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plays.json", [{"user": "ann", "artist": "Air", "plays": 2}]),
        ("plays.json", {"listens": [{"artist": "Air", "time": STAMP}]}),
        ("friends.json", [{"user": "ann", "friend": "bob"}]),
        ("one.json", {"user": "ann", "artist": "Air"}),
        ("bands.txt", "artist\nAir\n"),
        ("home.csv", "country\nNorway\n"),
        ("license_holders.csv", "Title\n\nuser,artist\nann,Air\n"),
        ("plays.md", "user|artist\n---|---\nann|Air\n"),
    ],
)
def test_what_loads_when_named_loads_in_a_folder(load, write, zipped, name, content):
    path = write(content, f"in/{name}")
    write('{"compilerOptions": {} // not JSON', "in/settings.json")
    write('# Example\n\n{"user": "bob", "artist": "Blur"}\n', "in/README.md")
    write("To do\n\nArtist\nBuy milk\n", "in/notes.txt")
    rows = load(path, user="me").rows
    assert len(rows) == 1
    assert load(path.parent, user="me").rows == rows
    assert load(zipped({name: content}), user="me").rows == rows
