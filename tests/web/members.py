"""Members of a served graph."""

import httpx

from graphrec.data.events import Settings
from graphrec.store import open_store
from graphrec.store.inbox import members, secrets


def invite(db, user):
    """An invitation's code, by the inbox alone. `Graph.invite` would also write to the graph."""
    inbox = open_store(db).inbox
    members.add_member(inbox, user, Settings())
    return secrets.issue(inbox, "code", user)


def join(client, code):
    """A further client of the same server, signed in."""
    member = httpx.Client(base_url=client.base_url, trust_env=False, timeout=60, verify=False)
    post(member, "/api/join", code=code)
    return member


def post(client, path, **body):
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    return response.json()
