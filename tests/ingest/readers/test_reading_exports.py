"""Personal exports. The rows are made up, in each exporter's layout."""

import json

import pytest

from graphrec.errors import InputError
from graphrec.ingest.readers import read

TIME = 1744465651  # 2025-04-12 13:47:31 UTC
MINUTE = TIME - 31
MBID = "01234567-89ab-cdef-0123-456789abcdef"


def stream(**changes):
    return {
        "ts": "2025-04-12T13:47:31Z",
        "platform": "secret phone",
        "ip_addr": "192.0.2.1",
        "user_agent_decrypted": "secret agent",
        "ms_played": 200_000,
        "conn_country": "SE",
        "master_metadata_track_name": "Alone",
        "master_metadata_album_artist_name": "Air",
        "incognito_mode": False,
    } | changes


def account(**changes):
    row = {"endTime": "2025-04-12 13:47", "artistName": "Air", "trackName": "Alone"}
    return row | {"msPlayed": 200_000} | changes


PODCAST = stream(master_metadata_track_name=None, master_metadata_album_artist_name=None)


def test_spotify_hands_on_only_the_listen(load):
    batch = load([stream(), stream(conn_country="ZZ", ms_played=None, ts=None)], user="me")
    assert batch.rows == [("me", "Air", "Alone", TIME, "SE"), ("me", "Air", "Alone", None, None)]
    assert batch.parts[0].source == "spotify-extended"


def test_podcasts_are_not_music_and_no_fault(load):
    audiobook = {key: value for key, value in stream().items() if "master" not in key}
    batch = load([audiobook, stream(), PODCAST], user="me", strict=True)
    assert (len(batch.rows), batch.skipped, batch.bad) == (1, {"not music": 2}, [])
    with pytest.raises(InputError, match="not music: 1"):
        load([PODCAST], user="me")


@pytest.mark.parametrize(("play", "key"), [(stream, "ms_played"), (account, "msPlayed")])
def test_a_play_takes_thirty_seconds(load, play, key):
    batch = load([play(**{key: ms}) for ms in (0, 29_999, 30_000)], user="me", strict=True)
    assert batch.column("skipped") == [True, True, None]
    assert batch.column("seconds") == [0, 30, 30]


def test_only_an_offline_play_with_a_likely_stamp_states_its_start(load):
    stamps = [(True, TIME - 900), (True, (TIME - 500) * 1000), (True, 1), (True, 2 * TIME)]
    plays = [stream(offline=on, offline_timestamp=at) for on, at in [*stamps, (False, TIME)]]
    assert load(plays, user="me").column("began") == [TIME - 900, TIME - 500, None, None, None]


def test_a_faulty_album_does_not_cost_the_listen(load):
    plays = [stream(master_metadata_album_album_name=name) for name in ("Moon", "x" * 501, [1])]
    assert load(plays, user="me", strict=True).column("album") == ["Moon", None, None]


def test_a_private_play_leaves_only_its_span(load):
    batch = load([stream(incognito_mode=True)], user="me", strict=True)
    assert batch.spans == [("me", TIME - 86_600, TIME - 200, TIME)]
    assert (batch.rows, batch.read, batch.skipped) == ([], 1, {"private session": 1})
    assert [part.table for part in batch.parts] == ["private_spans"]


@pytest.mark.parametrize(
    ("before", "ms", "earliest", "start"),
    [(300, 200_000, 300, 200), (190, 200_000, 200, 200), (5000, 4000, 5000, 4), (50, None, 50, 0)],
)
def test_a_private_span_reaches_back_to_the_users_previous_record(
    load, before, ms, earliest, start
):
    records = [
        stream(username="ann", incognito_mode=True, ms_played=ms),
        stream(username="bob", ts=TIME - 10),
        PODCAST | {"username": "ann", "ts": TIME - before, "incognito_mode": True},
    ]
    assert load(records).spans == [("ann", TIME - earliest, TIME - start, TIME)]


def test_a_play_that_is_logged_during_a_private_one_does_not_bound_its_pause(load):
    records = [stream(ts=TIME - 5000), stream(ts=TIME - 6), stream(incognito_mode=True)]
    assert load(records, user="me").spans == [("me", TIME - 5000, TIME - 200, TIME)]


@pytest.mark.parametrize(
    ("offline", "stamp", "spans"),
    [(True, TIME - 9000, 2), (True, (TIME - 9000) * 1000, 2), (True, 1, 1), (False, TIME, 1)],
)
def test_an_offline_private_play_has_a_span_where_it_began(load, offline, stamp, spans):
    batch = load([stream(incognito_mode=True, offline=offline, offline_timestamp=stamp)], user="me")
    assert batch.spans[1:] == [("me", TIME - 9000, TIME - 9000, TIME - 8800)] * (spans - 1)


@pytest.mark.parametrize(
    ("began", "spans"),
    [
        (230, [(230, 200, 0)]),
        (3000, [(200, 200, 0), (3000, 3000, 2800)]),
        (9000, [(5000, 200, 0)]),
        (100, [(5000, 200, 0)]),
    ],
    ids=["short pause", "long pause", "before the previous play", "too late for its length"],
)
def test_an_online_private_play_may_state_its_start(load, began, spans):
    play = stream(incognito_mode=True, offline=False, offline_timestamp=TIME - began)
    batch = load([stream(ts=TIME - 5000), play], user="me")
    assert [tuple(TIME - time for time in span[1:]) for span in batch.spans] == spans


def test_spotify_account_data_among_its_other_files(load, zipped, notices):
    files = {
        "Data/StreamingHistory_music_0.json": [account()],
        "Data/StreamingHistory_podcast_0.json": [
            {"endTime": "2025-04-12 13:47", "msPlayed": 10**6}
        ],
        "Data/Userdata.json": json.dumps({"username": "x", "country": "SE", "gender": "f"}),
        "Data/Marquee.json": [{"artistName": "Blur", "segment": "Light listeners"}],
        "Data/Playlist1.json": {"playlists": [{"items": [{"track": {"artistName": "Blur"}}]}]},
        "Data/Read_Me_First.pdf": b"%PDF-1.4\xff\xfe",
        "__MACOSX/Data/._StreamingHistory_music_0.json": b"\0\5\26\7",
    }
    batch = load(zipped(files), user="me", strict=True)
    assert (batch.rows, batch.skipped) == ([("me", "Air", "Alone", MINUTE)], {"not music": 1})
    assert batch.parts[0].source == "spotify-account"
    assert len(notices.records) == 1


def test_an_export_needs_an_owner(load):
    with pytest.raises(InputError, match="--user"):
        load([stream()])
    assert load([stream(username="ann")]).rows[0][0] == "ann"
    assert load([stream(username="ann")], user="me").rows[0][0] == "me"


@pytest.mark.parametrize("odd", [stream(ts="soon"), stream(ts=[1]), "text", None, 7])
def test_a_bad_record_is_named_by_its_number(load, odd):
    batch = load([stream(), odd, stream()], user="me")
    assert (len(batch.rows), [(bad.unit, bad.line) for bad in batch.bad_rows]) == (
        2,
        [("record", 2)],
    )


def test_damage_in_a_json_export_costs_one_record(load):
    records = [stream(master_metadata_track_name=name) for name in ("Jóga", "Alone")]
    content = json.dumps([*records, stream(incognito_mode=True)], ensure_ascii=False).encode()
    content = content.replace(b"Alone", b"Al\xffne", 1).replace(b'mode": true', b'm\xffde": true')
    batch = load(content, user="me", encoding="cp1252")
    assert ([row[2] for row in batch.rows], batch.skipped) == (["Jóga"], {"unreadable text": 2})


def listen(artist="Air", mapping=None):
    track = {"artist_name": artist, "track_name": "Alone", "mbid_mapping": mapping}
    return {"listened_at": TIME, "track_metadata": track}


def test_listenbrainz(load, zipped):
    credit = [{"artist_credit_name": "Air", "artist_mbid": MBID}, {"artist_credit_name": "Beck"}]
    listens = [listen("Simon & Garfunkel"), listen("Air feat. Beck", {"artists": credit})]
    files = {
        "user.json": json.dumps({"user_id": 1, "username": "ann"}),
        "feedback.jsonl": '{"score": 1, "user_id": 1, "created": 5}\n' * 2,
        "listens/2025/4.jsonl": "\n{broken\n".join(map(json.dumps, listens)),
        "listens/2025/5.jsonl": json.dumps(listen()) + "\n",
    }
    batch = load(zipped(files))
    assert batch.rows == [
        ("ann", "Simon & Garfunkel", None, "Alone", TIME),
        ("ann", "Air", MBID, "Alone", TIME),
        ("ann", "Air", "Alone", TIME),
    ]
    assert batch.bad == [(2, "broken row")]
    assert batch.bad_rows[0].file.endswith("export.zip/listens/2025/4.jsonl")


OTHER = MBID.replace("0", "9")


@pytest.mark.parametrize(
    ("credit", "info", "lead"),
    [
        ("Air, Beck", {"artist_names": ["Air", "Beck"]}, ("Air", None)),
        ("Air, Beck", {"artist_names": ["Air", "Beck"], "artist_mbids": [OTHER]}, ("Air", None)),
        ("Air & Beck", {"artist_mbids": [MBID, OTHER]}, ("Air", MBID)),
        ("Air x Beck", {"artist_mbids": [f"{MBID}/{OTHER}"]}, ("Air", MBID)),
        ("Ash & Oak", {"artist_mbids": [MBID, MBID]}, ("Ash & Oak", MBID)),
        ("Ash & Oak & Air", {"artist_mbids": [MBID, OTHER]}, ("Ash & Oak & Air", MBID)),
    ],
)
def test_listenbrainz_splits_credits_in_several_ways(load, credit, info, lead):
    record = listen(credit)
    details = {"recording_mbid": OTHER, "duration_ms": 200_400}
    record["track_metadata"] |= {"additional_info": info | details, "release_name": "Moon"}
    batch = load([record], user="me")
    names = ("artist", "artist_mbid", "song_mbid", "album", "seconds")
    assert [batch.column(name)[0] for name in names] == [*lead, OTHER, "Moon", 200]


def test_the_older_listenbrainz_array(load):
    assert load([listen() | {"user_name": "ann"}]).rows == [("ann", "Air", "Alone", TIME)]


def scrobble(time):
    return {
        "name": "Alone",
        "artist": {"#text": "Air, Too", "mbid": ""},
        "date": {"uts": str(time)},
    }


TRACKS = [scrobble(MINUTE), scrobble(2)]
LASTFM = {
    "with a header": "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
    f'{MINUTE},"12 Apr 2025, 13:47","Air, Too",,Moon,,Alone,\n1,,"Air, Too",,,,Alone,\n',
    "without": '"Air, Too",Moon,Alone,12 Apr 2025 13:47\n"Air, Too",,Alone,\n',
    "without, in 1970": '"Air, Too",,Alone,12 Apr 2025 13:47\n"Air, Too",,Alone,01 Jan 1970 00:01',
    "without, re-saved": "Air, Too;;Alone;12 APR 2025 13:47;\nAir, Too;;Alone;;\n",
    "semicolons": "\ufeffArtist;Album;AlbumId;Track;Date#ann\n"
    f'"Air, Too";"Moon";"";"Alone";"{MINUTE}000"\n"Air, Too";"";"";"Alone";""\n',
    "page": {"track": TRACKS},
    "pages": [{"track": TRACKS[:1], "@attr": {"page": "1"}}, {"track": TRACKS[1]}],
    "response": {"recenttracks": {"@attr": {"user": "ann"}, "track": TRACKS}},
    "page a line": "\n".join(json.dumps({"track": [track]}) for track in TRACKS),
    "lists": [TRACKS],
    "joined files": "\n".join(json.dumps([track], indent=1) for track in TRACKS),
}


@pytest.mark.parametrize("form", LASTFM)
def test_lastfm_exporters_agree(load, form):
    batch = load(LASTFM[form], user="me", strict=True)
    assert batch.rows == [("me", "Air, Too", "Alone", MINUTE), ("me", "Air, Too", "Alone", None)]
    assert batch.parts[0].source == "lastfm"


@pytest.mark.parametrize("form", ["semicolons", "response"])
def test_lastfm_exports_that_name_their_owner(load, form):
    assert load(LASTFM[form]).rows[0][0] == "ann"


def test_a_title_above_lastfm_rows_is_no_artist(load):
    batch = load("My scrobbles,,,\n" + LASTFM["without"], user="me")
    assert (len(batch.rows), batch.bad) == (2, [(1, "no song")])


def test_what_is_playing_now_is_not_yet_a_listen(load):
    playing = scrobble(0) | {"date": None, "@attr": {"nowplaying": "true"}}
    assert load({"track": [playing, *TRACKS]}, user="me").skipped == {"now playing": 1}


def test_a_table_with_lastfm_dates_keeps_its_users(load):
    batch = load("user,artist,song,time\nann,Air,Alone,12 Apr 2025 13:47\n", user="me")
    assert batch.rows == [("ann", "Air", "Alone", MINUTE)]


def test_maloja(load):
    track = {"artists": ["Air", "Beck"], "title": "Alone", "album": None, "length": None}
    scrobbles = [{"time": TIME, "track": track}, {"time": TIME, "track": None}]
    batch = load({"maloja": {"export_time": 1}, "scrobbles": scrobbles}, user="me")
    assert (batch.rows, batch.bad) == ([("me", "Air", "Alone", TIME)], [(2, "no artist or song")])
    assert batch.column("credit") == ["Air\x1fBeck"]
    track["album"] = {"artists": ["Beck"], "albumtitle": "Moon"}
    batch = load({"scrobbles": scrobbles[:1]}, user="me")
    assert (batch.column("artist"), batch.column("album")) == (["Beck"], ["Moon"])


def test_rockbox(load):
    lines = [
        "#AUDIOSCROBBLER/1.1",
        "#TZ/UNKNOWN",
        f"Air\tMoon\tSong #2\t1\t200\tL\t{TIME}\t{MBID}",
        f"Air\tMoon\tAlone\t1\t200\tS\t{TIME}\t",
        "<Untagged>\t\tfile.mp3\t\t200\tL\t0\t",
        "Air\tMoon",
        '#1 Dads\t\t"Alone\t\t200\tL\t0',
    ]
    batch = load("\n".join(lines), user="me")
    assert batch.rows == [
        ("me", "Air", "Song #2", TIME),
        ("me", "Air", "Alone", TIME),
        ("me", "#1 Dads", '"Alone', None),
    ]
    assert batch.column("skipped") == [None, True, None]
    assert batch.column("song_mbid") == [MBID, None, None]
    assert batch.skipped == {"untagged": 1, "broken row": 1}
    assert batch.bad == [(6, "broken row")]


def users(batch):
    return [row[0] for row in batch.rows]


def page(user, *times):
    return {"recenttracks": {"track": list(map(scrobble, times)), "@attr": {"user": user}}}


def named_export(form, *names):
    """One file with a listen of each name."""
    if form == "spotify":
        return [stream(username=name) for name in names]
    if form == "listenbrainz":
        return [listen() | {"user_name": name} for name in names]
    if form == "pages":
        return [page(name, TIME) for name in names]
    return "".join(f"Artist;Album;Track;Date#{name}\nAir;;Alone;{TIME}000\n" for name in names)


@pytest.mark.parametrize("form", ["spotify", "listenbrainz", "pages", "semicolons"])
def test_two_people_keep_their_own_or_the_load_stops(load, zipped, form):
    together = named_export(form, "ann", "bob", "ann")
    apart = zipped({name: named_export(form, name) for name in ("ann", "bob")})
    assert users(load(together, strict=True)) == ["ann", "bob", "ann"]
    assert users(load(apart)) == ["ann", "bob"]
    for content in (together, apart):
        with pytest.raises(InputError, match=r"different people.*'ann'.*'bob'"):
            load(content, user="me")
    assert users(load(named_export(form, "ann", "Ann"), user="me")) == ["me", "me"]


def test_a_record_with_no_username_goes_to_the_files_only_person(load):
    assert users(load(named_export("spotify", None, "ann", ""))) == ["ann"] * 3
    several = named_export("spotify", "ann", None, "bob")
    batch = load(several)
    assert (users(batch), batch.skipped) == (["ann", "bob"], {"no user": 1})
    with pytest.raises(InputError, match="private session that names none"):
        load([*several, stream(incognito_mode=True)])


def test_one_person_may_have_another_name_on_each_service(load, zipped):
    forms = ("spotify", "listenbrainz", "pages")
    files = {form: named_export(form, f"{form}-name") for form in forms}
    assert users(load(zipped(files), user="me")) == ["me"] * 3


@pytest.mark.parametrize(("name", "record"), [("Userdata.json", account), ("user.json", listen)])
def test_account_files_tell_two_people_apart(load, zipped, name, record):
    def downloads(*usernames):
        files = {f"{n}/{name}": {"username": user} for n, user in enumerate(usernames)}
        return zipped(files | {f"{n}/listens/0.json": [record()] for n in range(2)})

    assert users(load(downloads("ann", "ann"), user="me")) == ["me", "me"]
    with pytest.raises(InputError, match=r"'ann'.*'bob'"):
        load(downloads("ann", "bob"), user="me")


def history(form, days, song):
    """A play on each of these days."""
    times = [TIME + day * 86_400 for day in days]
    if form == "lastfm":
        return "uts,artist,track\n" + "".join(f"{time},Air,{song}\n" for time in times)
    if form == "extended":
        return [stream(ts=time, master_metadata_track_name=song) for time in times]
    return [account(endTime=time, trackName=song) for time in times]


@pytest.mark.parametrize(
    ("form", "name", "days", "song", "one_person"),
    [
        ("extended", "Streaming_History_0.json", range(60), "Alone", True),
        ("extended", "Streaming_History_0.json", range(30), "Other", False),
        ("extended", "Streaming_History_0.json", [500], "Other", False),
        ("extended", "Streaming_History_1.json", range(30, 60), "Other", True),
        ("extended", "Streaming_History_1.json", range(30), "Other", False),
        ("account", "Streaming_History_0.json", range(20, 380), "Alone", True),
        ("account", "Streaming_History_0.json", [40], "Other", False),
        ("account", "Streaming_History_0.json", [500], "Other", True),
        ("lastfm", "later.csv", range(5, 60), "Alone", True),
        ("lastfm", "later.csv", range(5, 60), "Other", False),
    ],
)
def test_nameless_exports_of_one_person_agree(zipped, form, name, days, song, one_person):
    paths = [
        zipped({"Streaming_History_0.json": history(form, range(30), "Alone")}, "first.zip"),
        zipped({name: history(form, days, song)}, "second.zip"),
    ]
    if one_person:
        assert len(read(paths, user="me").parts) == 2
    else:
        with pytest.raises(InputError, match="different plays for the same period"):
            read(paths, user="me")


@pytest.mark.parametrize("song", ["Alone", "Together"])
@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("account", "StreamingHistory0 (1).json"),
        ("account", "bob.json"),
        ("extended", "Streaming_History_Audio_2024.json"),
    ],
)
def test_two_downloads_are_told_apart_in_one_folder_too(zipped, form, name, song):
    first = {"StreamingHistory0.json": history("account", range(30), "Alone")}
    path = zipped(first | {name: history(form, range(30), song)})
    if song == "Alone":
        assert len(read([path], user="me").parts) == 2
    else:
        with pytest.raises(InputError, match="different plays for the same period"):
            read([path], user="me")
