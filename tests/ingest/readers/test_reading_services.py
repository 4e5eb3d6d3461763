"""Exports of Apple, YouTube, Deezer, Pano, Koito, lastfmstats and iTunes, and Spotify's as tables.

The rows are made up, in each exporter's layout.
"""

import json
import plistlib
from datetime import datetime

import pandas as pd
import polars as pl
import pytest

from graphrec.errors import InputError
from graphrec.ingest.readers import limits

TIME = 1744465620  # 2025-04-12 13:47:00 UTC
PLAY = ("me", "Air", "Alone", TIME)
MBID = "01234567-89ab-cdef-0123-456789abcdef"


@pytest.mark.parametrize("end", ["2025-04-12T13:57:00.000Z", "2025-04-12 13:57:00"])
def test_apple_events_become_plays_and_skips(load, end):
    def event(minute, kind, length, position=0, artist="Air", song="Alone"):
        return f"{artist},{song},2025-04-12T13:{minute}:00.000Z,,{kind},{length},{position}"

    lines = [
        "Artist Name,Content Name,Event Start Timestamp,Event End Timestamp,Event Type,"
        "Play Duration Milliseconds,Start Position In Milliseconds",
        event(48, "", 20_000, 15_000),  # goes on after a pause
        event(47, "PLAY_START", 0),
        event(47, "PLAY_END", 15_000),
        event(47, "LYRIC_DISPLAY", 90_000),
        event(50, "", 2_000),
        event(51, "", -70_000),
        event(52, "", 0),
        event(53, "", 90_000, artist=""),
        "Total,,,,,500000,",
        f"Air,Again,,{end},PLAY_END,60000,0",
    ]
    batch = load("\n".join(lines), user="me", strict=True)
    assert batch.rows == [PLAY, (*PLAY[:3], TIME + 180), ("me", "Air", "Again", TIME + 540)]
    assert batch.column("seconds") == [35, 2, 60]
    assert batch.column("skipped") == [None, True, None]
    others = {"rest of a paused play": 1, "negative length": 1, "no artist": 1}
    assert batch.skipped == {"not a play": 4, **others}


@pytest.mark.parametrize(
    ("later", "seconds"),
    [
        (("12T13:49", 30_000, 10_000), [130]),  # a seek
        (("13T13:47", 30_000, 100_000), [130]),  # a long pause
        (("13T13:47", 90_000, 35), [100, 90]),
        (("12T13:47", 100_000, 0), [100]),  # the same row again
    ],
)
def test_an_apple_event_goes_on_with_a_play_or_begins_one(load, later, seconds):
    header = "Artist Name,Content Name,Event Start Timestamp,Play Duration Milliseconds,"
    row = "\nAir,Alone,2025-04-{}:00Z,{},{}"
    rows = row.format("12T13:47", 100_000, 0) + row.format(*later)
    batch = load(f"{header}Start Position In Milliseconds{rows}", user="me")
    assert batch.column("seconds") == seconds


@pytest.mark.parametrize(
    ("day", "options"), [("4/12/25", {"date_order": "mdy"}), ("12.04.2025", {}), ("12/4/25", None)]
)
def test_apples_times_as_a_spreadsheet_saves_them(load, day, options):
    content = (
        "Artist Name,Content Name,Event Start Timestamp,Event End Timestamp,"
        "Play Duration Milliseconds,Start Position In Milliseconds\n"
        f"Air,Alone,,{day} 13:50,180000,0\n"
        f"Air,Paused,{day} 10:01,,60000,60000\n"
        f"Air,Paused,{day} 9:47,,60000,0\n"
    )
    if options is None:
        with pytest.raises(InputError, match="--date-order"):
            load(content, user="me")
    else:
        batch = load(content, user="me", **options)
        assert batch.rows == [PLAY, ("me", "Air", "Paused", TIME - 4 * 3600)]
        assert batch.column("seconds") == [180, 120]


def test_apples_layout_with_no_artists_is_refused_for_that(load, write, notices):
    content = "Song Name,Event Start Timestamp,Play Duration Milliseconds\nAlone,2025-04-12,90000\n"
    path = write(content, "in/Play Activity.csv")
    write("Buy milk", "in/A note.txt")
    for source in (path, path.parent):
        with pytest.raises(InputError, match=r"Apple Music.*names no artists"):
            load(source, user="me")
    write("artist,plays\nAir,2\n", "in/plays.csv")
    assert load(path.parent, user="me").rows == [("me", "Air", 2)]
    assert "names no artists" in notices.text


def view(title, channel="Air - Topic", header="YouTube Music", **more):
    record = {"header": header, "title": title, "time": "2025-04-12T13:47:00.123Z"}
    return record | ({"subtitles": [{"name": channel}]} if channel else {}) | more


@pytest.mark.parametrize(
    "wording", ["Watched {}", "{} angesehen", "Vous avez regardé {}", "{} を視聴しました"]
)
def test_youtube_gives_only_its_music(load, wording):
    title = wording.format("Alone")
    advert = view(title, details=[{"name": "From Google Ads"}])
    views = [view(title), view(title, header="YouTube"), advert, view(title, None)]
    batch = load([*views, view(title, "Release - Topic")], user="me", strict=True)
    assert (batch.rows, batch.skipped) == ([PLAY], {"not music": 2, "no artist": 2})


def test_a_music_video_counts_only_where_its_artist_is_clear(load):
    videos = [
        ("Air - Alone (Official Video)", "AirVEVO"),
        ("Alone [Official Audio]", "Air"),
        ("Air 'Alone' Official MV", "Air Official"),
        ("Air - Alone", "Big Label"),
    ]
    batch = load([view(f"Watched {title}", channel) for title, channel in videos], user="me")
    assert (batch.rows, batch.skipped) == ([PLAY] * 3, {"video of an unknown artist": 1})


def test_an_unknown_language_is_learned_from_enough_titles(load):
    songs = ["Alone", "Alone Again", "Moon", "Tide", "Fern"]
    views = [view(f"Spektis la {song} hieraŭ") for song in songs]
    assert load(views, user="me").column("song") == songs
    with pytest.raises(InputError, match="language that is not known"):
        load(views[:2], user="me")


def test_of_deezers_workbook_only_the_history_is_read(load, workbook):
    sheets = {
        "2_customizationData": [["User", "Country"], ["secret", "FR"]],
        "4_favoriteArtist": [["Artist"], ["Blur"]],
        "10_listeningHistory": [
            ["Song Title", "Artist", "IP Address", "Listening Time", "Date"],
            *(["Alone", "Air", "192.0.2.1", n, "2025-04-12 13:47:00"] for n in (30, "29", -1)),
        ],
    }
    batch = load(workbook(sheets), user="me", strict=True)
    assert (batch.rows, batch.column("skipped")) == ([PLAY] * 2, [None, True])
    assert (batch.parts[0].source, batch.skipped) == ("deezer", {"negative length": 1})


def test_pano_as_json_lines_and_csv(load):
    rows = pl.DataFrame({"event": ["scrobble", "love"]}).with_columns(
        timeHuman=pl.lit("April 12, 2025, 16:47"),
        timeMs=TIME * 1000,
        artist=pl.lit("Air"),
        track=pl.lit("Alone"),
    )
    for content in (rows.write_ndjson(), rows.write_csv()):
        batch = load(content, user="me", timezone="Asia/Tokyo")
        assert (batch.rows, batch.skipped) == ([PLAY], {"not a play": 1})
        assert batch.parts[0].source == "pano"


def test_koito_names_its_owner_and_may_name_a_lead(load):
    def named(name, **more):
        return {"aliases": [{"alias": "Other"}, {"alias": name, "is_primary": True}], **more}

    def listen(is_primary):
        artists = [named("Beck"), named("Air", is_primary=is_primary, mbid=MBID)]
        return {"listened_at": "2025-04-12T13:47:00Z", "track": named("Alone"), "artists": artists}

    batch = load({"user": "me", "listens": [listen(True), listen(False)]})
    assert batch.rows[0] == ("me", "Air", MBID, "Alone", TIME)
    assert batch.column("credit") == [None, "Beck\x1fAir"]


def test_lastfmstats_files_keep_their_owners(load):
    scrobbles = [{"track": "Alone", "artist": "Air", "date": TIME * 1000}]
    files = [json.dumps({"username": name, "scrobbles": scrobbles}) for name in ("me", "bob")]
    batch = load("\n".join(files))
    assert (batch.rows, batch.parts[0].source) == ([PLAY, ("bob", *PLAY[1:])], "lastfm")


def test_an_itunes_library_counts_played_music(load, monkeypatch):
    song = {
        "Name": "Alone",
        "Artist": "Air",
        "Play Count": 3,
        "Play Date UTC": datetime(2025, 1, 1),
    }
    others = [{"Podcast": True}, {"Movie": True}, {"Has Video": True}, {"Genre": "Audiobook"}]
    tracks = [song, {"Name": "Moon", "Artist": "Air"}, *(song | other for other in others)]
    content = plistlib.dumps({"Tracks": {str(n): track for n, track in enumerate(tracks)}})
    batch = load(content, user="me", strict=True)
    assert batch.rows == [("me", "Air", "Alone", 3)]
    assert batch.skipped == {"never played": 1, "not music": 4}
    text = "Name\tArtist\tKind\tTime\tDate Added\tPlays\nAlone\tAir\tAAC\t215\t1/2/25\t3\n"
    assert load(text.encode("utf-16"), user="me").rows == batch.rows
    for damaged in (content[:-30], content.replace(b"2025-", b"x")):
        with pytest.raises(InputError, match="XML is damaged"):
            load(damaged, user="me")
    monkeypatch.setattr(limits, "XML_BYTES", 10)
    with pytest.raises(InputError, match="past the limit"):
        load(content, user="me")


HISTORY = pl.DataFrame(
    {
        "ts": [datetime(2025, 4, day, 13, 47, 31) for day in (1, 2, 3, 13)],
        "username": "ann",
        "ip_addr": "192.0.2.1",
        "ms_played": [200_000, 200_000, 2_000, 200_000],
        "master_metadata_track_name": ["Secret", "Alone", "Moon", None],
        "master_metadata_album_artist_name": ["Blur", "Air", "Air", None],
        "incognito_mode": [True, False, False, False],
    }
)


def resave(times, true="TRUE", false="FALSE"):
    return HISTORY.with_columns(
        ts=times,
        ms_played=pl.col("ms_played").cast(pl.String).str.replace("000$", ".000"),
        incognito_mode=pl.when("incognito_mode").then(pl.lit(true)).otherwise(pl.lit(false)),
    ).write_csv(separator=";")


def test_spotify_reads_the_same_in_every_form(load, workbook, tmp_path):
    expected = load(HISTORY.write_json())
    assert (expected.column("skipped"), len(expected.spans)) == ([None, True], 1)
    HISTORY.write_parquet(tmp_path / "history")
    forms = [
        HISTORY,
        HISTORY.to_pandas().assign(ts=lambda rows: pd.to_datetime(rows.ts, utc=True)),
        tmp_path / "history",
        workbook({"Sheet1": [HISTORY.columns, *HISTORY.rows()]}),
        HISTORY.write_csv(null_value="NA"),
        resave(pl.col("ts").dt.strftime("%m/%d/%Y %I:%M:%S %p")),
        resave(pl.col("ts").dt.strftime("%d.%m.%Y %T"), "WAHR", "FALSCH"),
        resave(pl.col("ts").dt.epoch("s") / 86_400 + 25_569, "1.0", "0.0"),
    ]
    for form in forms:
        batch = load(form, strict=True, timezone="Asia/Tokyo")
        assert [(part.source, part.rows.to_dicts()) for part in batch.parts] == [
            (part.source, part.rows.to_dicts()) for part in expected.parts
        ]


def test_a_private_span_covers_the_seconds_that_a_spreadsheet_cut(load):
    ((_, _, start, end),) = load(HISTORY).spans
    (cut,) = load(resave(pl.col("ts").dt.strftime("%d/%m/%Y %H:%M"))).spans
    assert cut[2] <= start < end <= cut[3]


def test_a_play_that_may_be_private_is_not_kept(load):
    batch = load(resave(pl.col("ts"), true="ΑΛΗΘΕΣ"))
    assert "Secret" not in batch.column("song")
    assert batch.bad == [(2, "incognito_mode not understood")]


def test_renamed_and_joined_spotify_tables_keep_private_plays_out(load):
    names = {"master_metadata_track_name": "track", "master_metadata_album_artist_name": "artist"}
    rows = HISTORY.rename(names | {"username": "user"})
    for form in (rows, rows.write_json(), rows.write_ndjson()):
        batch = load(form, user="me")
        assert [row[:3] for row in batch.rows] == [("ann", "Air", "Alone"), ("ann", "Air", "Moon")]
        assert [span[0] for span in batch.spans] == ["ann"]


@pytest.mark.parametrize(
    ("header", "source"),
    [
        ("endTime,artistName,trackName,msPlayed", "spotify-account"),
        ("ts,artist,song,ms_played", "table"),
    ],
)
def test_short_plays_are_skips_in_a_table_too(load, header, source):
    rows = "".join(f"4/12/2025 13:47,Air,Alone,{length}\n" for length in (30_000, 29_999))
    batch = load(f"{header}\n{rows}", user="me", date_order="mdy")
    assert (batch.rows, batch.column("skipped")) == ([PLAY] * 2, [None, True])
    assert batch.parts[0].source == source
