"""Last.fm and ListenBrainz on loopback, as their documents and sources describe them."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlsplit

KEY = "a-key-for-these-tests"


@dataclass
class Services:
    """`listens` has each account's rows of time, artist and title, or None if it is private."""

    listens: dict = field(default_factory=dict)
    follows: set = field(default_factory=set)
    requests: list = field(default_factory=list)
    faults: dict = field(default_factory=dict)  # a request's number: status, body and headers
    served: int = 0

    def befriend(self, one, other):
        self.follows |= {(one, other), (other, one)}

    def answer(self, path, asked):
        self.requests.append(asked)
        if fault := self.faults.get(len(self.requests)):
            return fault
        if path == "/2.0/":
            return *self.lastfm(asked), {}
        name, route = map(unquote, path.removeprefix("/1/user/").split("/"))
        return *self.listenbrainz(name, route, asked), {"X-RateLimit-Remaining": "9"}

    def find(self, name):
        return next((known for known in self.listens if known.lower() == name.lower()), None)

    def listenbrainz(self, name, route, asked):
        if not (name := self.find(name)):
            return 404, {"code": 404, "error": "Cannot find user"}
        if route != "listens":
            pairs = (pair if route == "following" else pair[::-1] for pair in self.follows)
            return 200, {"user": name, route: [other for one, other in pairs if one == name]}
        low, high = int(asked.get("min_ts", 0)), int(asked.get("max_ts", 2**40))
        rows = sorted(row for row in self.listens[name] or () if low < row[0] < high)
        count = min(int(asked.get("count", 25)), 1000)
        rows = (rows[:count] if "min_ts" in asked else rows[-count:])[::-1]
        self.served += len(rows)
        listens = [
            {"listened_at": at, "track_metadata": {"artist_name": artist, "track_name": title}}
            for at, artist, title in rows
        ]
        return 200, {"payload": {"count": len(rows), "listens": listens}}

    def lastfm(self, asked):
        if asked.get("api_key") != KEY:
            return 403, {"error": 10, "message": "Invalid API key"}
        if not (name := self.find(asked["user"])):
            return 404, {"error": 6, "message": "User not found"}
        if asked["method"] == "user.getFriends":
            mutual = self.follows & {pair[::-1] for pair in self.follows}
            friends = [{"name": other} for one, other in sorted(mutual) if one == name]
            if not friends:
                return 400, {"error": 6, "message": "no such page"}
            friends, facts = turn_to_page(friends, asked)
            return 200, {"friends": {"user": friends, "@attr": facts}}
        if self.listens[name] is None:
            return 403, {"error": 17, "message": "Login: User required to be logged in"}
        low, high = int(asked.get("from", 0)), int(asked.get("to", 2**40))
        rows = sorted((row for row in self.listens[name] if low <= row[0] < high), reverse=True)
        rows, facts = turn_to_page(rows, asked)
        self.served += len(rows)
        tracks = [
            {"artist": {"#text": artist}, "name": title, "date": {"uts": str(at)}}
            for at, artist, title in rows
        ]
        playing = {"artist": {"#text": "Playing"}, "name": "Now", "@attr": {"nowplaying": "true"}}
        tracks = tracks[0] if len(tracks) == 1 else [playing, *tracks]
        return 200, {"recenttracks": {"track": tracks, "@attr": facts}}


def turn_to_page(rows, asked):
    size, number = min(int(asked.get("limit", 50)), 200), int(asked.get("page", 1))
    facts = {"page": str(number), "total": str(len(rows)), "totalPages": str(-(-len(rows) // size))}
    return rows[(number - 1) * size : number * size], facts


@contextmanager
def standing_in(monkeypatch):
    """Both services, with the environment pointed at them."""
    services = Services()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            status, body, headers = services.answer(url.path, dict(parse_qsl(url.query)))
            if not status:  # the connection breaks
                return
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("LASTFM", "LISTENBRAINZ"):
            monkeypatch.setenv(f"GRAPHREC_{name}_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LASTFM_API_KEY", KEY)
        try:
            yield services
        finally:
            server.shutdown()
