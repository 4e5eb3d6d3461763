import sys
import time

import graphrec
from graphrec.demo import SHOWCASE_USER
from graphrec.web.access import Access
from graphrec.web.server import open_socket
from tests.samples import run, write_table
from tests.web.members import join
from tests.web.serving import TOKEN, get, served, started


def test_serve_builds_the_default_only_if_nothing_is_built(tmp_path, demo_db):
    rows = [("ann", "A"), ("bob", "A"), ("bob", "B")]
    with graphrec.open(tmp_path) as graph:
        graph.load(write_table(tmp_path / "listens.csv", "user,artist", rows))
    with started("serve", "--db", tmp_path) as (client, said):
        assert "Building first" in said
        assert get(client, "/api/users/ann/recommendations", model="auto")[0]["name"] == "B"

    with started("serve", "--db", demo_db, GRAPHREC_TOKEN=TOKEN) as (client, said):
        assert "Building" not in said and TOKEN not in said
        assert client.get("/api/health").status_code == 401


def test_serve_explains_why_it_cannot_start(tmp_path, demo_db):
    missing = run("serve", "--read-only", "--port", 0, db=tmp_path, check=False)
    assert missing.returncode == 1 and "There is no graph" in missing.stderr
    with open_socket("127.0.0.1", 0) as taken:
        busy = run("serve", "--port", taken.getsockname()[1], db=demo_db, check=False)
    assert busy.returncode == 1 and "Cannot listen" in busy.stderr


def test_the_demo_opens_its_page_and_leaves_nothing_behind(tmp_path):
    opened, script, temporary = tmp_path / "opened", tmp_path / "browser.py", tmp_path / "tmp"
    script.write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    temporary.mkdir()
    browser = f"{sys.executable} {script} %s"
    with started("demo", "--serve", BROWSER=browser, TMPDIR=str(temporary)) as (client, _):
        for level, offers in get(client, "/api/graph")["models"].items():
            names = [offer["name"] for offer in offers]
            assert names == ["auto", "user", "geo", "item", "popular"]
            for name in names:
                assert get(
                    client, "/api/recommendations", user=SHOWCASE_USER, model=name, level=level
                )
        for _ in range(200):
            if opened.exists() and opened.read_text():
                break
            time.sleep(0.05)
        page, code = opened.read_text().split("#code=")
        assert page == f"{client.base_url}me"
        member = join(client, code)
        assert get(member, "/api/me")["demo"]
        circle = get(member, "/api/me/friends")
        assert circle["friends"] and circle["incoming"] and circle["suggestions"]
        assert 0 < time.time() - get(member, "/api/me/listens")[0]["time"] < 7 * 86_400
        assert get(member, "/api/me/friends/lately")[0]["when"]
        assert get(member, "/api/me/playlist")
    assert not list(temporary.glob("graphrec-*"))


def test_the_demo_heeds_a_token(demo_db, run_main, monkeypatch):
    with served(demo_db, Access(token=TOKEN, demo=True)) as client:
        assert client.get("/api/graph").status_code == 401
    monkeypatch.setenv("GRAPHREC_TOKEN", "short")
    assert "GRAPHREC_TOKEN needs" in str(run_main("demo", "--serve"))
