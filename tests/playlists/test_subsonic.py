import logging

import pytest

from graphrec.errors import ServiceError, SettingError
from graphrec.playlists import subsonic
from graphrec.playlists.subsonic import Login, Subsonic, normalise_url
from tests.subsonic_servers import PASSWORDS, SONGS


@pytest.mark.parametrize("kind", ["supysonic", "navidrome"])
@pytest.mark.parametrize("account", ["ann", "house"])
def test_lists_every_song_over_several_pages(kind, account, request, monkeypatch):
    server = request.getfixturevalue(kind)
    server.set_login(monkeypatch, account)
    monkeypatch.setattr(subsonic, "_PAGE", 20)
    with Subsonic(server.url) as client:
        songs = list(client.list_songs())
    assert sorted((s.artist, s.title, s.album, *s.genres) for s in songs) == SONGS
    assert all(song.seconds and bool(song.mbid) == (kind == "navidrome") for song in songs)


def test_lists_by_album_where_an_empty_search_finds_nothing(supysonic):
    class Older(Subsonic):
        def call(self, method, **fields):
            return super().call(method, **fields | {"query": '""'})

    with Older(supysonic.url, Login("ann", PASSWORDS["ann"])) as client:
        assert sorted(song.title for song in client.list_songs()) == [song[1] for song in SONGS]


def test_reads_odd_records(navidrome):
    navidrome.songs = [{"id": 7, "title": 1999, "duration": "?"}, {"id": "v", "isVideo": True}]
    with navidrome.log_in("ann") as client:
        assert list(client.list_songs()) == [("7", None, "1999", None, None, None, (), ())]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ((200, b"<html>"), "not as a Subsonic server"),
        ((502, b"[]"), "status 502"),
        ((200, {"searchResult3": {"song": ["x"]}}), "malformed"),
        ((200, {"searchResult3": {"song": [{"id": "1"}]}}), "the same songs twice"),
    ],
)
def test_a_broken_listing_raises(navidrome, fault, words):
    navidrome.faults["search3"] = fault
    with navidrome.log_in("ann") as client, pytest.raises(ServiceError, match=words):
        list(client.list_songs())


@pytest.mark.parametrize("kind", ["supysonic", "navidrome"])
def test_a_wrong_password_is_named_and_never_shown(kind, request, caplog):
    caplog.set_level(logging.DEBUG)
    login = Login("ann", "hunter2")
    with (
        Subsonic(request.getfixturevalue(kind).url, login) as client,
        pytest.raises(ServiceError, match="password is wrong") as caught,
    ):
        client.call("ping")
    shown = f"{caught.value} {caplog.text} {login}"
    assert not any(secret in shown for secret in ("hunter2", b"hunter2".hex(), "'t'", "&t="))


@pytest.mark.parametrize(
    "typed",
    ["HTTP://LocalHost:4533/", " http://localhost:4533/rest/", "http://localhost:4533/app/#/a?b"],
)
def test_one_server_has_one_address(typed):
    assert normalise_url(typed) == "http://localhost:4533"


@pytest.mark.parametrize(
    "typed",
    [
        "http://ann:hunter2@localhost",
        "http://ann:hunter2#x@localhost",
        "http://localhost/?u=ann&p=hunter2",
        "http://localhost:hunter2",
        "localhost:4533",
    ],
)
def test_an_address_with_a_login_is_refused_unrepeated(typed):
    with pytest.raises(SettingError) as caught:
        normalise_url(typed)
    assert "hunter2" not in str(caught.value)
