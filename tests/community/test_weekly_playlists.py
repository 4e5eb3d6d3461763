"""A member's playlist of the week, from the preview to their account on a music server."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from graphrec.community.tasks import choosing
from graphrec.community.tasks.choosing import store_playlists
from graphrec.community.tasks.sending import send_playlist
from graphrec.data.weeks import find_week
from graphrec.errors import ServiceError
from graphrec.store.inbox import logins, members, playlists
from graphrec.writes.folding import fold
from tests.samples import write_table
from tests.subsonic_servers import PASSWORDS, SONGS
from tests.web.members import post
from tests.web.serving import get


@pytest.fixture
def music(home, navidrome, monkeypatch, tmp_path):
    """Ann and a crowd have listened to the library of a server. Bob has not."""
    rows = [
        (user, artist, title)
        for at, user in enumerate(["ann", *"uvwxyz"])
        for artist, title, *_ in (SONGS * 2)[5 * at : 5 * at + 14]
    ]
    fold(home.store)
    home.graph.load(write_table(tmp_path / "listens.csv", "user,artist,song", rows))
    navidrome.set_login(monkeypatch)
    home.graph.library_subsonic(navidrome.url)
    for level in ("artist", "song"):
        home.graph.build("user", level=level)
    return navidrome


def list_titles(member):
    return [track["name"] for track in get(member, "/api/me/playlist")]


def test_with_no_music_there_is_no_playlist_and_no_server(home):
    answer = home.ann.get("/api/me/playlist")
    assert answer.json() == [] and "no playlist yet" in answer.headers["Graphrec-Notes"]
    assert home.ann.get("/api/me/playlist/download").status_code == 404
    assert not get(home.ann, "/api/me/subsonic")["available"]
    login = {"username": "ann", "password": "any"}
    assert home.ann.post("/api/me/subsonic", json=login).status_code == 422


def test_a_stored_playlist_outlasts_sliders_and_listens_and_a_newcomers_waits(
    home, music, tmp_path
):
    week = find_week(None)
    post(home.ann, "/api/me/settings", discover=0.5)
    preview = list_titles(home.ann)
    store_playlists(home.store, ["ann", "bob", "gone"], week)
    assert playlists.list_unserved(home.inbox, str(week)) == ["bob"]
    assert set(home.graph.listening().playlists["user"]) == {"ann"}

    post(home.ann, "/api/me/settings", beta=0.9, discover=0)
    rows = [(user, *song[:2]) for user in ("ann", "bob") for song in SONGS[20:30]]
    home.graph.load(write_table(tmp_path / "more.csv", "user,artist,song", rows))
    home.graph.build("user", level="song")
    store_playlists(home.store, ["ann", "bob"], week)
    assert list_titles(home.ann) == preview
    assert playlists.list_unserved(home.inbox, str(week)) == []
    assert playlists.list_unserved(home.inbox, str(week + timedelta(7))) == ["ann", "bob"]

    file = home.ann.get("/api/me/playlist/download", params={"format": "jspf"})
    assert [track["title"] for track in json.loads(file.text)["playlist"]["track"]] == preview
    assert "attachment" in file.headers["Content-Disposition"]
    assert music.url not in file.text + home.ann.get("/api/me/playlist").text


def test_a_playlist_chosen_before_a_departure_is_not_stored_for_the_names_next_holder(
    home, music, monkeypatch
):
    def choose_and_leave(*arguments, choose=choosing.list_tracks):
        tracks = choose(*arguments)
        members.depart(home.inbox, "ann")
        home.graph.invite("ann")  # somebody else of that name
        return tracks

    monkeypatch.setattr(choosing, "list_tracks", choose_and_leave)
    store_playlists(home.store, ["ann"], find_week(None))
    assert home.graph.listening().playlists.is_empty()
    assert not home.inbox.rows("SELECT * FROM playlists")


def test_a_login_is_checked_and_gets_each_weeks_playlist_once(home, music):
    week, login = find_week(None), {"username": "ann", "password": PASSWORDS["ann"]}
    wrong = home.ann.post("/api/me/subsonic", json=login | {"password": "a-wrong-one"})
    assert wrong.status_code == 422 and "wrong" in wrong.text and "a-wrong" not in wrong.text
    assert home.ann.post("/api/me/subsonic", json=login | {"url": music.url}).status_code == 422
    music.faults["ping"] = 500, b""
    down = home.ann.post("/api/me/subsonic", json=login)
    assert down.status_code == 503 and music.url not in down.text
    assert get(home.ann, "/api/me/subsonic")["state"] is None

    music.faults = {"createPlaylist": (500, b"")}
    post(home.ann, "/api/me/subsonic", **login)
    store_playlists(home.store, ["ann"], week)
    (key,) = logins.list_unsent(home.inbox, str(week))
    with pytest.raises(ServiceError):
        send_playlist(home.store, key)
    failed = get(home.ann, "/api/me/subsonic")
    assert failed["state"] == "failed" and music.url not in failed["message"]
    assert logins.list_unsent(home.inbox, str(week)) == [key]

    music.faults.clear()
    send_playlist(home.store, key)
    assert [each["titles"] for each in music.read_playlists("ann")] == [list_titles(home.ann)]
    assert get(home.ann, "/api/me/subsonic")["state"] == "sent"
    assert logins.list_unsent(home.inbox, str(week)) == []
    store_playlists(home.store, ["ann"], week + timedelta(7))
    assert logins.list_unsent(home.inbox, str(week + timedelta(7))) == [key]

    def list_holders():
        files = filter(Path.is_file, home.inbox.path.parent.iterdir())
        unlocked = (file for file in files if not file.name.endswith("-shm"))
        return [file.name for file in unlocked if PASSWORDS["ann"].encode() in file.read_bytes()]

    assert all(".inbox" in name for name in list_holders())
    post(home.ann, "/api/me/subsonic", username=None, password=None)
    fold(home.store)
    assert not list_holders()
