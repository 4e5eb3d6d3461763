"""The page at /me in Chromium. The server has no upkeep, so the tests do its work when it suits."""

import json
import re
import time
import zipfile

import pytest
from playwright.sync_api import expect

import graphrec
from graphrec.community.tasks.choosing import store_playlists
from graphrec.community.tasks.following import follow
from graphrec.community.tasks.sending import send_playlist
from graphrec.community.tasks.uploading import load_upload
from graphrec.data.weeks import find_week
from graphrec.web.access import Access
from graphrec.writes.folding import fold
from tests.samples import write_table
from tests.stand_ins import standing_in
from tests.subsonic_servers import PASSWORDS
from tests.web.members import invite, join, post
from tests.web.serving import MARKUP, TOKEN, poll, served

PHONE = {"width": 360, "height": 740}
LONG = "Unbroken" * 12
NOW = int(time.time())


@pytest.fixture
def enter(visit):
    """Opens an invitation in a browser context of its own."""

    def entered(client, code, **options):
        page = visit(client, f"me#code={code}", **options)
        expect(page.get_by_role("navigation", name="Sections")).to_be_visible()
        return page

    return entered


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    """A graph and its client. Everybody plays Common, and two or more play each other artist."""
    folder = tmp_path_factory.mktemp("club")
    artists = [MARKUP, LONG, *(f"Band {letter}" for letter in "ABCDEFGHIJKLMN")]
    rows = [
        (user, artist, f"{artist} song", NOW - 600 * at)
        for number, user in enumerate([MARKUP, LONG, "cy", "di"])
        for at, artist in enumerate(["Common", *artists[: 16 if number < 2 else 2]], 1)
    ]
    rows += [(user, "Common", "Common song", NOW - 60) for user in ("kay", "pat")]
    rows += [("lapsed", "Common", "Common song", NOW - 90 * 86_400)]
    rows += [("pat", "Common", MARKUP, NOW - 3600 * hour) for hour in range(1, 36)]
    with graphrec.open(folder / "graph.lbug") as graph:
        graph.load(
            write_table(folder / "listens.csv", "user,artist,song,time", rows),
            write_table(folder / "friends.csv", "user,friend", [("pat", MARKUP), ("pat", LONG)]),
            write_table(folder / "tags.csv", "artist,tag", [("Common", MARKUP), (LONG, MARKUP)]),
        )
        for level in ("artist", "song"):
            graph.build("user", level=level)
    with served(folder / "graph.lbug") as client:
        yield folder / "graph.lbug", client


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page):
    return page.get_by_role("heading", level=1)


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def names(page):
    return page.locator("#list .name")


def scrobble(client, token, artist, song, at):
    listen = {"listened_at": at, "track_metadata": {"artist_name": artist, "track_name": song}}
    body = {"listen_type": "single", "payload": [listen]}
    return client.post("/1/submit-listens", json=body, headers={"Authorization": f"Token {token}"})


def upload(page, graph, press):
    button(page, press).click()
    expect(page.locator("#uploads")).to_contain_text("being read")
    load_upload(
        graph.store, graph.store.inbox.value("SELECT id FROM uploads WHERE state = 'waiting'")
    )
    poll(page)


def test_two_members_from_joining_to_leaving(db, graph, enter, tmp_path, monkeypatch):
    codes = [graph.invite(name).code for name in ("ann", "bob")]
    with served(db) as client:
        ann, bob = enter(client, codes[0]), enter(client, codes[1], viewport=PHONE)
        expect(heading(ann)).to_have_text("Welcome, ann")
        expect(ann.locator("#add-lead")).to_contain_text("Nobody here shares any music")
        assert "code" not in ann.url

        # Ann types an artist whom the graph lacks, and connects a player.
        ann.get_by_label("An artist you love").fill("Low Tide")
        ann.keyboard.press("Enter")
        expect(button(ann, "Remove Low Tide")).to_be_visible()
        button(ann, "Save and see my list").click()
        expect(ann.locator("#summary")).to_contain_text("no new artists for you yet")
        ann.get_by_role("radio", name="Songs").check()
        expect(ann.locator("#summary")).to_contain_text("Nobody here has played a song yet")
        button(ann, "Show artists").click()
        go(ann, "Add music")
        ann.get_by_role("heading", name="Connect a player").click()
        expect(ann.get_by_label("Address", exact=True)).to_have_value(str(client.base_url))
        button(ann, "Make my token").click()
        token = ann.get_by_label("Token", exact=True).input_value()
        button(ann, "Copy: Token").click()
        ann.context.grant_permissions(["clipboard-read"])
        assert ann.evaluate("() => navigator.clipboard.readText()") == token
        expect(ann.locator("#player-state")).to_contain_text("Waiting for a first listen")
        assert scrobble(client, token, "Low Tide", "Ebb", NOW - 500).status_code == 200
        poll(ann)
        expect(ann.locator("#player-state")).to_contain_text("has arrived: Ebb by Low Tide")

        # Bob's file needs an answer, and he follows an account.
        rows = [(name, f"{name} song", "01/02/2024 10:00") for name in ("Low Tide", "Elm", "Fir")]
        bob.get_by_role("heading", name="Upload your history").click()
        file = write_table(tmp_path / "mine.csv", "artist,song,time", rows)
        bob.get_by_label("Your file").set_input_files(file)
        upload(bob, graph, "Upload")
        bob.get_by_role("combobox", name="Its dates can be read").select_option("1 February")
        upload(bob, graph, "Try with this: mine.csv")
        expect(bob.locator("#uploads").get_by_role("link", name="See my list")).to_be_visible()
        with standing_in(monkeypatch) as services:
            services.listens["bob_lb"] = [(NOW - 7200, "Oak", "Acorn")]
            bob.get_by_role("heading", name="Follow an account").click()
            bob.get_by_label("Your username there").fill("https://listenbrainz.org/user/bob_lb/")
            button(bob, "Follow").click()
            expect(bob.locator("#accounts")).to_contain_text("Fetching your listens")
            follow(graph.store, graph.store.inbox.value("SELECT id FROM accounts"))
        poll(bob)
        expect(bob.locator("#accounts")).to_contain_text("Following.")
        fold(graph.store)
        for level in ("artist", "song"):
            graph.build("user", level=level)

        # His music reaches her only once both agree.
        go(ann, "For you")
        expect(ann.locator("#list")).to_have_attribute("aria-busy", "false")
        expect(names(ann)).to_have_count(0)
        ann.get_by_role("link", name="Find friends").click()
        ann.get_by_label("Their name here").fill("Bob")
        button(ann, "Ask").click()
        expect(ann.locator("#outgoing")).to_contain_text("Bob")
        ann.go_back()
        poll(bob)
        expect(bob.get_by_role("img", name="1 request")).to_be_visible()
        go(bob, "Friends")
        button(bob, "Accept ann").click()
        expect(bob.locator("#circle")).to_contain_text("ann")
        poll(ann)
        expect(names(ann)).to_have_count(3)
        assert sorted(names(ann).all_inner_texts()) == ["Elm", "Fir", "Oak"]

        # Catching up takes out what she has played, and keeps her undo.
        button(ann, "Hide: Elm").click()
        expect(button(ann, "Undo. Hidden: Elm")).to_be_focused()
        heading(ann).click()
        scrobble(client, token, "Fir", "Fir song", NOW - 200)
        poll(ann)
        expect(names(ann)).to_have_count(2)
        button(ann, "Undo. Hidden: Elm").click()
        button(ann, "Love: Oak").click()
        expect(button(ann, "Undo. Loved: Oak")).to_be_visible()
        with ann.expect_response(re.compile("/api/me/settings")):
            ann.get_by_role("slider", name="Friends").fill("0.5")
        ann.reload()
        expect(ann.get_by_role("slider", name="Friends")).to_have_value("0.5")
        expect(names(ann)).to_have_text(["Elm"])

        go(ann, "Playlist")
        expect(ann.locator("#tracks")).to_contain_text("Elm song")
        with ann.expect_download() as saved:
            ann.get_by_role("link", name="Download").click()
        tracks = json.loads(saved.value.path().read_text())["playlist"]["track"]
        assert [track["title"] for track in tracks] == ann.locator(
            "#tracks .name"
        ).all_inner_texts()

        go(ann, "History")
        expect(ann.locator("#listens-list .name")).to_have_text(["Fir song", "Ebb"])
        ann.get_by_role("button", name="Delete Fir song").click()
        button(ann, "Delete").click()
        expect(ann.locator("#listens-list .name")).to_have_text(["Ebb"])
        go(ann, "Loved, hidden, known")
        expect(ann.locator("#loved .name")).to_have_text(["Low Tide", "Oak"])
        expect(ann.locator("#hidden .name")).to_have_count(0)

        go(ann, "Friends")
        expect(ann.locator("#finds li").first).to_contain_text("Oakbob, this week")
        ann.get_by_label("Blend with bob").check()
        button(ann, "Make a blend").click()
        expect(heading(ann)).to_have_text("For you and bob")
        go(bob, "Settings")
        bob.get_by_role("radio", name="Nobody").check()
        expect(bob.locator("#told")).to_have_text("Saved. You share with nobody.")
        poll(ann)
        expect(ann.locator("#summary")).to_contain_text("A blend needs friends who share")

        go(ann, "Settings")
        with ann.expect_download() as saved:
            ann.get_by_role("link", name="Download my data").click()
        with zipfile.ZipFile(saved.value.path()) as archive:
            assert any(b"Ebb" in archive.read(name) for name in archive.namelist())
        button(ann, "Delete me").click()
        button(ann, "Delete me for good").click()
        expect(ann.get_by_role("dialog")).to_be_visible()
        ann.get_by_label("Type “delete me”").fill("Delete me ")
        ann.keyboard.press("Enter")
        expect(heading(ann)).to_have_text("You have been deleted")
        assert scrobble(client, token, "Elm", "Elm song", NOW).status_code == 401
        go(bob, "Friends")
        expect(bob.locator("#circle")).to_contain_text("None yet")


def test_a_zone_is_asked_for_and_a_playlist_is_sent(enter, navidrome, tmp_path, monkeypatch):
    navidrome.set_login(monkeypatch)
    log, noon = tmp_path / "scrobbler.log", 1_705_320_000
    log.write_text(f"#AUDIOSCROBBLER/1.1\n#TZ/UNKNOWN\nBand 00\t\tSong 00-0\t\t200\tL\t{noon}\n")
    with graphrec.open(db := tmp_path / "graph.lbug") as graph:
        graph.library_subsonic(navidrome.url)
        code = graph.invite("ann").code
        with served(db) as client:
            page = enter(client, code, timezone_id="Europe/Helsinki")
            page.get_by_role("heading", name="Upload your history").click()
            page.get_by_label("Your file").set_input_files(log)
            upload(page, graph, "Upload")
            expect(page.get_by_label("Where were you listening?")).to_have_value("Europe/Helsinki")
            upload(page, graph, "Try with this: scrobbler.log")
            assert graph.listening().listens["time"].to_list() == [noon - 2 * 3600]

            graph.build("user", level="song")
            go(page, "Playlist")
            page.get_by_role("heading", name="Get it in your player").click()
            page.get_by_label("Username", exact=True).fill("ann")
            page.get_by_label("Password").fill("wrong")
            button(page, "Send it").click()
            expect(page.get_by_role("alert")).to_contain_text("username or password is wrong")
            page.get_by_label("Password").fill(PASSWORDS["ann"])
            button(page, "Send it").click()
            expect(button(page, "Stop sending")).to_be_focused()
            store_playlists(graph.store, ["ann"], find_week(None))
            send_playlist(graph.store, graph.store.inbox.value("SELECT id FROM logins"))
            poll(page)
            expect(page.locator("#subsonic-state")).to_contain_text("It is in ann")
            (sent,) = navidrome.read_playlists("ann")
            expect(page.locator("#tracks .name")).to_have_text(sent["titles"])


def tab_to(page, control):
    """It must come up in the order of the Tab key, which starts again after the last."""
    expect(control).to_be_visible()
    for _ in range(100):
        if control.evaluate("(element) => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("the Tab key does not reach it")


def test_by_keyboard_alone(club, enter):
    db, client = club
    post(join(client, invite(db, "cy")), "/api/me/friends", name="kay")
    page = enter(client, invite(db, "kay"))
    press = page.keyboard.press

    def use(control, key="Enter"):
        tab_to(page, control)
        press(key)

    expect(names(page)).to_have_count(12)
    first = names(page).first.inner_text()
    use(page.locator(".row").first)
    expect(page.get_by_role("group", name=f"Why {first}")).to_contain_text("similar listeners")
    for label, done in ("Hide", "Hidden"), ("I know this", "Marked as known"):
        use(button(page, f"{label}: {first}"))
        expect(button(page, f"Undo. {done}: {first}")).to_be_focused()
        press("Enter")
        expect(button(page, f"{label}: {first}")).to_be_focused()
    use(button(page, "Show more"))
    expect(names(page)).to_have_count(16)
    expect(page.locator(".row").nth(12)).to_be_focused()
    use(page.get_by_role("slider", name="Discovery"), "End")
    expect(page.locator("#discover-reading")).to_have_text("100%")
    use(page.get_by_role("radio", name="Artists"), "ArrowRight")
    expect(names(page).first).to_contain_text("song")
    use(page.get_by_role("combobox", name="Tag"), "ArrowDown")
    expect(names(page)).to_have_text([f"{LONG} song"])
    use(button(page, "Lately"))
    page.reload()
    expect(page.locator("#summary")).to_contain_text("1 song new to you, going by the last 30 days")

    use(page.get_by_role("navigation").get_by_role("link", name="Friends"))
    expect(heading(page)).to_be_focused()
    use(button(page, "Accept cy"))
    use(button(page, "Remove cy"))
    press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    expect(button(page, "Remove cy")).to_be_focused()
    press("Enter")
    use(button(page, "End friendship"))
    expect(page.locator("#circle")).to_contain_text("None yet")
    expect(heading(page)).to_be_focused()


def test_lately_with_no_recent_listens_offers_the_way_back(club, enter):
    db, client = club
    page = enter(client, invite(db, "lapsed"))
    button(page, "Lately").click()
    expect(page.locator("#summary")).to_have_text("You have played no artists in the last 30 days.")
    button(page, "Use all my listening").click()
    expect(page.locator("#summary")).to_contain_text("artists new to you")


def test_on_a_phone_names_stay_text_and_nothing_is_too_wide(club, enter):
    db, client = club
    page = enter(client, invite(db, "pat"), viewport=PHONE)

    def check():
        assert page.evaluate("() => document.documentElement.scrollWidth") == PHONE["width"]
        assert page.locator("#app main img").count() == 0 and page.title() != "hacked"

    page.locator(".row", has=page.locator(".name", has_text=MARKUP)).click()
    expect(page.locator(".paths")).to_contain_text(MARKUP)
    expect(page.get_by_role("slider", name="Friends")).to_be_in_viewport()
    check()
    go(page, "Playlist")
    expect(page.locator("#tracks")).to_contain_text(MARKUP)
    check()
    go(page, "Friends")
    page.get_by_label("Their name here").fill(MARKUP + LONG)
    button(page, "Ask").click()
    expect(page.locator("#outgoing")).to_contain_text(MARKUP + LONG)
    for name in (MARKUP, LONG):
        page.get_by_label(f"Blend with {name}").check()
    check()
    button(page, "Make a blend").click()
    expect(heading(page)).to_have_text(f"For you, {MARKUP} and {LONG}")
    check()
    go(page, "History")
    expect(page.locator("#listens-list .name")).to_have_count(30)
    button(page, "Show older listens").click()
    expect(page.locator("#listens-list .name")).to_have_text(["Common song", *[MARKUP] * 35])
    check()
    go(page, "Add music")
    for typed, artists in {
        "Band Z": ["Band Z"],
        "unbrokne" + LONG[8:]: [LONG],
        "band a, Elm; Fir and Oak": ["Band A", "Elm", "Fir", "Oak"],
        "Earth, Wind & Fire": ["Earth, Wind & Fire"],
    }.items():
        page.get_by_label("An artist you love").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#favourites bdi")).to_have_text(artists)
        for _ in artists:
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
        if typed.startswith("unbrokne"):
            expect(page.locator("#told")).to_contain_text(f"taken as {LONG}")
    page.get_by_label("An artist you love").fill("<img")
    page.get_by_role("option", name=MARKUP).click()
    check()
    button(page, "Save and see my list").click()
    expect(heading(page)).to_have_text("For you")
    go(page, "History")
    go(page, "Loved, hidden, known")
    for group in (page.locator("#loved"), page.locator("#known")):
        button(group, f"Remove: {MARKUP}").click()
        expect(button(group, f"Undo: {MARKUP}")).to_be_focused()
    check()
    go(page, "For you")  # neither loved nor known any more
    expect(names(page).filter(has_text=MARKUP)).to_have_count(1)
    button(page, f"I know this: {MARKUP}").click()
    button(page, f"Undo. Marked as known: {MARKUP}").dispatch_event("click", {"detail": 2})
    go(page, "History")
    go(page, "Loved, hidden, known")
    expect(page.locator("#known .name")).to_have_text([MARKUP])
    button(page, f"Remove: {MARKUP}").click()
    expect(page.locator("#known")).to_contain_text("No longer known")
    go(page, "Settings")
    button(page, "Link another device").click()
    expect(page.get_by_label("Link for another device", exact=True)).to_be_focused()
    check()


def test_links_sessions_and_a_server_that_is_away(club, enter, visit):
    db, client = club
    spent = invite(db, "di")
    page = enter(client, spent)
    other = visit(client, f"me#code={spent}")
    expect(heading(other)).to_have_text("This link no longer works")
    other.goto(str(client.base_url))  # the operator's page, on a server with no token
    expect(heading(other)).to_have_text("You are not signed in")
    other.get_by_label("Have a link?").fill(f"{client.base_url}me#code={invite(db, 'eve')}")
    button(other, "Sign in").click()
    expect(heading(other)).to_have_text("Welcome, eve")
    go(other, "For you")
    expect(other.locator("#summary")).to_contain_text("only the most heard")

    link = f"{client.base_url}me#code={invite(db, 'eve')}"
    for answer, title in ("Continue as di", "For you"), ("Use the link instead", "Welcome, eve"):
        page.goto(link)
        button(page, answer).click()
        expect(heading(page)).to_have_text(title)

    page.route("**/api/**", lambda route: route.abort())
    go(page, "For you")
    poll(page)
    expect(page.locator("#offline")).to_contain_text("not answering")
    page.unroute("**/api/**")
    poll(page)
    expect(names(page)).to_have_count(12)
    expect(page.locator("#offline")).to_be_empty()

    go(page, "Settings")
    button(page, "Sign out everywhere").click()
    page.get_by_role("dialog").get_by_role("button", name="Sign out").click()
    expect(heading(page)).to_have_text("You are signed out")
    poll(other)
    expect(heading(other)).to_have_text("You have been signed out")

    with served(db, Access(token=TOKEN)) as guarded:
        page = visit(guarded)
        page.get_by_role("link", name="Go to your own page").click()
        expect(heading(page)).to_have_text("You are not signed in")


def test_back_and_reload_keep_a_members_view(club, enter):
    db, client = club
    page = enter(client, invite(db, "pat"))
    button(page, "Show more").click()
    expect(names(page)).to_have_count(16)
    page.locator(".row").last.click()
    opened = page.get_by_role("group", name=f"Why {names(page).last.inner_text()}")
    page.get_by_role("radio", name="Songs").check()
    expect(names(page).first).to_contain_text("song")
    for step in (page.go_back, page.reload):
        step()
        expect(opened).to_be_visible()
