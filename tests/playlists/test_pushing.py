from uuid import uuid4

import pytest

from graphrec.errors import DataError, InputError, ServiceError, SettingError
from graphrec.playlists.pushing import Accounts, push
from graphrec.playlists.subsonic import Login


@pytest.fixture(params=["supysonic", "navidrome"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def client(server):
    with server.log_in("ann") as client:
        client.songs = [song.id for song in client.list_songs()]
        yield client
    server.clear_playlists()


def test_replaces_ours_and_no_namesake_copy_or_renamed_one(server, client):
    songs = client.songs
    client.call("createPlaylist", name="Mix", songId=songs[:1])
    with server.log_in("bob") as bob:
        push(bob, "Mix", ["ann"], songs[:2], public=True)
    (own,) = server.read_playlists("ann")

    push(client, "Mix", ["ann"], songs[2:5], public=False)
    (ours,) = (each for each in server.read_playlists("ann") if each != own)
    assert not ours["public"]
    client.call("updatePlaylist", playlistId=own["id"], comment=ours["comment"])
    push(client, "Mix", ["ann"], songs[:4:-1], public=False)
    found = {each["id"]: each["songs"] for each in server.read_playlists("ann")}
    assert found == {own["id"]: songs[:1], ours["id"]: songs[:4:-1]}

    client.call("updatePlaylist", playlistId=ours["id"], name="A keeper")
    push(client, "Mix", ["ann"], songs[7:9], public=False)
    lengths = sorted(len(each["songs"]) for each in server.read_playlists("ann"))
    assert lengths == [1, 2, 31]
    assert [(each["songs"], each["public"]) for each in server.read_playlists("bob")] == [
        (songs[:2], True)
    ]


def test_a_deleted_playlist_is_made_again_and_lost_songs_are_left_out(server, client):
    push(client, "Mix", ["ann"], client.songs[:2], public=False)
    client.call("deletePlaylist", id=server.read_playlists("ann")[0]["id"])
    push(client, "Mix", ["ann"], [str(uuid4()), client.songs[3]], public=False)
    with pytest.raises(DataError, match="none of the songs"):
        push(client, "Mix", ["ann"], [str(uuid4())], public=False)
    assert [each["songs"] for each in server.read_playlists("ann")] == [[client.songs[3]]]


def test_a_push_that_broke_off_leaves_no_second_playlist(navidrome):
    with navidrome.log_in("ann") as client:
        navidrome.faults["updatePlaylist"] = 500, b""
        with pytest.raises(ServiceError):
            push(client, "Mix", ["ann"], ["s1"], public=False)
        navidrome.faults.clear()
        push(client, "Mix", ["ann"], ["s2"], public=False)
    assert [(p["name"], p["songs"]) for p in navidrome.read_playlists("ann")] == [("Mix", ["s2"])]


def test_own_logins_come_before_the_shared_one(tmp_path, monkeypatch):
    text = '\ufeff[ann]\r\npassword = "a"\r\n["b. ob"]\r\nusername = "bob"\r\npassword = "b"\r\n'
    (tmp_path / "logins").write_text(text, "utf-8")
    monkeypatch.setenv("SUBSONIC_LOGINS", str(tmp_path / "logins"))
    with pytest.raises(SettingError, match="no login for 'cy'"):
        Accounts.from_environment().choose(["cy"])
    monkeypatch.setenv("SUBSONIC_USERNAME", "house")
    monkeypatch.setenv("SUBSONIC_PASSWORD", "h")
    chosen = Accounts.from_environment().choose(["ann", "b. ob", "cy", "di"])
    assert [*chosen] == [Login("ann", "a"), Login("bob", "b"), Login("house", "h")]


@pytest.mark.parametrize("text", ["[ann]\npassword = hunter2", "hunter2 = 1", "[a]\nhunter2 = 'x'"])
def test_a_faulty_file_of_logins_is_never_quoted(tmp_path, monkeypatch, text):
    (tmp_path / "logins").write_text(text)
    monkeypatch.setenv("SUBSONIC_LOGINS", str(tmp_path / "logins"))
    with pytest.raises(InputError, match="SUBSONIC_LOGINS") as caught:
        Accounts.from_environment()
    assert "hunter2" not in str(caught.value)
