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
        ("user,artist,times_played\nann,Air,2\n", "plays", "times_played"),
        ("artist,song,Date Added,Track Play Count\nAir,Alone,,2\n", "plays", "Track Play Count"),
        ("user,artist,plays,name\nann,Air,2,song_1\nann,Air,1,song_2\n", "song", "name"),
        ("user,artist,plays,morceau\nann,Air,2,Alone\n", "song", "morceau"),
        ("user,artist,plays,楽曲名\nann,Air,2,Alone\n", "song", "楽曲名"),
        ("user,artist,plays,Lugu\nann,Air,2,Alone\nbob,Blur,1,Tender\n", "song", "Lugu"),
        (f"user,artist_id,time,what\nann,7,{STAMP},Alone\n", "song", "what"),
        ("user,song_id,plays,Esitaja\nann,7,2,Air\n", "artist", "Esitaja"),
        ("user,country,Esitaja\nann,NO,Air\nann,NO,Blur\n", "artist", "Esitaja"),
    ],
)
def test_no_column_of_artists_songs_or_times_is_dropped(load, content, ours, theirs):
    with pytest.raises(InputError, match=re.escape(f"columns={{'{ours}': '{theirs}'}}")):
        load(content, user="me")
    assert all(load(content, user="me", columns={ours: theirs}).column(ours))
    assert not any(load(content, user="me", columns={ours: ""}).column(ours))


@pytest.fixture
def forms(tmp_path):
    def forms(rows):
        rows.write_parquet(tmp_path / "rows")
        texts = rows.write_csv(), rows.write_ndjson(), rows.write_json()
        return *texts, tmp_path / "rows", rows, rows.lazy(), rows.to_pandas()

    return forms


@pytest.mark.parametrize("time", [STAMP, 1744465620, datetime(2025, 4, 12)])
def test_times_are_guarded_in_any_form_even_if_their_column_starts_empty(load, forms, time):
    rows = {"user": "ann", "artist": "Air", "size": 7, "t": [None] * 500 + [time] * 20}
    for source in forms(pl.DataFrame(rows)):
        with pytest.raises(InputError, match="no times, which its column 't'"):
            load(source)


@pytest.mark.parametrize(
    "time", ["2025년 4월 12일", "12 de abril de 2025", "20250412", "45759.5743"]
)
def test_times_are_guarded_in_any_spelling(load, time):
    with pytest.raises(InputError, match="no times, which its column 't'"):
        load(f"user,artist,t\nann,Air,{time}\n")


def test_songs_under_any_name_are_told_from_other_text_by_their_cells(load, forms):
    rows = pl.DataFrame(
        {
            "user": f"user {n % 4}",
            "artist": f"Band {n % 5}",
            "Seade": ["phone", "car", "kitchen"][n % 3],
            "Hüüdnimi": f"Friend {n % 4}",
            "Kodulinn": f"Town {n % 5}",
            "Viide": f"https://example.org/{n}",
            "Kood": f"{n:08x}a",
            "Lugu": f"Night {n % 15}",
        }
        for n in range(30)
    )
    for source in forms(rows):
        with pytest.raises(InputError, match="no songs, which its column 'Lugu'"):
            load(source)
    for source in forms(rows.drop("Lugu")):
        assert load(source).rows == rows.select("user", "artist").rows()


def test_listens_that_would_lose_their_songs_stop_a_folder_too(load, write):
    write("user,friend\nann,bob\n", "in/friends.csv")
    folder = write("user,artist,Lugu\nann,Air,Alone\n", "in/plays.csv").parent
    with pytest.raises(InputError, match=r"--column song=Lugu .*--column song= "):
        load(folder)


def test_songs_inside_an_object_are_dropped_only_when_told(load):
    records = [{"user": "ann", "artist": "Air", "info": {"title": "Alone"}}]
    with pytest.raises(InputError, match=r"'info' holds objects.*--column song= "):
        load(records)
    assert load(records, columns={"song": ""}).rows == [("ann", "Air")]


def test_two_people_do_not_become_one_for_a_foreign_header(load):
    content = "Benutzer,artist,plays\nann,Air,2\nbob,Air,1\n"
    with pytest.raises(InputError, match="--column user=Benutzer"):
        load(content, user="me")
    assert load(content, user="me", columns={"user": "Benutzer"}).column("user") == ["ann", "bob"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("artist,time", f"Air,{STAMP}"),
        ("user,song,plays", "ann,Alone,2"),
        ("user,artist,plays", "ann,Air,2"),
    ],
)
def test_everyday_extra_columns_change_nothing(load, header, row):
    extra = "id,genre,notes,rating,source,city,liked,top_track,birthday,phone,country,comment,url"
    cells = "a1,pop,seen live,5,radio,Oslo,TRUE,Run,1990-01-31,1612345678,,So good,a.example"
    plain = load(f"{header}\n{row}\n", user="me").rows
    assert load(f"{header},{extra}\n{row},{cells}\n", user="me").rows == plain


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"Datum;Interpret;Titel\n{STAMP};Air;Alone\n", "--column artist=Interpret"),
        ("user,Künstler,plays\nann,Air,2\n", "--column artist=Künstler"),
        ("Air;Moon;Alone;12.04.2025 13:47\n", "no header"),
    ],
)
def test_a_history_beside_others_is_passed_over_with_its_cause(
    load, write, notices, content, cause
):
    write("user,artist\nann,Air\n", "in/plays.csv")
    assert load(write(content, "in/other.csv").parent).rows == [("ann", "Air")]
    assert cause in notices.text


def test_a_sheet_with_each_line_in_one_cell_is_a_table(load, workbook):
    path = workbook({"Plays": [["user,artist,plays"], ['ann,"Earth, Wind & Fire",2']]})
    assert load(path).rows == [("ann", "Earth, Wind & Fire", 2)]


def test_a_short_stream_of_another_service_is_a_skip(load):
    content = f"artist,time,stream_duration_ms\nAir,{STAMP},200000\nBlur,{STAMP},2000\n"
    assert load(content, user="me").column("skipped") == [None, True]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("name", lambda n: f"Person {n % 4}"),
        ("guild_name", lambda n: f"Guild {n % 3}"),
        ("favourite_song", lambda n: f"Night {n}"),
        ("scraped_at", lambda n: f"2025-04-12 13:47:{n:02}"),
        ("as_of", lambda n: STAMP),
        ("global_playcount", lambda n: 1_500_000_000 + n),
    ],
)
def test_names_and_dates_of_other_things_do_no_harm(load, name, cell):
    rows = pl.DataFrame(
        {"user": f"user {n % 4}", "artist": f"Band {n % 5}", "plays": 2, name: cell(n)}
        for n in range(20)
    )
    assert load(rows.write_csv()).rows == rows.drop(name).rows()


def test_columns_about_other_things_do_no_harm(load):
    header = "user,artist,plays,track_count,last_played,release_date,created,Display Name,apple_id"
    row = f"ann,Air,2,12,{STAMP},{STAMP},{STAMP},Ann,1744465620"
    assert load(f"{header}\n{row}\n").rows == [("ann", "Air", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"Track Name,Artist Name(s),Added At\nAlone,Air,{STAMP}\n", "playlist.*no history"),
        ("Track name,Artist name,Playlist name\nAlone,Air,Mine\n", "playlist.*no history"),
        ("user,artist,year,month,day\nann,Air,2025,4,12\n", "dates in three columns"),
        ([{"artists": ["Air"], "song": "Alone", "time": STAMP}], "'artists' holds objects"),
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
