"""Members' players, and what they send."""

import httpx

from graphrec.store import open_store
from graphrec.store.inbox import secrets
from tests.web.members import invite

NOON = 1_700_000_000


def connect(client, db, user):
    """A further client of the same server, with a new member's scrobbling token."""
    invite(db, user)
    headers = {"Authorization": f"Token {secrets.issue(open_store(db).inbox, 'token', user)}"}
    return httpx.Client(
        base_url=client.base_url, headers=headers, trust_env=False, timeout=60, verify=False
    )


def listen(artist, song, time=NOON, album=None, **more):
    track = {"artist_name": artist, "track_name": song, "release_name": album}
    timed = {} if time is None else {"listened_at": time}
    return timed | {"track_metadata": track | {"additional_info": more}}


def submit(player, *listens, kind="import", **parameters):
    body = {"listen_type": kind, "payload": listens}
    return player.post("/1/submit-listens", json=body, params=parameters)
