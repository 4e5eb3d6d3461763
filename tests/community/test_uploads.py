"""A member's files, from the request to the graph."""

import io
import json
import socket
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from graphrec.community.tasks import uploading
from graphrec.store.inbox import members, uploads
from graphrec.store.inbox.events import add_event
from graphrec.web import connections, guard
from graphrec.writes.folding import fold
from tests import dump_files
from tests.samples import write_table
from tests.web.serving import get

LISTENS = "artist,song,time\nLow,Words,2020-01-01T10:00:00Z\n"


def send(member, content, name="listens.csv", **options):
    return member.post("/api/me/uploads", params={"name": name, **options}, content=content)


def upload(home, content, name="listens.csv", **options):
    """The state and message of one of ann's files, once it is dealt with."""
    key = send(home.ann, content, name, **options).raise_for_status().json()["id"]
    uploading.load_upload(home.store, key)
    found = get(home.ann, "/api/me/sources")["uploads"][0]
    assert found["id"] == key and not list_files(home)
    assert str(home.inbox.path.parent) not in found["message"] and "--" not in found["message"]
    return found["state"], found["message"]


def list_files(home):
    return list(Path(f"{home.inbox.path}.uploads").rglob("*"))


def pack(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def list_plays(home):
    tables = home.graph.listening()
    named = tables.artist_plays.join(tables.artists, left_on="artist", right_on="id")
    return sorted(named.select("user", "name", "plays").rows())


def test_an_export_is_loaded_once_without_its_private_sessions(home):
    def play(hour, artist, private):
        return {
            "ts": f"2020-01-01T{hour}:00:00Z",
            "username": "bob",
            "ms_played": 200_000,
            "master_metadata_track_name": "Song",
            "master_metadata_album_artist_name": artist,
            "incognito_mode": private,
        }

    history = json.dumps([play(10, "Low", False), play(15, "Secret", True)])
    export = pack({"Spotify/Streaming_History_Audio_2020.json": history})
    key = send(home.ann, export, "../../my data.zip").json()["id"]
    assert [(path.name, path.stat().st_mode & 0o077) for path in list_files(home)] == [
        (key, 0),
        ("my data.zip", 0),
    ]
    assert get(home.ann, "/api/health")["backlog"]["uploads"] == 1
    uploading.load_upload(home.store, key)
    state, message = upload(home, export, "again.zip")
    assert state == "loaded" and "Stored 0 of 2 rows" in message
    assert list_plays(home) == [("ann", "Low", 1)]
    assert get(home.bob, "/api/me/sources")["uploads"] == []


def test_a_file_adds_nothing_but_the_members_own_listens(home, tmp_path):
    rows = [("bob", "7", "Hidden Gem", 3)]
    home.graph.load(write_table(tmp_path / "bob.csv", "user,artist_id,artist,plays", rows))
    home.graph.export(tmp_path / "backup")
    backup = {f"b/{file.name}": file.read_bytes() for file in (tmp_path / "backup").iterdir()}
    dump = {"0.parquet": dump_files.to_parquet([dump_files.listen()])}
    others = {
        "friends.csv": "user,friend\nann,bob\n",
        "tags.csv": "user,artist,tag\nbob,Hidden Gem,awful\n",
    }
    refused = others | {
        "several.csv": "user,artist\nbob,Low\ncat,Low\n",
        "artists.dat": "id\tname\turl\tpictureURL\n7\tRenamed\t\t\n",
        "odd.csv": "who,what\nme,Low\n",
        "ids.csv": "artist_id,plays\n7,1\n",
        "backup.zip": pack(backup),
        "user_artists.dat": "userID\tartistID\tweight\n2\t7\t5\n",
        "dump.tar": dump_files.pack(tmp_path / "dump.tar", dump).read_bytes(),
        "picture.png": b"\x89PNG\r\n\x1a\n\0\0",
        "cut.zip": pack(others)[:60],
    }
    before = home.graph.listening()
    for name, content in refused.items():
        state, message = upload(home, content, name)
        assert state == "failed" and name in message, (name, message)
        assert "bob" not in message and "Gem" not in message
    assert home.graph.listening().equals(before)

    mixed = others | {"listens.csv": "user,artist_id,artist,plays\nbob,7,Low,5\n"}
    assert upload(home, pack(mixed), "mixed.zip")[0] == "loaded"
    after = home.graph.listening()
    assert list_plays(home) == [("ann", "Low", 5), ("bob", "Hidden Gem", 3)]
    assert not (after.friendships.height or after.taggings.height or after.aliases.height)


def test_one_mbid_for_two_names_joins_nothing_of_another_user(home, tmp_path):
    songs = [("Low", "Words"), ("Low", "Lullaby"), ("Can", "Mushroom")]
    rows = [("bob", *song) for song in songs]
    home.graph.load(write_table(tmp_path / "bob.csv", "user,artist,song", rows))
    before, mbid = home.graph.listening(), "00000001-1111-4111-8111-111111111111"
    claims = [(*song, mbid, mbid) for song in songs]
    file = write_table(tmp_path / "ann.csv", "artist,song,artist_mbid,recording_mbid", claims)
    assert upload(home, file.read_bytes())[0] == "loaded"
    after = home.graph.listening()
    for level in ("artist", "song"):
        assert sorted(after.plays(level).filter(user="bob").rows()) == sorted(
            before.plays(level).rows()
        )


def test_one_members_private_sessions_erase_no_listen_of_another(home):
    """Two may share a Spotify account, or one may follow the other's public history."""
    starts = [1_577_872_800 + 600 * n for n in range(24)]
    heard = [{"artist": "Low", "song": f"Song {at}", "time": at} for at in starts]
    for user in ("ann", "bob"):
        add_event(home.inbox, user, "listens", {"listens": heard})
    fold(home.store)
    history = [
        {
            "ts": datetime.fromtimestamp(at + 200, UTC).isoformat(),
            "ms_played": 200_000,
            "master_metadata_track_name": f"Song {at}",
            "master_metadata_album_artist_name": "Low",
            "incognito_mode": at in starts[10:12],
        }
        for at in starts
    ]
    assert upload(home, json.dumps(history), "Streaming_History_Audio_2020.json")[0] == "loaded"
    assert list_plays(home) == [("ann", "Low", 22), ("bob", "Low", 24)]


def test_a_message_names_the_options_of_the_route(home):
    assert upload(home, "artist,plays\nLow,5\n")[0] == "loaded"
    state, message = upload(home, "artist,plays\nLow,2\n")
    assert state == "failed" and "counts add" in message
    for _ in range(2):  # as after a crash between the load and its record
        assert upload(home, "artist,plays\nLow,2\n", counts="add")[0] == "loaded"
    assert list_plays(home) == [("ann", "Low", 7)]

    dates = "artist,song,time\nLow,Words,03/04/2020 10:00\n"
    assert "date_order" in upload(home, dates)[1]
    assert "timezone" in upload(home, dates, timezone="Mars/Olympus")[1]
    assert "encoding" in upload(home, dates, encoding="morse")[1]
    assert upload(home, dates, date_order="dmy", timezone="Europe/Oslo")[0] == "loaded"


def test_a_member_who_leaves_while_their_file_is_read_does_not_come_back(home, monkeypatch):
    def read_and_leave(*arguments, read=uploading.read, **options):
        batch = read(*arguments, **options)
        members.depart(home.inbox, "ann")
        fold(home.store)
        assert not list_files(home)
        home.graph.invite("ann")  # somebody else of that name
        return batch

    monkeypatch.setattr(uploading, "read", read_and_leave)
    key = send(home.ann, LISTENS).json()["id"]
    send(home.ann, LISTENS)
    uploading.load_upload(home.store, key)
    assert list_plays(home) == []


def test_an_upload_past_a_limit_is_refused_and_leaves_nothing(home, monkeypatch):
    monkeypatch.setitem(guard.LARGER_BODIES, guard.UPLOADS, 100)
    for content, status in ((b"x" * 101, 413), (iter([b"x" * 60] * 2), 413), (b"", 422)):
        assert send(home.ann, content).status_code == status
    assert send(home.ann, LISTENS, user="bob").status_code == 422
    assert not list_files(home) and not home.inbox.rows("SELECT * FROM uploads")

    monkeypatch.setattr(uploads, "MOST_OF_A_MEMBER", 2)
    monkeypatch.setattr(uploads, "MOST_OF_ALL", 3)
    senders = [home.ann] * 3 + [home.bob] * 2
    assert [send(each, LISTENS).status_code for each in senders] == [200, 200, 429, 200, 429]


@pytest.mark.parametrize(("slowest", "is_taken"), [(0, True), (10**9, False)])
def test_an_upload_outlasts_the_clock_only_at_a_fair_rate(home, monkeypatch, slowest, is_taken):
    monkeypatch.setattr(connections, "SECONDS_FOR_A_CLIENT", 1)
    monkeypatch.setattr(connections, "SLOWEST_UPLOAD", slowest)
    head = (
        "POST /api/me/uploads?name=slow.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n"
        f"Cookie: {guard.COOKIE}={home.ann.cookies[guard.COOKIE]}\r\n\r\nx"
    )
    with socket.create_connection(("127.0.0.1", home.ann.base_url.port), timeout=60) as line:
        line.sendall(head.encode())
        if is_taken:
            time.sleep(1.2)
            line.sendall(b"x")
        assert line.recv(12) == b"HTTP/1.1 200" * is_taken
