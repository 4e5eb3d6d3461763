import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import graphrec
from graphrec.demo import community
from tests.samples import write_table
from tests.web.serving import ODD_IDS, served

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def demo_db(tmp_path_factory):
    db = tmp_path_factory.mktemp("web-demo") / "graph.lbug"
    with graphrec.open(db) as graph:
        graph.add(community())
        graph.build("auto:lessons=0", "user", "item", "geo", "friends")
        graph.build("user", level="song")
    return db


@pytest.fixture(scope="session")
def demo(demo_db):
    with served(demo_db) as client:
        yield client


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """Each odd id is a user and an artist. The users are a ring of friends with no places."""
    folder = tmp_path_factory.mktemp("web-odd")
    ring = list(zip(ODD_IDS, ODD_IDS[1:] + ODD_IDS[:1], strict=True))
    listens = [(user, key, key) for user, other in ring for key in (user, other, "shared")]
    with graphrec.open(folder / "graph.lbug") as graph:
        graph.load(
            write_table(folder / "listens.csv", "user,artist_id,artist", listens),
            write_table(folder / "friends.csv", "user,friend", ring),
        )
        graph.build("user", "item")
    with served(folder / "graph.lbug") as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    # The shell has the same engine, and draws no hidden window around each page.
    found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not (program := os.environ.get("CHROMIUM") or found):
        pytest.skip("needs chromium-headless-shell or chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in QUIET]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise nothing, keep to its policy and ask no other host."""
    pages, faults = [], []

    def opened(client, address="", **options):
        home = str(client.base_url)
        page = browser.new_page(**{"reduced_motion": "reduce", **options})
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(home) or faults.append(asked.url))
        page.set_default_timeout(60_000)
        pages.append(page)
        page.goto(home + address)
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert faults == []
