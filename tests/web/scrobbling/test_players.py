"""Real programs, and stand-ins for those that cannot be installed."""

import re

import httpx
import liblistenbrainz
import pytest
from liblistenbrainz import Listen, errors

from graphrec.data.playlist_files import JSPF_EXTENSION
from graphrec.store import open_store
from graphrec.store.inbox.events import add_event
from tests.subsonic_servers import PASSWORDS, running_supysonic
from tests.web.scrobbling.players import NOON, assert_refused, list_heard, listen, mbid, scrobble
from tests.web.serving import get


def test_liblistenbrainz(home, player):
    client, user = liblistenbrainz.ListenBrainz(str(home.client.base_url)), player.user
    with pytest.raises(errors.InvalidAuthTokenException):
        client.set_auth_token(mbid(1))
    client.set_auth_token(player.token)
    client.submit_playing_now(Listen("Now", "Ada"))
    client.submit_single_listen(Listen("Tide", "Ada", NOON, "Shore", recording_mbid=mbid(7)))
    client.submit_multiple_listens([Listen(f"S{n}", "Bo", NOON - 300 * n) for n in range(1, 40)])
    assert client.get_playing_now(user).track_name == "Now"
    home.fold()
    first, second, *rest = client.get_listens(user)
    assert (first.release_name, first.recording_mbid, len(rest)) == ("Shore", mbid(7), 23)
    client.submit_user_feedback(1, mbid(7))
    (loved,) = client.get_user_feedback(user, 1, True)["feedback"]
    assert (loved["recording_mbid"], loved["recording_msid"]) == (mbid(7), first.recording_msid)
    client.delete_listen(second)
    assert client.get_user_listen_count(user) == 39
    assert client.get_listens(user, max_ts=NOON, count=1)[0].track_name == "S2"


def test_supysonic(home, player, tmp_path):
    with (
        running_supysonic(tmp_path, str(home.client.base_url)) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser,
        server.log_in("ann") as app,
    ):
        browser.post("/user/login", data={"user": "ann", "password": PASSWORDS["ann"]})
        browser.get("/user/me/listenbrainz/link", params={"token": player.token})
        (song,) = app.list_records("search3", "searchResult3", "song", query="Song 03-1")
        app.call("scrobble", id=song["id"], submission="false")
        app.call("scrobble", id=song["id"], time=NOON * 1000 + 500)
    (playing,) = get(player, f"/1/user/{player.user}/playing-now")["payload"]["listens"]
    assert playing["track_metadata"]["release_name"] == "Album 03"
    home.fold()
    assert list_heard(player) == [(0, "Band 03", "Song 03-1")]


def test_a_stand_in_for_navidrome(home, player):
    """It goes by the body's `code` alone, and gives every credited artist."""

    def send(record):
        body = {"listen_type": "single", "payload": [record]}
        code = player.post("/1/submit-listens", json=body).json().get("code", 200)
        return {200: "sent", 500: "retried", 503: "retried"}.get(code, "discarded")

    credit = {"artist_names": ["Ada", "Bo"], "artist_mbids": [mbid(5), mbid(6)]}
    record = listen("Ada • Bo", "Tide", submission_client="Navidrome", duration_ms=9000, **credit)
    assert [send(record), send(record)] == ["sent", "sent"]
    assert list_heard(player) == [(0, "Ada", "Tide")]
    player.headers["Authorization"] = f"Token {mbid(1)}"
    assert send(record) == "discarded"


def test_a_stand_in_for_jellyfin(home, player):
    """It lists playlists with no token, pages by `count`, and fetches the weekly jams with one."""

    def list_playlists(name):
        found, offset = [], 0
        while True:
            path = f"/1/user/{name}/playlists/createdfor"
            page = get(home.client, path, count=25, offset=offset)
            found += [each["playlist"] for each in page["playlists"]]
            if (offset := offset + page["count"]) >= page["playlist_count"]:
                return found

    scrobble(player, listen("Crowd", "Hit 1"))
    home.fold()
    (own,), (made_up,) = list_playlists(player.user), list_playlists("nobody")
    about = own["extension"][JSPF_EXTENSION]["additional_metadata"]
    assert "weekly-jams" in about["algorithm_metadata"]["source_patch"]
    blanked = (re.sub(rf"[-\w]{{36}}|{player.user}|nobody", "", str(p)) for p in (own, made_up))
    assert len(set(blanked)) == 1
    assert own["track"] == []

    path = f"/1/playlist/{own['identifier'].rpartition('/')[2]}"
    tracks = [t for t in get(player, path)["playlist"]["track"] if t["creator"] != "Ada"]
    assert {(track["creator"], track["title"], *track["identifier"]) for track in tracks} == {
        ("Crowd", f"Hit {n}", f"https://musicbrainz.org/recording/{mbid(n)}") for n in (2, 3)
    }
    assert_refused(home.client.get(path), 401)
    assert_refused(home.connect("nobody").get(path), 404)


def test_following_lists_friends(home, player):
    add_event(open_store(home.db).inbox, player.user, "friend", {}, "loner")
    assert get(player, f"/1/user/{player.user}/following") == {
        "user": player.user,
        "following": ["loner"],
    }
