import json
import sqlite3
import time
from contextlib import closing
from urllib.parse import quote

import pytest
from fastapi import HTTPException
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.json_values import JSON_DEPTH
from graphrec.data.names import LONGEST_NAME
from graphrec.ingest.readers.checks import check_records
from graphrec.store import open_store
from graphrec.store.inbox import database, members
from graphrec.store.inbox.events import read_events
from graphrec.web.access import Access
from graphrec.web.scrobbling import players, playing
from graphrec.web.scrobbling.submissions import EARLIEST, read_submission
from tests.web.scrobbling.players import (
    NOON,
    Home,
    assert_refused,
    list_heard,
    listen,
    mbid,
    scrobble,
    submit,
)
from tests.web.serving import TOKEN, get, served


def read_one(record):
    body = json.dumps({"listen_type": "single", "payload": [record]})
    return read_submission(body.encode())[1][0]


def test_validating_a_token(home, player):
    valid = {"code": 200, "message": "Token valid.", "valid": True, "user_name": player.user}
    assert get(player, "/1/validate-token") == valid
    assert get(home.client, "/1//validate-token/", token=player.token) == valid
    lower = {"Authorization": f"token {player.token}"}
    assert home.client.request("GET", "/1/validate-token", json={}, headers=lower).json() == valid
    wrong = get(home.client, "/1/validate-token", token=mbid(1))
    assert wrong == {"code": 200, "message": "Token invalid.", "valid": False}
    assert_refused(home.client.get("/1/validate-token"), 400)


def test_only_the_cells_of_a_listen_are_kept(home, player):
    private = {"origin_url": "https://home.example/x", "device": "Ann's phone", "ip": "10.0.0.7"}
    sent = listen(" Ada ", "Tide", NOON + 0.9, "Shore", duration_ms=215_500, **private)
    scrobble(player, sent | {"user_name": "one"})
    (event,) = read_events(open_store(home.db).inbox, 0, ["listens"], player.user)
    cells = {"artist": "Ada", "song": "Tide", "time": NOON, "album": "Shore", "seconds": 215}
    assert event.body == {"listens": [cells]}


@pytest.mark.parametrize(
    ("more", "kept"),
    [
        ({"recording_mbid": "", "artist_mbids": ["x", None], "tags": 7}, {}),
        ({"recording_mbid": ["x"], "duration": "long", "album": "a\0b"}, {}),
        ({"duration": -5, "album": "x" * (LONGEST_NAME + 1)}, {}),
        ({"duration": 200, "duration_ms": 200_000}, {"seconds": 200}),
        ({"duration_ms": 1215, "media_player": "Supysonic"}, {"seconds": 1215}),
        ({"artist_mbids": [mbid(1)], "album": 1989}, {"artist_mbid": mbid(1), "album": "1989"}),
    ],
)
def test_a_faulty_optional_field_costs_only_itself(more, kept):
    assert read_one(listen("A", "B", **more)) == {"artist": "A", "song": "B", "time": NOON} | kept


ODD = st.sampled_from(["", " ", "\0", "\ud83d", "\u200b", "\x1f", "é" * LONGEST_NAME, [], {}, True])
TEXTS = st.text(max_size=4) | ODD | st.integers() | st.none()
TIMES = st.integers(EARLIEST - 1, NOON) | st.floats(EARLIEST, NOON) | st.just(str(NOON))


@given(st.lists(st.builds(listen, TEXTS, TEXTS, TIMES, TEXTS, duration=TEXTS), min_size=10))
def test_the_readers_keep_all_that_is_accepted(records):
    accepted = [read_one(listen("A", "B", EARLIEST))]
    for record in records:
        try:
            accepted.append(read_one(record))
        except HTTPException as error:
            assert error.status_code == 400
    cells = [{name: str(cell) for name, cell in one.items()} for one in accepted]
    (part,) = check_records(cells, "listenbrainz", "ann", "Scrobbles").parts
    expected = [(one["artist"], one["song"], one["time"]) for one in accepted]
    assert part.rows.select("artist", "song", "time").rows() == expected


def test_refusals_name_their_cause_and_keep_nothing(home, player):
    good = listen("Ada", "Tide")
    for response, status, words in [
        (submit(player, good, listen(" ", "Tide")), 400, "Listen 2: track_metadata needs"),
        (submit(player, good, listen("Ada", "Ti\0de")), 400, "track_name"),
        (submit(player, good, 7), 400, "artist_name"),
        (submit(player, listen("Ada", "Tide", None)), 400, "listened_at"),
        (submit(player, listen("Ada", "Tide", EARLIEST - 1)), 400, "listened_at"),
        (submit(player, listen("Ada", "Tide", time.time() + 7200)), 400, "listened_at"),
        (submit(player, listen("Ada", "x" * (LONGEST_NAME + 1))), 413, "500 characters"),
        (submit(player, listen("Ada", "\ufdfa" * 100)), 413, "500 characters"),
        (submit(player, good, kind="playing_now"), 400, "no listened_at"),
        (submit(player, good, good, kind="single"), 400, "one listen"),
        (submit(player, *[good] * 1001), 400, "1,000"),
        (submit(player), 400, "payload"),
        (submit(player, good, kind=["single"]), 400, "listen_type"),
        (player.post("/1/submit-listens", content=b"\xff{"), 400, "JSON object"),
        (player.post("/1/submit-listens", content="[" * (JSON_DEPTH + 1)), 400, "nested"),
        (player.post("/1/submit-listens", content="[" * 100_000), 400, "nested"),
        (player.post("/1/delete-listen", content=" " * 100_000), 413, "larger"),
        (submit(home.client, good), 401, "token"),
        (player.get("/1/submit-listens"), 405, ""),
        (player.get("/1/stats"), 404, ""),
        (player.get(f"/1/user/{player.user}/listens?count=many"), 400, "count"),
    ]:
        assert_refused(response, status, words)
    assert list_heard(player) == []


def test_the_schema_shows_refusals_as_players_get_them(player):
    refusal = player.get("/1/playlist/none").json()
    schema = player.get("/openapi.json").json()
    stated = schema["paths"]["/1/playlist/{playlist}"]["get"]["responses"]["4XX"]["content"]
    name = stated["application/json"]["schema"]["$ref"].rpartition("/")[2]
    assert set(schema["components"]["schemas"][name]["required"]) == refusal.keys()


def test_a_page_of_any_site_may_scrobble(home, player):
    asking = {"Origin": "https://player.example", "Access-Control-Request-Method": "POST"}
    allowed = home.client.options("/1/submit-listens", headers=asking)
    assert allowed.status_code == 204
    assert "authorization" in allowed.headers["access-control-allow-headers"]
    assert "access-control-allow-credentials" not in allowed.headers
    player.headers["Origin"] = asking["Origin"]
    assert submit(player, listen("Ada", "Tide")).headers["access-control-allow-origin"] == "*"
    assert "access-control-allow-origin" not in home.client.get("/api/me").headers


def test_a_token_opens_its_own_data_and_nothing_else(home, player):
    home.connect("neighbour")
    routes = ["listens", "listen-count", "playing-now", "following"]
    paths = [f"/1/user/NAME/{route}" for route in routes] + ["/1/feedback/user/NAME/get-feedback"]
    with served(home.db, Access(token=TOKEN)) as operator:
        operator.headers["Authorization"] = f"Bearer {TOKEN}"
        others = [operator, home.sign_in(player.user), home.client]
        for path in paths:
            assert get(player, path.replace("NAME", player.user.upper()))
            answers = [player.get(path.replace("NAME", name)) for name in ("neighbour", "nobody")]
            assert_refused(answers[0], 404)
            assert answers[0].json() == answers[1].json()
            for other in others:
                assert_refused(other.get(path.replace("NAME", player.user)), 401)
    assert player.get("/api/me").status_code == player.get("/api/graph").status_code == 401


@pytest.mark.parametrize("name", ["a//b/", "坂本 龍一", "a b+c?d#e&f", "100%"])
def test_any_name_fits_in_a_path(home, name):
    player = home.connect(name)
    scrobble(player, listen("Ada", "Tide"))
    assert get(player, f"/1/user/{quote(name, safe='')}/listen-count") == {"payload": {"count": 1}}


def test_playing_now_ends_with_the_track_or_the_member(home, player, monkeypatch):
    def list_playing(client):
        rows = get(client, f"/1/user/{player.user}/playing-now")["payload"]["listens"]
        return [row["track_metadata"]["track_name"] for row in rows]

    submit(player, listen("Ada", "Tide", None), kind="playing_now")
    assert (list_playing(player), list_heard(player)) == (["Tide"], [])
    members.depart(open_store(home.db).inbox, player.user)
    assert_refused(submit(player, listen("Ada", "Tide")), 401)
    again = home.connect(player.user)
    assert list_playing(again) == []
    monkeypatch.setattr(playing, "MOST_SECONDS", 0)
    submit(again, listen("Ada", "Tide", None), kind="playing_now")
    assert list_playing(again) == []


def test_no_limit_makes_a_player_drop_a_listen(home, monkeypatch):
    monkeypatch.setattr(players, "SUBMISSIONS", (3, 3600))
    monkeypatch.setattr(players, "REQUESTS_A_MEMBER", (1, 3600))
    monkeypatch.setattr(players, "MOST_WAITING", 3)  # joining is one
    with served(home.db) as client:
        player, other = map(Home(home.db, client).connect, ["eager", "calm"])
        scrobble(player, listen("Ada", "Tide"), listen("Ada", "Shore"))
        assert_refused(submit(player, listen("Ada", "Reef")), 503, "At most 3")
        home.fold()
        scrobble(player, listen("Ada", "Reef"))
        assert_refused(submit(player, listen("Ada", "Kelp")), 503, "more than 3 requests")
        scrobble(other, listen("Ada", "Kelp"))
        assert len(list_heard(player)) == 3
        assert_refused(response := player.get("/1/validate-token"), 429)
    headers = dict(response.headers.raw)  # Jellyfin minds their case
    assert 0 < int(headers[b"X-RateLimit-Reset-In"]) <= 3600
    assert (headers[b"X-RateLimit-Limit"], headers[b"X-RateLimit-Remaining"]) == (b"1", b"0")
    assert int(headers[b"X-RateLimit-Reset"]) > time.time()


def test_a_locked_inbox_answers_503_and_the_retry_is_kept(home, monkeypatch):
    monkeypatch.setattr(database, "_SECONDS_FOR_THE_LOCK", 0.05)
    with served(home.db) as client:
        player = Home(home.db, client).connect("patient")
        with closing(sqlite3.connect(open_store(home.db).inbox.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert_refused(submit(player, listen("Ada", "Tide")), 503, "has not")
            assert list_heard(player) == []
        scrobble(player, listen("Ada", "Tide"))
        assert list_heard(player) == [(0, "Ada", "Tide")]


def test_a_listen_is_taken_while_the_graph_cannot_be_read(tmp_path):
    (db := tmp_path / "graph.lbug").write_bytes(b"no graph" * 1000)
    with served(db) as client:
        player = Home(db, client).connect("ann")
        scrobble(player, listen("Ada", "Tide"))
        assert_refused(player.get("/1/user/ann/listens"), 503)
    assert len(read_events(open_store(db).inbox, 0, ["listens"])) == 1
