import json
import random
from datetime import UTC, datetime
from io import BytesIO
from zipfile import ZipFile

import pytest

import graphrec
from graphrec.community import download
from graphrec.data.tables import SCHEMAS
from tests.audio_files import write_audio
from tests.samples import write_table
from tests.web.members import post
from tests.web.scrobbling.players import (
    NOON,
    Home,
    assert_refused,
    list_heard,
    listen,
    mbid,
    read_listens,
    scrobble,
    submit,
)
from tests.web.serving import get, served

FEEDBACK = "/1/feedback/recording-feedback"


def delete(player, row):
    names = {key: row[key] for key in ("listened_at", "recording_msid")}
    assert post(player, "/1/delete-listen", **names) == {"status": "ok"}


def list_feedback(player, **parameters):
    path = f"/1/feedback/user/{player.user}/get-feedback"
    rows = get(player, path, metadata=True, **parameters)["feedback"]
    return [(row["track_metadata"]["track_name"], row["score"]) for row in rows]


def load(home, *paths, **options):
    with graphrec.open(home.db) as graph:
        graph.load(*paths, **options)


def list_plays(db, user):
    with graphrec.open(db, read_only=True) as graph:
        query = "MATCH (:User {id: $user})-[r:%s]->(i:%s) RETURN i.%s AS name, r.plays AS plays"
        parts = [("LISTENED_TO", "Artist", "name"), ("PLAYED", "Song", "title")]
        rows = (row for part in parts for row in graph.cypher(query % part, user=user))
        return sorted((row["name"], row["plays"]) for row in rows)


def write_spotify(path, artist, title, end):
    stamp = f"{datetime.fromtimestamp(end, UTC):%Y-%m-%dT%H:%M:%SZ}"
    names = {"master_metadata_album_artist_name": artist, "master_metadata_track_name": title}
    path.write_text(json.dumps([{"ts": stamp, "ms_played": 200_000, **names}]))
    return path


def test_listings_equal_a_plain_model_through_retries_deletions_and_folds(home, player):
    chance, heard, deleted = random.Random(0), set(), set()
    page = home.sign_in(player.user)
    for turn in range(6):
        new = {(100 * chance.randrange(12), "Ada", chance.choice("ABC")) for _ in range(7)}
        scrobble(player, *(listen(artist, song, NOON + at) for at, artist, song in sorted(new) * 2))
        heard |= new - deleted
        if turn % 3 == 1:
            home.fold()
        row = chance.choice(read_listens(player, count=1000))
        delete(player, row)
        deleted.add((row["listened_at"] - NOON, "Ada", row["track_metadata"]["track_name"]))
        heard -= deleted
        assert sorted(list_heard(player, count=1000)) == sorted(heard)
        assert get(player, f"/1/user/{player.user}/listen-count")["payload"]["count"] == len(heard)
        times = sorted((at for at, *_ in heard if 200 < at < 900), reverse=True)
        between = list_heard(player, min_ts=NOON + 200, max_ts=NOON + 900, count=3)
        assert [at for at, *_ in between] == times[-3:]
        paged, before = [], 2 * NOON
        while rows := get(page, "/api/me/listens", n=2, before=before):
            paged += [(row["time"] - NOON, row["artist"], row["song"]) for row in rows]
            before = rows[-1]["time"]
        assert paged == list_heard(player, count=1000)


@pytest.mark.parametrize("folded", [False, True])
def test_a_key_outlives_the_names_that_it_was_made_of(home, folded, tmp_path):
    first, player = home.connect(f"first{folded}"), home.connect(f"second{folded}")
    ids = {"artist_mbids": [mbid(10)], "recording_mbid": mbid(11)}
    scrobble(first, listen("Björk", "Jóga", **ids), listen("Kites", "Up"))
    home.fold()
    load(home, write_spotify(tmp_path / "a.json", "Bo", "Reef", NOON + 3200), user=player.user)
    sent = [
        listen("Bjork", "Joga (album version)", NOON, **ids),
        listen("KITES feat. Bo", "up (feat. Bo)", NOON + 1000),
        listen("Various Artists", "Track 01", NOON + 2000),
        listen("Bo & Ada", "Reef - 2011 Remaster", NOON + 3000),  # Spotify has it too
    ]
    scrobble(player, *sent, listen("Kites", "Down", NOON + 1000))
    rows = [r for r in read_listens(player) if r["track_metadata"]["track_name"] != "Down"]
    if folded:
        home.fold()
        assert list_heard(player)[-1] == (0, "Björk", "Jóga")
        scrobble(player, *sent)
        assert len(list_heard(player)) == 5
        post(player, FEEDBACK, score=1, recording_msid=rows[-1]["recording_msid"])
        assert list_feedback(player) == [("Jóga", 1)]
    for row in [row for row in rows if row["listened_at"] <= NOON + 3000] * 2:
        delete(player, row)
    if folded:
        assert list_heard(player) == [(1000, "Kites", "Down")]
    home.fold()
    assert list_heard(player) == [(1000, "Kites", "Down")]


def test_the_fold_keeps_odd_and_short_listens(home, player):
    names = ["\u200b", ",", "null", "N/A", "feat. Bo", "name:x", "\ud83d", "a\nb", "é" * 500, "311"]
    sent = [listen(name, name, NOON + 20 * at, duration=at) for at, name in enumerate(names)]
    body = json.dumps({"listen_type": "import", "payload": sent})
    assert player.post("/1/submit-listens", content=body).status_code == 200
    waiting = read_listens(player)
    home.fold()
    assert read_listens(player) == waiting
    assert len(waiting) == len(names)


def test_a_later_export_doubles_nothing(home, player, tmp_path):
    sent = [listen("Ada feat. Bo", "Tide", NOON + 300 * n, duration=200) for n in range(3)]
    scrobble(player, *sent)
    home.fold()
    (export := tmp_path / "listens.jsonl").write_text("\n".join(map(json.dumps, sent)))
    spotify = write_spotify(tmp_path / "spotify.json", "Ada", "Tide", NOON + 200)
    load(home, export, spotify, user=player.user)
    assert list_plays(home.db, player.user) == [("Ada", 3), ("Tide", 3)]
    assert len(list_heard(player)) == 3


def test_feedback_holds_before_and_after_a_fold(home, player):
    scrobble(
        player,
        listen("Ada", "Kelp", recording_mbid=mbid(20)),
        listen("Ada feat. Bo", "Foam", NOON - 300),
    )
    playing = submit(player, listen("New", "Now", None), kind="playing_now", return_msid=True)
    post(player, FEEDBACK, score=1, recording_msid=playing.json()["recording_msid"])
    post(player, FEEDBACK, score=1, recording_mbid=mbid(20))
    post(player, FEEDBACK, score=-1, recording_msid=read_listens(player)[1]["recording_msid"])
    post(player, FEEDBACK, score=1, recording_mbid=mbid(1))
    scrobble(player, listen("New", "Now", NOON + 300))
    expected = [("Foam", -1), ("Kelp", 1), ("Hit 1", 1), ("Now", 1)]
    assert list_feedback(player) == expected
    home.fold()
    assert list_feedback(player) == expected
    assert ("Now", 1) in list_plays(home.db, player.user)
    post(player, FEEDBACK, score=0, recording_mbid=mbid(20))
    post(player, FEEDBACK, score=-1, recording_mbid=mbid(1))
    assert list_feedback(player, score=1) == [("Now", 1)]
    assert list_feedback(player, score=-1, offset=1) == [("Hit 1", -1)]
    assert_refused(player.post(FEEDBACK, json={"score": 2, "recording_mbid": mbid(1)}), 400)


def test_feedback_reveals_no_song_of_a_stranger(home, player):
    key = submit(
        home.connect("x"), listen("Hermit", "Secret", None), kind="playing_now", return_msid=True
    )
    named = [{"recording_mbid": mbid(99)}, {"recording_mbid": mbid(98)}, key.json()]
    answers = [player.post(FEEDBACK, json={"score": 1} | ids) for ids in named]
    assert_refused(answers[0], 404)
    assert answers[0].json() == answers[1].json() == answers[2].json()
    home.fold()
    assert list_feedback(player) == []


def test_the_download_holds_one_member_and_loads_back(home, tmp_path):
    player, page = home.connect("owner"), home.sign_in("owner")
    counts = [
        ("owner", "=LOVE", "+44", 6, "", "", ""),
        ("owner", "=LOVE", "+44", 1, NOON + 5, "", ""),
        ("owner", "=LOVE", "", 5, "", "", ""),
        ("owner", "Crowd", "Hit 2", 4, "2020-02-02", 60.17, 24.94),
        ("owner", "Solo", "", 1, "2021-02-02T10:00:05Z", "", ""),
        ("pal", "Private band", "Private song", 1, "2021-02-02T10:00:05Z", 48.85, 2.35),
    ]
    load(
        home,
        write_table(tmp_path / "a.csv", "user,artist,song,plays,time,latitude,longitude", counts),
        write_table(tmp_path / "b.csv", "user,friend", [("owner", "pal"), ("pal", "loner")]),
        write_table(tmp_path / "c.csv", "user,artist,tag", [("owner", "Solo", "calm")]),
    )
    scrobble(player, listen("=LOVE", "+44"), listen("Ada", "Regret", NOON + 300))
    home.fold()
    scrobble(player, listen("Solo", "Twice", NOON - 600), listen("Solo", "Twice", NOON - 600))
    delete(player, read_listens(player)[0])
    scrobble(player, listen("Ada", "Waiting", NOON + 600, "Shore"))
    post(player, FEEDBACK, score=1, recording_mbid=mbid(3))

    response = page.get("/api/me/download")
    assert response.headers["content-disposition"].startswith("attachment")
    with ZipFile(BytesIO(response.content)) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert set(files) == {"listens.jsonl", "account.json"}
    account = json.loads(files["account.json"])
    assert (account["friends"], account["settings"]["sharing"]) == (["pal"], "friends")
    assert [(row["artist"], row["song"]) for row in account["song_loves"]] == [("Crowd", "Hit 3")]
    assert [row["tag"] for row in account["tags"]] == ["calm"]
    assert [row["song"] for row in account["other_reports"]] == ["+44"]
    assert "60.17" in files["listens.jsonl"]
    for foreign in ("Private", "48.85", "loner", "Secret", "Regret", player.token):
        assert foreign not in "".join(files.values())

    (copy := tmp_path / "mine.zip").write_bytes(response.content)
    with graphrec.open(tmp_path / "new.lbug") as graph:
        graph.load(copy)
    home.fold()
    plays = list_plays(home.db, "owner")
    assert {("=LOVE", 12), ("+44", 7), ("Hit 2", 4), ("Waiting", 1), ("Twice", 1)} <= set(plays)
    assert list_plays(tmp_path / "new.lbug", "owner") == plays
    load(home, copy)
    assert list_plays(home.db, "owner") == plays


def test_a_download_keeps_which_first_listens_are_known(home, tmp_path):
    player, page = home.connect("dated"), home.sign_in("dated")
    rows = [("dated", "Ada", "Old", 1), ("dated", "Bee", "", 1), ("dated", "Cat", "", 9)]
    load(home, write_table(tmp_path / "a.csv", "user,artist,song,plays", rows))
    heard = ("Ada", "Old"), ("Ada", "New"), ("Bee", "First"), ("Cat", "Second"), ("Doe", "Third")
    scrobble(player, *(listen(*names, NOON + 900 * at) for at, names in enumerate(heard)))
    (copy := tmp_path / "mine.zip").write_bytes(page.get("/api/me/download").content)
    with graphrec.open(tmp_path / "new.lbug") as graph:
        graph.load(copy)
        edges = graph.cypher(
            "MATCH (:User)-[r:LISTENED_TO]->(a) RETURN a.name AS name, r.plays AS plays, "
            "r.first_played AS first UNION MATCH (:User)-[r:PLAYED]->(s) "
            "RETURN s.title AS name, r.plays AS plays, r.first_played AS first"
        )
    assert {row["name"] for row in edges if row["first"] is None} == {"Ada", "Old", "Bee", "Cat"}
    assert {row["name"]: row["plays"] for row in edges if row["plays"] > 1} == {"Ada": 2, "Cat": 9}
    assert len(edges) == 9


def test_a_download_doubles_and_restores_nothing_that_a_table_timed_otherwise(home, tmp_path):
    player, page = home.connect("again"), home.sign_in("again")
    rows = [("again", "Ada", song, NOON + at - 200) for song, at in (("Kept", 0), ("Gone", 3000))]
    load(home, write_table(tmp_path / "a.csv", "user,artist,song,time", rows))
    scrobble(player, listen("Ada", "Kept"), listen("Ada", "Gone", NOON + 3000))
    home.fold()
    (copy := tmp_path / "mine.zip").write_bytes(page.get("/api/me/download").content)
    delete(player, read_listens(player)[0])
    home.fold()
    load(home, copy)
    assert set(list_plays(home.db, "again")) == {("Ada", 1), ("Kept", 1)}


def test_the_download_leaves_out_no_table():
    apart = {"listens", "artist_plays", "song_plays", "friendships", "settings", "guessers"}
    about_users = {name for name, columns in SCHEMAS.items() if "user" in columns}
    assert about_users - apart == set(download._TABLES)


def test_feedback_finds_a_song_of_the_library(home, player, tmp_path):
    write_audio(tmp_path / "music" / "a.mp3", "Shelf", "Dust", mb_trackid=mbid(30))
    with graphrec.open(home.db) as graph:
        graph.library_scan(tmp_path / "music")
    post(player, FEEDBACK, score=1, recording_mbid=mbid(30))
    assert list_feedback(player) == [("Dust", 1)]


def test_a_history_on_neo4j(neo4j_db):
    with served(neo4j_db) as client:
        home = Home(neo4j_db, client)
        player = home.connect("ann")
        tide = listen("Ada", "Tide", recording_mbid=mbid(1))
        scrobble(player, tide, listen("Ada", "Reef", NOON + 300))
        home.fold()
        delete(player, read_listens(player)[0])
        post(player, FEEDBACK, score=1, recording_mbid=mbid(1))
        assert (list_heard(player), list_feedback(player)) == ([(0, "Ada", "Tide")], [("Tide", 1)])
        post(player, FEEDBACK, score=0, recording_msid=read_listens(player)[0]["recording_msid"])
        assert list_feedback(player) == []


def test_a_new_member_has_an_empty_history(home):
    page = home.sign_in("newcomer")
    assert get(page, "/api/me/listens") == []
    assert post(page, "/api/me/listens/delete", time=NOON, key="no key") is None
    with ZipFile(BytesIO(page.get("/api/me/download").content)) as archive:
        assert archive.read("listens.jsonl") == b""
