"""Every route, asked by every kind of caller. Each listener has music that only they have heard."""

import io
import re
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import graphrec
from graphrec.community.public import PublicGraph
from graphrec.data.events import Settings
from graphrec.data.weeks import find_week
from graphrec.store.inbox import members, secrets
from graphrec.web import guard
from graphrec.web.access import Access
from graphrec.web.app import create_app
from graphrec.web.members import account
from graphrec.web.scrobbling.playlists import _make_id
from tests.samples import write_table
from tests.web.members import invite, join, post
from tests.web.serving import TOKEN, get, served

PEOPLE = {"member": "annika", "friend": "boris", "stranger": "cyrus", "departed": "delia"}
SECRETS = {"annika": "Zither", "boris": "Yodel", "cyrus": "Xylem", "delia": "Wombat"}
CALLERS = ["nobody", *PEOPLE, "token", "departed token", "operator"]
# Whose names and music each caller may get.
MAY_SEE = {
    "member": {"annika", "boris"},
    "friend": {"annika", "boris"},
    "stranger": {"cyrus"},
    "token": {"annika", "boris"},
    "operator": {"annika", "boris", "cyrus"},
}
ALL, MEMBERS, PLAYER, OPERATOR = CALLERS, ["member", "friend", "stranger"], ["token"], ["operator"]
LISTEN = {"listened_at": 1_700_900_000, "track_metadata": {"artist_name": "A", "track_name": "B"}}
UUID = "11111111-1111-4111-8111-111111111111"
LISTS = [
    f"?n=200&level={level}&{rest}"
    for level in ("artist", "song")
    for rest in ("beta=0.9", "model=popular", "model=item&discover=1", "like=Air", "since=2020")
]

# Each route: who may ask, what follows the path or else the body, and the status if it is not 200.
ROUTES = {
    "GET /api/users/{id}/recommendations": (OPERATOR, LISTS),
    "GET /api/users/{id}/playlist": (OPERATOR, [""]),
    "GET /api/users/{id}/hidden": (OPERATOR, [""]),
    "GET /api/users/{id}/loved": (OPERATOR, [""]),
    "GET /api/recommendations": (OPERATOR, ["?like=Air&n=200", "?user=boris&user=cyrus&n=200"]),
    "GET /api/playlist": (OPERATOR, ["?user=cyrus"]),
    "GET /api/artists/{id}/similar": (OPERATOR, ["?n=200"]),
    "GET /api/similar": (OPERATOR, ["?id=Air&n=200"]),
    "GET /api/search": (OPERATOR, ["?n=200", "?n=200&kind=song", "?n=200&kind=user"]),
    "GET /api/listener": (OPERATOR, ["?user=annika"]),
    "GET /api/regions": (OPERATOR, [""]),
    "GET /api/typical": (OPERATOR, ["?region=DE"]),
    "GET /api/graph": (OPERATOR, [""]),
    "GET /api/health": (OPERATOR, [""]),
    "GET /land.json": (ALL, [""]),
    "GET /openapi.json": (ALL, [""]),
    "GET /": (ALL, [""]),
    "GET /me": (ALL, [""]),
    "GET /docs": (ALL, [""]),
    "POST /api/join": (ALL, [{"code": "a guess"}], 403),
    "GET /api/me": (MEMBERS, [""]),
    "GET /api/me/overview": (MEMBERS, [""]),
    "GET /api/me/recommendations": (MEMBERS, LISTS),
    "GET /api/me/search": (MEMBERS, ["?n=200", "?n=200&kind=song", "?q=xylen"]),
    "GET /api/me/marks": (MEMBERS, [""]),
    "GET /api/me/friends": (MEMBERS, [""]),
    "GET /api/me/friends/lately": (MEMBERS, ["?n=200"]),
    "GET /api/me/listens": (MEMBERS, [""]),
    "GET /api/me/download": (MEMBERS, [""]),
    "GET /api/me/sources": (MEMBERS, [""]),
    "GET /api/me/playlist": (MEMBERS, [""]),
    "GET /api/me/playlist/download": (MEMBERS, [""]),
    "GET /api/me/subsonic": (MEMBERS, [""]),
    "GET /1/validate-token": (ALL, ["?token=a-guess"]),
    "GET /1/user/{name}/listens": (PLAYER, [""]),
    "GET /1/user/{name}/listen-count": (PLAYER, [""]),
    "GET /1/user/{name}/playing-now": (PLAYER, [""]),
    "GET /1/user/{name}/following": (PLAYER, [""]),
    "GET /1/user/{name}/playlists/createdfor": (ALL, [""]),
    "GET /1/feedback/user/{name}/get-feedback": (PLAYER, ["?metadata=true"]),
    "GET /1/playlist/{playlist}": (PLAYER, [""]),
    "POST /1/submit-listens": (PLAYER, [{"listen_type": "single", "payload": [LISTEN]}]),
    "POST /1/delete-listen": (PLAYER, [{"listened_at": 1, "recording_msid": UUID}]),
    "POST /1/feedback/recording-feedback": (PLAYER, [{"score": 1, "recording_mbid": UUID}], 404),
    "POST /api/me/settings": (MEMBERS, [{"beta": 0.1}]),
    "POST /api/me/favourites": (MEMBERS, [{"artists": ["Air"]}]),
    "POST /api/me/marks": (MEMBERS, [{"level": "artist", "id": "air", "mark": "love"}]),
    "POST /api/me/known": (MEMBERS, [{"level": "artist", "id": "air", "known": True}]),
    "POST /api/me/friends": (MEMBERS, [{"name": "somebody"}]),
    "POST /api/me/friends/remove": (MEMBERS, [{"name": "somebody"}]),
    "POST /api/me/listens/delete": (MEMBERS, [{"time": 1, "key": UUID}]),
    "POST /api/me/uploads": (MEMBERS, [{"any": "bytes"}]),
    "POST /api/me/accounts": (MEMBERS, [{"service": "listenbrainz", "account": None}]),
    "POST /api/me/subsonic": (MEMBERS, [{"username": None, "password": None}]),
    "POST /api/me/invitation": (MEMBERS, [{}]),
    "POST /api/me/token": (MEMBERS, [{}]),
    "POST /api/me/sign-out": (MEMBERS, [{}]),
    "POST /api/me/leave": (MEMBERS, [{"confirm": "delete me"}]),
}


@contextmanager
def serving_a_group(db, folder):
    """Delia has left, but the graph still holds her: she was everybody's friend."""
    heard = {user: ["Air", f"{secret} Band"] for user, secret in SECRETS.items()}
    heard |= {f"crowd{n}": ["Air", "Beck", "Cake"] for n in range(2)}
    rows = [
        (user, artist.lower()[:3], artist, f"{artist} Song", 1_700_000_000 + 1000 * at, "DE")
        for user, artists in heard.items()
        for at, artist in enumerate(artists)
    ]
    pairs = [("annika", "boris"), *(("delia", user) for user in ("annika", "boris", "cyrus"))]
    with graphrec.open(db) as graph:
        graph.load(
            write_table(folder / "listens.csv", "user,artist_id,artist,song,time,country", rows),
            write_table(folder / "friends.csv", "user,friend", pairs),
        )
        for level in ("artist", "song"):
            graph.build("user", "item", level=level)
        inbox = graph.store.inbox
        for user in SECRETS:
            members.add_member(inbox, user, Settings())
        with served(db, Access(token=TOKEN)) as client:
            yield client, inbox


def sign_in(inbox):
    """The headers of each caller."""
    headers = {"nobody": {}, "operator": {"Authorization": f"Bearer {TOKEN}"}}
    for caller, user in PEOPLE.items():
        headers[caller] = {"Cookie": f"{guard.COOKIE}={secrets.issue(inbox, 'session', user)}"}
    for caller, user in (("token", "annika"), ("departed token", "delia")):
        headers[caller] = {"Authorization": f"Token {secrets.issue(inbox, 'token', user)}"}
    members.depart(inbox, "delia")
    return headers


def read_all(response):
    text = response.text
    if response.headers.get("content-type") == "application/zip":
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            text = "".join(archive.read(name).decode() for name in archive.namelist())
    return f"{text} {response.headers.get('graphrec-notes')}".lower()


def test_the_table_has_every_route(tmp_path):
    with PublicGraph(tmp_path) as graph:
        routes = create_app(graph, Access()).app.routes
    found = {f"{m} {route.path_format}" for route in routes for m in route.methods - {"HEAD"}}
    assert {route for route in found if " /static/" not in route} == ROUTES.keys()


def test_each_route_answers_only_its_callers_and_tells_only_what_is_theirs(db, tmp_path):
    with serving_a_group(db, tmp_path) as (client, inbox):
        headers, seen = sign_in(inbox), {caller: set() for caller in CALLERS}
        for route, (admitted, asked, *status) in ROUTES.items():
            method, path = route.split()
            about = "air" if "artists" in path else "annika"
            path = path.format(id=about, name=about, playlist=_make_id(about, find_week(None)))
            path += "?name=a.csv" * path.endswith("uploads")
            if path.endswith("leave"):  # they have just signed out
                for caller in MEMBERS:
                    session = secrets.issue(inbox, "session", PEOPLE[caller])
                    headers[caller] = {"Cookie": f"{guard.COOKIE}={session}"}
            for caller in CALLERS:
                for rest in asked:
                    url, body = (path + rest, None) if method == "GET" else (path, rest)
                    response = client.request(method, url, json=body, headers=headers[caller])
                    expected = (status or [200])[0] if caller in admitted else 401
                    assert response.status_code == expected, (caller, url, response.text)
                    text = read_all(response)
                    named = {user for user in SECRETS if user in text and user not in url}
                    named |= {user for user in SECRETS if SECRETS[user].lower() in text}
                    assert named <= MAY_SEE.get(caller, set()), (caller, url, text)
                    seen[caller] |= named
    assert {caller: found for caller, found in seen.items() if found} == MAY_SEE


def test_a_strangers_name_or_music_is_answered_like_what_is_not_there(tmp_path):
    def ask(headers, person, music):
        lists = [f"with={person}"] + [
            f"{key}={text}&level={level}&model={model}"
            for key in ("like", "unlike")
            for text in (f"{music} Band", f"id:{music[:3]}", f"{music} Band - {music} Band Song")
            for level in ("artist", "song")
            for model in ("user", "item")
        ]
        item = {"level": "artist", "id": music[:3]}
        answers = [client.get(f"/api/me/recommendations?{q}", headers=headers) for q in lists]
        answers += [
            client.post(f"/api/me/{route}", json=body, headers=headers)
            for route, body in (
                ("marks", item | {"mark": "love"}),
                ("known", item | {"known": True}),
                ("favourites", {"artists": [f"id:{music[:3]}"]}),
                ("friends", {"name": person}),
            )
        ]
        # The closest names depend on the spelling, and the table above shows that they are safe.
        own = rf" Closest: [^.]*\.|{person}|{music}|{music[:3]}"
        return [(each.status_code, re.sub(own, "", each.text)) for each in answers]

    with serving_a_group(tmp_path / "graph.lbug", tmp_path) as (client, inbox):
        member = sign_in(inbox)["member"]
        nothing = ask(member, "nemo", "qqqqq")
        assert ask(member, "cyrus", "xylem") == ask(member, "delia", "wombat") == nothing
        assert ask(member, "boris", "yodel") != nothing


@pytest.fixture
def empty(tmp_path):
    return tmp_path / "graph.lbug"


def test_the_first_member_closes_the_operators_routes_on_loopback(empty):
    with served(empty) as client:
        assert client.get("/api/search").status_code == 503  # admitted, but there is no graph
        invite(empty, "ann")
        refused = client.get("/api/search")
        assert refused.status_code == 401 and "GRAPHREC_TOKEN" in refused.text
        assert client.get("/api/health").status_code == 200


def test_a_read_only_server_admits_no_member(empty):
    code = invite(empty, "ann")
    with served(empty, Access(read_only=True)) as client:
        assert client.post("/api/join", json={"code": code}).status_code == 404
        assert client.get("/1/validate-token?token=x").status_code == 404


def test_an_invitation_works_once_and_expires(empty, monkeypatch):
    replaced, code = invite(empty, "ann"), invite(empty, "ann")
    with served(empty) as client:
        ann = join(client, code)
        device = post(ann, "/api/me/invitation")
        assert device["url"] == f"{client.base_url}me#code={device['code']}"
        phone = join(client, device["code"])
        assert get(phone, "/api/me")["user"] == "ann"
        late, now = post(ann, "/api/me/invitation")["code"], time.time()
        monkeypatch.setattr(time, "time", lambda: now + secrets.SECONDS["code"] + 1)
        for spent in (replaced, code, late):
            assert client.post("/api/join", json={"code": spent}).status_code == 403
        stored = b"".join(file.read_bytes() for file in empty.parent.glob("*.inbox*"))
        token = post(ann, "/api/me/token")["token"]
        assert not any(each.encode() in stored for each in (late, ann.cookies[guard.COOKIE], token))
        post(ann, "/api/me/sign-out?everywhere=true")
        assert phone.get("/api/me").status_code == 401


def test_guesses_bodies_and_rates_are_limited(empty, monkeypatch):
    monkeypatch.setattr(guard, "REQUESTS_A_MEMBER", (5, 3600))
    monkeypatch.setattr(account, "WRONG_CODES", (3, 3600))
    code = invite(empty, "ann")
    with served(empty) as client:
        ann = join(client, code)
        large = b" " * (guard.LARGEST_BODY + 1)
        for body in (large, iter([large])):
            refused = ann.post("/api/me/settings", content=body)
            assert refused.status_code == 413 and f"{guard.LARGEST_BODY:,}" in refused.text
        assert [ann.get("/api/me").status_code for _ in range(4)] == [200, 200, 200, 429]
        with ThreadPoolExecutor(12) as pool:  # at once, so that none may slip past the count
            sent = pool.map(lambda _: client.post("/api/join", json={"code": "x"}), range(12))
        guesses = sorted(sent, key=lambda each: each.status_code)
        assert [each.status_code for each in guesses] == [403] * 3 + [429] * 9
        assert int(guesses[-1].headers["Retry-After"]) > 0


def test_behind_a_proxy_only_the_public_origin_writes(empty):
    code = invite(empty, "ann")
    with served(empty, Access(url="HTTPS://Music.Example:443")) as client:
        client.headers["Host"] = "music.example"
        for origin in ("https://other.example", "http://music.example", "null"):
            joined = client.post("/api/join", json={"code": code}, headers={"Origin": origin})
            assert joined.status_code == 403 and "another site" in joined.text
        origin = {"Origin": "https://music.example"}
        joined = client.post("/api/join", json={"code": code}, headers=origin)
        assert joined.json()["url"] == "https://music.example/"
        flags = set(joined.headers["set-cookie"].lower().split("; "))
        assert {"httponly", "secure", "samesite=strict"} <= flags
