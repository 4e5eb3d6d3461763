"""Subsonic servers on loopback: a real Supysonic, and a stand-in for Navidrome."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from graphrec.playlists.subsonic import Login, Subsonic
from tests.audio_files import write_audio
from tests.loopback_proxy import in_background

PASSWORDS = {"ann": "ann's pass&word é", "bob": "b0b-s3cret", "house": "enc:shared-secret"}
GENRES = ("Jazz", "Folk", "Metal")
# Artist, title, album and genre: three songs each by twelve artists.
SONGS = [
    (f"Band {band:02}", f"Song {band:02}-{song}", f"Album {band:02}", GENRES[band % 3])
    for band in range(12)
    for song in range(3)
]


@dataclass
class Server:
    url: str
    music: Path | None = None

    def log_in(self, name):
        return Subsonic(self.url, Login(name, PASSWORDS[name]))

    def read_playlists(self, name):
        """An account's own playlists, each with the ids and titles of its songs."""
        with self.log_in(name) as client:
            listed = client.list_records("getPlaylists", "playlists", "playlist")
            for each in (own := [each for each in listed if each["owner"] == name]):
                songs = client.list_records("getPlaylist", "playlist", "entry", id=each["id"])
                each |= {"songs": [s["id"] for s in songs], "titles": [s["title"] for s in songs]}
        return own

    def clear_playlists(self):
        for name in PASSWORDS:
            with self.log_in(name) as client:
                for each in client.list_records("getPlaylists", "playlists", "playlist"):
                    if each["owner"] == name:
                        client.call("deletePlaylist", id=each["id"])

    def set_login(self, monkeypatch, name="house"):
        monkeypatch.setenv("SUBSONIC_USERNAME", name)
        monkeypatch.setenv("SUBSONIC_PASSWORD", PASSWORDS[name])


@contextmanager
def running_supysonic(home, scrobbles_to="nowhere"):
    """A Supysonic with `SONGS` in `music`, and an account for each of `PASSWORDS`."""
    if not (find_spec("supysonic") and find_spec("waitress")):
        pytest.skip("needs the packages supysonic and waitress")
    command = [sys.executable, "-m", __name__, home, scrobbles_to]
    with (
        (home / "output.log").open("w") as log,
        subprocess.Popen(
            command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            if not (port := process.stdout.readline().strip()):
                raise RuntimeError(f"Supysonic did not start:\n{Path(log.name).read_text()}")
            yield Server(f"http://127.0.0.1:{port}", home / "music")
        finally:
            process.kill()


def _serve_supysonic(home, scrobbles_to):
    from supysonic.config import IniConfig
    from supysonic.db import close_connection, open_connection
    from supysonic.managers.folder import FolderManager
    from supysonic.managers.user import UserManager
    from supysonic.scanner import Scanner
    from supysonic.web import create_application
    from waitress import create_server

    for artist, title, album, genre in SONGS:
        path = home / "music" / artist / f"{title}.mp3"
        write_audio(path, artist, title, album=album, genre=genre)
    settings = home / "supysonic.conf"
    settings.write_text(
        f"[base]\ndatabase_uri = sqlite:///{home}/supysonic.db\n"
        f"[webapp]\ncache_dir = {home}/cache\nonline_lyrics = no\n"
        f"mount_webui = {'no' if scrobbles_to == 'nowhere' else 'yes'}\n"  # it links tokens
        f"[daemon]\nsocket = {home}/daemon\n"
        f"[listenbrainz]\napi_url = {scrobbles_to}\n"
    )
    application = create_application(IniConfig([settings]))
    open_connection()
    for name, password in PASSWORDS.items():
        UserManager.add(name, password)
    FolderManager.add("music", str(home / "music"))
    scanner = Scanner()
    scanner.queue_folder("music")
    scanner.run()
    close_connection()
    server = create_server(application, host="127.0.0.1", port=0)
    print(server.effective_port, flush=True)
    server.run()


@dataclass
class Navidrome(Server):
    """Unlike Supysonic, it takes tokens, gives MBIDs, and skips the songs that it lacks."""

    songs: list = field(default_factory=list)  # records as the API gives them
    playlists: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)  # each one's path and fields
    faults: dict = field(default_factory=dict)  # a method's name: status and body

    def answer(self, method, fields):
        asked = {key: values[0] for key, values in fields.items()}
        salted = PASSWORDS.get(asked["u"], "") + asked.get("s", "")
        if asked.get("t") != md5(salted.encode()).hexdigest():
            return {"status": "failed", "error": {"code": 40, "message": str(asked)}}
        if method == "search3":
            start = int(asked["songOffset"])
            page = self.songs[start : start + int(asked["songCount"])]
            return {"searchResult3": {"song": page} if page else {}}
        if method == "getPlaylists":
            seen = [p for p in self.playlists.values() if p["public"] or p["owner"] == asked["u"]]
            return {"playlists": {"playlist": seen} if seen else {}}
        if method == "getSong" and all(song["id"] != asked["id"] for song in self.songs):
            return {"status": "failed", "error": {"code": 70}}
        if not method.endswith("Playlist"):
            return {}
        if not (key := asked.get("playlistId") or asked.get("id")):
            key = f"playlist-{len(self.requests)}"
            own = {"id": key, "name": asked["name"], "owner": asked["u"], "public": False}
            self.playlists[key] = own
        if not (playlist := self.playlists.get(key)) or playlist["owner"] != asked["u"]:
            return {"status": "failed", "error": {"code": 50 if playlist else 70}}
        if method == "createPlaylist":
            known = {song["id"]: song for song in self.songs}
            playlist["entry"] = [known[song] for song in fields.get("songId", []) if song in known]
        if method == "updatePlaylist":
            playlist |= {key: asked[key] for key in ("name", "comment") if key in asked}
            playlist["public"] = asked.get("public", str(playlist["public"])).lower() == "true"
        if method == "deletePlaylist":
            del self.playlists[key]
        return {"playlist": playlist}


@contextmanager
def standing_in_for_navidrome():
    """A `Navidrome` with `SONGS`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"])).decode()
            fields = parse_qs(form, keep_blank_values=True)
            method = self.path.removeprefix("/rest/").removesuffix(".view")
            server.requests.append((self.path, fields))
            status, body = server.faults.get(method) or (200, server.answer(method, fields))
            if isinstance(body, dict):
                body = json.dumps({"subsonic-response": {"status": "ok", **body}}).encode()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    songs = [
        {"id": f"s{number}", "artist": artist, "title": title, "album": album, "duration": 200}
        | {"genres": [{"name": genre}], "musicBrainzId": f"{number:08}-1111-4111-8111-{1:012}"}
        for number, (artist, title, album, genre) in enumerate(SONGS)
    ]
    with in_background(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as port:
        server = Navidrome(f"http://127.0.0.1:{port}", songs=songs)
        yield server


if __name__ == "__main__":
    _serve_supysonic(Path(sys.argv[1]), sys.argv[2])
