import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from graphrec.demo import SHOWCASE_USER
from graphrec.web.access import Access
from tests.web.serving import MARKUP, TOKEN, get, served

SHOWCASE = f"#user={SHOWCASE_USER}&model=user"
LISTS = re.compile("/api/recommendations")


def expect_list(page, client, **asked):
    found = get(client, "/api/recommendations", n=12, **asked)
    expect(page.locator("#list .name")).to_have_text([item["name"] for item in found])
    return found


def wait_until(page, condition):
    """Playwright calls a route's handler only while the test waits in it, and after the request."""
    for _ in range(6000):
        if condition():
            return
        page.wait_for_timeout(10)
    pytest.fail("the page did not get there in a minute")


def test_all_of_it_by_keyboard(visit, demo):
    page = visit(demo)
    expect(page.get_by_role("heading", level=1)).to_have_text("Whose list shall we play?")
    press = page.keyboard.press
    for _ in range(3):
        press("Tab")
    page.keyboard.type("listener-00")
    expect(page.get_by_role("option", name="listener-002")).to_be_visible()
    press("ArrowDown")
    press("Enter")
    asked = {"user": "listener-002"}
    plain = expect_list(page, demo, **asked)

    for slider, most in ("beta", 0.95), ("discover", 1):
        press("Tab")
        press("End")
        asked[slider] = most
        found = expect_list(page, demo, **asked)
    assert found[0]["id"] != plain[0]["id"]
    marked = [it["name"] for it in found if any(why["kind"] == "friend" for why in it["because"])]
    expect(page.locator(".from-friends .name")).to_have_text(marked)

    press("Tab")
    press("Tab")
    press("ArrowDown")
    expect_list(page, demo, model="user", **asked)
    press("Shift+Tab")
    press("ArrowRight")
    songs = expect_list(page, demo, model="user", level="song", **asked)
    expect(page.locator("#model option")).to_have_text(["user", "popular"])

    for _ in range(3):
        press("Tab")
    press("Enter")
    reasons = page.get_by_role("group", name=f"Why {songs[0]['name']}")
    expect(reasons).to_contain_text(songs[0]["because"][0]["name"])
    expect(reasons.locator("path")).to_have_count(2 * min(len(songs[0]["because"]), 6))

    page.wait_for_url(re.compile("level=song"))
    page.reload()
    expect_list(page, demo, model="user", level="song", **asked)


def test_a_choice_stands_while_a_later_search_is_under_way(visit, demo):
    page = visit(demo)
    expect(page.get_by_role("button", name=SHOWCASE_USER)).to_be_visible()
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.type("l")
    expect(page.get_by_role("option", name="listener-002")).to_be_visible()
    page.route(re.compile(r"/api/search\?.*q=li"), lambda route: None)  # never answered
    page.keyboard.type("i")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_list(page, demo, user="listener-002")


def test_what_is_typed_while_the_page_starts_stays(visit, demo):
    page, held = visit(demo, "docs"), []
    page.route("**/api/graph", lambda route: held.append(route))
    page.goto(str(demo.base_url))
    page.get_by_role("combobox", name="Listener").fill("listener-002")
    wait_until(page, lambda: held)
    held[0].continue_()
    expect(page.get_by_role("heading", level=1)).to_have_text("Whose list shall we play?")
    expect(page.get_by_role("combobox", name="Listener")).to_have_value("listener-002")


def test_a_newcomer_types_a_few_artists(visit, demo):
    page = visit(demo)
    expect(page.get_by_role("button", name=SHOWCASE_USER)).to_be_visible()
    page.get_by_label("A newcomer").check()
    names = [artist["name"] for artist in get(demo, "/api/search", n=2)]
    for name in names:
        page.get_by_label("Music you like").fill(name.lower())
        page.keyboard.press("Enter")
        expect(page.locator("#likes")).to_contain_text(name)
    expect_list(page, demo, like=names)
    expect(page.get_by_role("slider", name="Friends")).to_be_disabled()
    page.get_by_role("button", name=f"Remove {names[0]}").click()
    page.get_by_label("Where you listen").select_option("Japan")
    expect_list(page, demo, like=names[1:], country="JP")


def test_an_overtaken_answer_is_never_shown(visit, demo):
    page = visit(demo, SHOWCASE)
    asked = {"user": SHOWCASE_USER, "model": "user"}
    expect_list(page, demo, **asked)
    held = []
    page.route(LISTS, lambda route: held.append(route))
    page.locator("#beta").fill("0.9")
    wait_until(page, lambda: held)
    for beta in ("0.7", "0.5", "0.15"):
        page.locator("#beta").fill(beta)
    held[0].continue_()
    wait_until(page, lambda: len(held) == 2)
    assert "beta=0.15" in held[1].request.url
    expect(page.locator("#list")).to_have_attribute("aria-busy", "true")
    expect_list(page, demo, **asked)
    held[1].continue_()
    expect_list(page, demo, beta=0.15, **asked)
    assert len(held) == 2


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_rows_glide_unless_motion_is_reduced(visit, demo, motion):
    page = visit(demo, SHOWCASE, reduced_motion=motion)
    expect_list(page, demo, user=SHOWCASE_USER, model="user")
    page.evaluate("() => { window.moves = 0; Element.prototype.animate = () => window.moves++ }")
    page.locator("#beta").fill("0.6")
    expect_list(page, demo, user=SHOWCASE_USER, model="user", beta=0.6)
    assert (page.evaluate("() => window.moves") == 0) == (motion == "reduce")


def test_the_map_and_regions_on_a_phone(visit, demo):
    page = visit(demo, SHOWCASE, viewport={"width": 340, "height": 700})
    expect(page.locator("#places-title")).to_have_text("Listens in England, United Kingdom")
    expect(page.locator(".halo")).to_have_count(1)
    page.locator(".row").first.click()
    page.locator(".country", has_text="Kenya").click()
    typical = [item["name"] for item in get(demo, "/api/typical", region="KE", n=6)]
    expect(page.locator("#typical bdi")).to_have_text(typical)
    expect(page.get_by_role("slider", name="Friends")).to_be_in_viewport()
    assert page.evaluate("() => document.documentElement.scrollWidth") == 340


def test_failures_and_notes_are_told(visit, demo):
    page = visit(demo, "#user=nobody")
    expect(page.get_by_role("alert")).to_have_text("There is no user 'nobody'.")
    page.route(LISTS, lambda route: route.abort())
    page.goto(f"{demo.base_url}#user=listener-017&model=geo")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.unroute(LISTS)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#notes")).to_contain_text("no location")
    expect(page.locator(".why").first).to_contain_text("To fill the list")


def test_names_stay_text(visit, odd):
    page = visit(odd, f"#user={quote('AC/DC')}")
    page.locator(".row", has=page.locator(".name", has_text=MARKUP)).click()
    expect(page.locator(".paths")).to_contain_text(MARKUP)
    page.get_by_role("combobox", name="Listener").fill("<img")
    page.get_by_role("option", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"For {MARKUP}")
    assert page.locator("main img").count() == 0 and page.title() == "graphrec"
    expect(page.locator("#places")).to_be_hidden()
    expect(page.get_by_label("Songs")).to_be_disabled()


def test_the_page_asks_for_the_token(visit, demo, demo_db):
    with served(demo_db, Access(token=TOKEN)) as client:
        page, urls = visit(client, SHOWCASE), []
        page.on("request", lambda asked: urls.append(asked.url))
        page.locator("#token").fill("not-the-token")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That token was refused.")
        page.locator("#token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect_list(page, demo, user=SHOWCASE_USER, model="user")
        assert TOKEN not in " ".join([page.url, *urls])


def test_the_reference_lists_every_route_and_tries_one(visit, odd):
    page = visit(odd, "docs")
    paths = get(odd, "/openapi.json")["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    expect(page.get_by_role("heading", level=2)).to_have_text(routes)
    page.locator("input[name=id]").first.fill("AC/DC")
    page.keyboard.press("Enter")
    expect(page.locator("pre").first).to_contain_text("AC%2FDC/recommendations → 200")
