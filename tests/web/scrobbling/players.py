"""Members' players, and what they send."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import httpx

from graphrec.store import open_store
from graphrec.store.inbox import secrets
from graphrec.writes.folding import fold
from tests.web.members import invite, join
from tests.web.serving import get

NOON = 1_700_000_017


@dataclass
class Home:
    """A served graph, and a client with no token."""

    db: Path
    client: httpx.Client

    def connect(self, user):
        """A client with a member's scrobbling token."""
        invite(self.db, user)
        token = secrets.issue(open_store(self.db).inbox, "token", user)
        player = httpx.Client(
            base_url=self.client.base_url, trust_env=False, timeout=60, verify=False
        )
        player.headers["Authorization"] = f"Token {token}"
        player.user, player.token = user, token
        return player

    def sign_in(self, user):
        return join(self.client, invite(self.db, user))

    def fold(self):
        with closing(open_store(self.db)) as store:
            return fold(store)


def mbid(number):
    return f"{number:08}-1111-4111-8111-{1:012}"


def listen(artist, song, time=NOON, album=None, **more):
    track = {"artist_name": artist, "track_name": song, "release_name": album}
    timed = {} if time is None else {"listened_at": time}
    return timed | {"track_metadata": track | {"additional_info": more}}


def submit(player, *listens, kind="import", **parameters):
    body = {"listen_type": kind, "payload": listens}
    return player.post("/1/submit-listens", json=body, params=parameters)


def scrobble(player, *listens):
    assert submit(player, *listens).json() == {"status": "ok"}


def read_listens(player, **parameters):
    return get(player, f"/1/user/{player.user}/listens", **parameters)["payload"]["listens"]


def list_heard(player, **parameters):
    """The seconds after `NOON`, the artist and the title of each listen."""
    return [
        (row["listened_at"] - NOON, track["artist_name"], track["track_name"])
        for row in read_listens(player, **parameters)
        for track in [row["track_metadata"]]
    ]


def assert_refused(response, status, words=""):
    assert (response.status_code, set(response.json())) == (status, {"code", "error"})
    assert response.json()["code"] == status
    assert words in response.json()["error"]
    assert response.headers["access-control-allow-origin"] == "*"
