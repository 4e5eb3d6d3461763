"""Paging, limits and errors, against stand-ins."""

import logging
import os
from contextlib import closing
from itertools import islice

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphrec.errors import ServiceError, SettingError
from graphrec.ingest.pulls import listenbrainz, open_service, service
from graphrec.ingest.pulls.history import NOTHING, fetch_history
from tests.stand_ins import KEY, standing_in

START = 1_700_000_000
BOTH = pytest.mark.parametrize("name", ["lastfm", "listenbrainz"])


@pytest.fixture
def waits(monkeypatch):
    """The seconds slept, on a clock that only sleeping moves."""
    slept = []
    monkeypatch.setattr(service, "sleep", slept.append)
    monkeypatch.setattr(service, "monotonic", lambda: sum(slept))
    return slept


@pytest.fixture
def services(monkeypatch, waits):
    with standing_in(monkeypatch) as running:
        yield running


def history(count, start=START):
    return [(start + number // 3 * 200, "Air", f"Song {number}") for number in range(count)]


def fetch(name, pulled=NOTHING, pages=None, account="ann"):
    with closing(open_service(name)) as api:
        fetched = list(islice(fetch_history(api, account, pulled), pages))
    rows = [row for page, _ in fetched for row in page.rows]
    return sorted((int(row["time"]), row["artist"], row["song"]) for row in rows), fetched[-1][1]


@BOTH
@pytest.mark.parametrize("count", [0, 1, 201, 2000])
def test_a_history_arrives_whole_and_once(services, name, count):
    services.listens["ann"] = history(count)
    assert fetch(name)[0] == sorted(history(count))


@BOTH
def test_a_later_pull_asks_for_what_is_new_or_came_late(services, name):
    services.listens["ann"] = old = history(1500)
    _, pulled = fetch(name)
    new = [(old[-40][0] + 7, "Late", "Song"), *history(1100, START + 10**6)]
    services.listens["ann"], services.served = old + new, 0
    rows, pulled = fetch(name, pulled)
    assert set(new) <= set(rows) and services.served < len(new) + 120
    services.served = 0
    assert fetch(name, pulled)[1] == pulled and services.served < 120


@BOTH
def test_a_pull_goes_on_where_it_stopped(services, name):
    services.listens["ann"] = history(2500)
    first, pulled = fetch(name, pages=2)
    services.listens["ann"] += history(5, START + 10**6)
    rest, pulled = fetch(name, pulled)
    assert {*first, *rest} == set(services.listens["ann"]) and pulled.oldest is None
    assert len(first) + len(rest) < 2505 + 120


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(1, 4), max_size=8), st.booleans())
def test_no_page_boundary_loses_a_listen_of_its_second(services, monkeypatch, sizes, forwards):
    monkeypatch.setattr(listenbrainz, "_PAGE", 4)
    rows = [(START + at, "Air", f"Song {n}") for at, size in enumerate(sizes) for n in range(size)]
    services.listens["ann"] = rows
    assert fetch("listenbrainz", NOTHING._replace(newest=int(forwards)))[0] == rows


def test_lastfm_is_asked_under_five_times_a_second(services, waits):
    services.listens["ann"] = history(1000)
    fetch("lastfm")
    assert len(waits) == 5 and min(waits[1:]) > 0.2


@pytest.mark.parametrize(
    ("name", "fault", "seconds"),
    [
        *(("lastfm", (200, {"error": code, "message": "x"}, {}), 1) for code in (8, 11, 16, 29)),
        ("lastfm", (400, b"<html>", {}), 1),
        ("lastfm", (200, b'{"recenttracks": {"tr', {}), 1),
        ("listenbrainz", (None, None, {}), 1),
        ("listenbrainz", (503, {"code": 503, "error": "x"}, {"Retry-After": "30"}), 30),
        ("listenbrainz", (429, {"code": 429, "error": "x"}, {"X-RateLimit-Reset-In": "7"}), 8),
    ],
)
def test_a_passing_fault_is_waited_out(services, waits, name, fault, seconds):
    services.listens["ann"], services.faults[2] = history(1200), fault
    assert fetch(name)[0] == sorted(history(1200))
    assert waits[2] == pytest.approx(seconds)


def test_a_spent_allowance_is_waited_for(services, waits):
    services.listens["ann"] = []
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset-In": "4"}
    services.faults[1] = 200, {"following": []}, spent
    with closing(open_service("listenbrainz")) as api:
        api.list_friends("ann")
    assert waits == [0, 5]


@pytest.mark.parametrize(
    ("name", "fault", "cause", "tries"),
    [
        ("lastfm", (403, {"error": 10}, {}), "refuses the key in LASTFM_API_KEY", 1),
        ("lastfm", (403, {"error": 26}, {}), "refuses the key", 1),
        ("lastfm", (403, {"error": 17}, {}), "private", 1),
        ("lastfm", (404, {"error": 6}, {}), "no user 'ann'", 1),
        ("lastfm", (500, {"error": 8, "message": KEY}, {}), "last of 6 tries", 6),
        ("listenbrainz", (404, {"error": "x"}, {}), "no user 'ann'", 1),
        ("listenbrainz", (401, {"error": "x"}, {}), "LISTENBRAINZ_TOKEN", 1),
        ("listenbrainz", (302, {}, {"Location": "/elsewhere"}), "status 302", 1),
        ("listenbrainz", (429, {}, {"X-RateLimit-Reset-In": "86400"}), "wait 1,440 minutes", 1),
    ],
)
def test_a_lasting_fault_is_named_without_the_key(services, name, fault, cause, tries):
    services.faults = dict.fromkeys(range(1, 9), fault)
    with pytest.raises(ServiceError, match=cause) as raised:
        fetch(name)
    assert len(services.requests) == tries and KEY not in str(raised.value)


@BOTH
@pytest.mark.parametrize("account", ["a/b?c=d&e #f", "..", "坂本"])
def test_a_name_stays_text(services, name, account):
    services.listens[account] = history(2)
    assert fetch(name, account=account)[0] == history(2)


def test_what_the_environment_lacks_is_named(monkeypatch):
    with pytest.raises(SettingError, match="Set LASTFM_API_KEY"):
        open_service("Last.fm")
    with pytest.raises(SettingError, match="lastfm or listenbrainz"):
        open_service("spotify")
    with pytest.raises(ServiceError, match="GRAPHREC_LISTENBRAINZ_URL"):
        fetch("listenbrainz")


def test_a_program_that_logs_everything_never_logs_the_key(services, caplog):
    services.listens["ann"] = history(2)
    with caplog.at_level(logging.DEBUG):
        assert fetch("lastfm")[0] == history(2)
    assert caplog.text and KEY not in caplog.text


@pytest.mark.parametrize(("name", "end"), [("lastfm", "/2.0/"), ("listenbrainz", "/1")])
def test_an_address_may_end_in_the_version(services, monkeypatch, name, end):
    setting = f"GRAPHREC_{name.upper()}_URL"
    monkeypatch.setenv(setting, os.environ[setting] + end)
    services.listens["ann"] = history(2)
    assert fetch(name)[0] == history(2)


def test_a_second_that_overflows_a_page_is_told_of(services, monkeypatch, caplog):
    monkeypatch.setattr(listenbrainz, "_PAGE", 2)
    services.listens["ann"] = history(4)
    with caplog.at_level(logging.INFO, "graphrec"):
        assert len(fetch("listenbrainz")[0]) == 3
    assert caplog.text.count("in one second") == 1
