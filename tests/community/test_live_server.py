"""`serve` as a process, left to itself. benchmarks/live_crashes.py is the long form."""

from contextlib import suppress
from threading import Event

import psutil

import graphrec
from benchmarks.live_crashes import run_trials, running, wait_until
from graphrec.community.public import PublicGraph
from graphrec.community.upkeep import Upkeep
from tests.loopback_proxy import proxy_to
from tests.subsonic_servers import PASSWORDS, SONGS
from tests.web.members import invite, join, post
from tests.web.serving import get, started


def scrobble(client, token, songs, start=0):
    listens = [
        {"listened_at": 1_600_000_000 + 1000 * at}
        | {"track_metadata": {"artist_name": artist, "track_name": title}}
        for at, (artist, title, *_) in enumerate(songs, start)
    ]
    body = {"listen_type": "import", "payload": listens}
    return client.post("/1/submit-listens", json=body, headers={"Authorization": f"Token {token}"})


def join_with_token(client, db):
    member = join(client, invite(db, "ann"))
    return member, post(member, "/api/me/token")["token"]


def test_from_an_empty_graph_to_a_playlist_in_a_real_music_server(tmp_path, supysonic, monkeypatch):
    supysonic.clear_playlists()
    supysonic.set_login(monkeypatch)
    with running(str(tmp_path)) as server, graphrec.open(tmp_path) as graph:
        client = server.client
        assert get(client, "/api/health")["status"] == "ok" and not server.list_children()
        graph.library_subsonic(supysonic.url)
        for name, songs in (("bob", SONGS[:30]), ("ann", SONGS[:9])):
            invitation = graph.invite(name)
            assert invitation.url.startswith(str(client.base_url))
            member = join(client, invitation.code)
            post(member, "/api/me/settings", sharing="everyone")
            token = post(member, "/api/me/token")["token"]
            scrobble(client, token, songs).raise_for_status()
        post(member, "/api/me/subsonic", username="ann", password=PASSWORDS["ann"])

        def has_arrived():
            assert get(client, "/api/health")["failure"] is None, server.log
            return graph.store.inbox.rows("SELECT 1 FROM logins JOIN playlists ON sent = week")

        wait_until(has_arrived, 0.2)
        assert get(member, "/api/me/subsonic")["state"] == "sent"
        tracks = get(member, "/api/me/playlist")
        (playlist,) = supysonic.read_playlists("ann")
        assert playlist["titles"] == [track["name"] for track in tracks]
        assert not all(track["fallback"] for track in tracks)
        built = get(client, "/api/health")["models"]
        assert [(each["model"], each["level"]) for each in built] == [
            ("auto", "artist"),
            ("auto", "song"),
        ]
        assert all(each["age"] >= 0 and each["behind"] < 0.1 for each in built)

        children = server.list_children()
        server.process.terminate()
        assert server.process.wait() == 0
        wait_until(lambda: not any(map(psutil.Process.is_running, children)))
        assert not any(log.stat().st_size for log in tmp_path.glob("*-wal"))
    supysonic.clear_playlists()


def test_no_kill_loses_or_doubles_an_acknowledged_write(tmp_path):
    outcome = run_trials(tmp_path, ["scrobbling", "folding", "building"])
    assert set(+outcome) == {"acknowledged"}, outcome


def test_on_a_full_disk_a_write_is_kept_or_refused(tmp_path):
    """A limit on the size of files stands in for the disk."""
    with running(str(tmp_path)) as server:
        client, process = server.client, psutil.Process(server.process.pid)

        def limit_files(size):
            for each in (process, *server.list_children()):
                with suppress(psutil.NoSuchProcess):
                    each.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

        member, token = join_with_token(client, tmp_path)
        room = (tmp_path / "graph.lbug.inbox-wal").stat().st_size + 200_000
        limit_files(room)  # for a few events, and for no graph
        kept = 0
        while (answer := scrobble(client, token, SONGS[:1], kept)).is_success:
            kept += 1
        assert kept and (answer.status_code, answer.json()["code"]) == (503, 503)
        upload = member.post("/api/me/uploads?name=large.csv", content=b"x" * (room + 1))
        assert upload.status_code == 503 and not list(tmp_path.glob("*.uploads/*"))
        failure = wait_until(lambda: client.get("/api/health").json()["failure"])
        assert failure["job"] == "fold" and str(tmp_path) not in failure["cause"]

        limit_files(psutil.RLIM_INFINITY)
        wait_until(lambda: limit_files(psutil.RLIM_INFINITY) or server.is_settled())
    with graphrec.open(tmp_path, read_only=True) as graph:
        assert graph.listening().listens["plays"].sum() == kept


def test_while_neo4j_is_down_writes_are_kept_for_later(neo4j_db):
    down = Event()
    with (
        proxy_to(neo4j_db, cut=lambda _: "before" if down.is_set() else None) as port,
        running(db := f"bolt://127.0.0.1:{port}") as server,
    ):
        client = server.client
        down.set()
        _, token = join_with_token(client, db)
        scrobble(client, token, SONGS[:5]).raise_for_status()
        wait_until(lambda: client.get("/api/health").json()["failure"])
        health = client.get("/api/health")
        assert (health.status_code, health.json()["backlog"]["listens"]) == (503, 5)
        assert str(port) not in health.text.replace(health.json()["failure"]["time"], "")
        down.clear()
        wait_until(server.is_settled)
    with graphrec.open(neo4j_db, read_only=True) as graph:
        assert graph.listening().listens["plays"].sum() == 5


def test_one_of_two_servers_does_the_upkeep_and_the_other_takes_over(tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.community.upkeep._SECONDS_A_LOOK", 0.01)
    with PublicGraph(tmp_path) as one, PublicGraph(tmp_path) as other:
        first = Upkeep(one, "https://first.example/").__enter__()
        with Upkeep(other, "https://second.example/"):
            try:
                assert other.store.inbox.read_fact("url") == "https://first.example/"
            finally:
                first.__exit__()
            wait_until(lambda: other.store.inbox.read_fact("url") == "https://second.example/")


def test_a_read_only_server_writes_no_inbox_and_admits_no_member(tmp_path):
    (tmp_path / "listens.csv").write_text("user,artist\nann,Low\nbob,Low\n")
    with graphrec.open(tmp_path) as graph:
        graph.load(tmp_path / "listens.csv")
        graph.build("popular")
    before = set(tmp_path.iterdir())
    with started("serve", "--read-only", "--db", tmp_path) as (client, _):
        assert set(get(client, "/api/health")) == {"status", "version", "revision"}
        assert client.post("/api/join", json={"code": "any"}).status_code == 404
        assert scrobble(client, "any", SONGS[:1]).json()["code"] == 503  # so it is sent again
    assert set(tmp_path.iterdir()) == before
