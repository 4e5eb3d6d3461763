import json
import re
from contextlib import contextmanager
from io import StringIO

import pytest
from rich.console import Console
from typer.testing import CliRunner

import graphrec
from graphrec.cli import app, bars
from graphrec.errors import InputError, ServiceError, SettingError
from graphrec.ingest.pulls import service
from graphrec.runtime import progress
from graphrec.writes import pulling
from tests.samples import write_table
from tests.stand_ins import standing_in

START = 1_700_000_000


@pytest.fixture
def services(monkeypatch):
    monkeypatch.setattr(service, "sleep", lambda seconds: None)
    with standing_in(monkeypatch) as running:
        yield running


@pytest.fixture
def embedded(tmp_path):
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        yield graph


def history(artist, count):
    return [(START + 300 * number, artist, f"Song {number % 7}") for number in range(count)]


def plays(graph):
    return {(user, artist): n for user, artist, n in graph.listening().artist_plays.rows()}


@pytest.mark.parametrize(
    ("db", "name"), [("embedded", "lastfm"), ("neo4j", "listenbrainz")], indirect=["db"]
)
def test_one_command_brings_a_social_graph(graph, db, services, name, tmp_path):
    graph.load(write_table(tmp_path / "local.csv", "user,artist", [("cy", "Other")]))
    services.listens = {"ann": history("Air", 300), "Bob": history("Low", 2), "dee": None}
    services.listens |= {"Cy": history("Elm", 1), "star": history("Star", 1)}
    for pair in ("ann Bob", "ann Cy", "ann dee", "Bob Cy", "Bob star"):
        services.befriend(*pair.split())
    services.follows.add(("ann", "star"))
    command = ["pull", name, "ANN", "--user", "me", "--friends", "--json", "--db", db]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    report, cy = json.loads(result.stdout), f"{name}:Cy"
    assert (report["stored"], list(report["matched"])) == (303 + 4, ["me"])
    assert plays(graph) == {
        ("me", "name:air"): 300,
        ("Bob", "name:low"): 2,
        ("cy", "name:other"): 1,
        (cy, "name:elm"): 1,
    }
    before = graph.listening()
    assert set(before.friendships.rows()) == {("Bob", "me"), ("Bob", cy), (cy, "me"), ("dee", "me")}
    assert graph.pull(name, "ann", friends=True).stored == 0
    assert graph.listening().equals(before)
    with pytest.raises(SettingError, match="already the user 'Bob'"):
        graph.pull(name, "bob", user="robert")


def test_a_failed_pull_keeps_what_it_fetched(embedded, services, monkeypatch):
    monkeypatch.setattr(pulling, "_LISTENS_A_WRITE", 400)
    services.listens["ann"] = history("Air", 1000)
    services.faults = dict.fromkeys(range(4, 10), (503, {"error": 11}, {}))
    with pytest.raises(ServiceError, match="tries"):
        embedded.pull("lastfm", "ann")
    assert plays(embedded) == {("ann", "name:air"): 600}
    services.served = 0
    assert embedded.pull("lastfm", "ann").stored == 400 and services.served < 520
    assert plays(embedded) == {("ann", "name:air"): 1000}


def test_round_times_do_not_make_one_history_two(embedded, services, monkeypatch):
    monkeypatch.setattr(pulling, "_LISTENS_A_WRITE", 200)
    looped = [(at + 10**6, *names) for at, *names in history("Low", 225)]
    services.listens["ann"] = history("Air", 75) + looped
    assert embedded.pull("lastfm", "ann").stored == 300
    assert embedded.listening().listens["has_seconds"].all()


def test_an_old_import_needs_everything_and_forgetting_starts_anew(embedded, services):
    services.listens["ann"] = history("Air", 3)
    embedded.pull("listenbrainz", "ann", user="me")
    services.listens["ann"].append((START - 10**8, "Low", "Old"))
    assert embedded.pull("listenbrainz", "ann", everything=True).stored == 1
    embedded.forget("me")
    assert embedded.listening().pulls.is_empty()
    with pytest.raises(InputError, match="unforget"):
        embedded.pull("listenbrainz", "ANN")
    embedded.unforget("me")
    assert embedded.pull("listenbrainz", "ann").stored == 4


def test_friends_who_were_forgotten_or_unfriended_are_not_pulled_back(embedded, services):
    services.listens = {name: history(name, 1) for name in ("ann", "bob", "cy")}
    services.befriend("ann", "bob")
    services.befriend("ann", "cy")
    embedded.pull("lastfm", "ann", friends=True)
    embedded.forget("bob")
    embedded.unfriend("ann", "cy")
    before, report = embedded.listening(), embedded.pull("lastfm", "ann", friends=True)
    assert {"user who was forgotten", "friendship that was ended"} <= report.skipped.keys()
    assert embedded.listening().equals(before)


def test_an_unknown_account_leaves_no_graph(embedded, services):
    with pytest.raises(ServiceError, match="no user 'nobody'"):
        embedded.pull("lastfm", "nobody", friends=True)
    assert not embedded.store.exists()


def test_the_share_covers_every_write_of_a_pull(embedded, services, monkeypatch):
    monkeypatch.setattr(pulling, "_LISTENS_A_WRITE", 200)
    newer = [(at + 10**6 + 1, artist, title) for at, artist, title in history("Low", 225)]
    services.listens = {"ann": history("Air", 75) + newer, "bob": history("Air", 1)}
    services.befriend("ann", "bob")
    matched = embedded.pull("lastfm", "ann", friends=True).matched["ann"]
    assert matched == {"known": 1, "artists": 2, "plays": 300, "known_plays": 75, "share": 0.25}


def test_an_account_finds_its_user_in_any_case(embedded, services, tmp_path):
    embedded.load(write_table(tmp_path / "local.csv", "user,artist", [("ann", "Low")]))
    services.listens["ann"] = history("Air", 2)
    with pytest.raises(SettingError, match="differ only in case"):
        embedded.pull("lastfm", "ann", user="ANN")
    assert not services.requests
    embedded.pull("lastfm", "Ann")
    assert plays(embedded) == {("ann", "name:low"): 1, ("ann", "name:air"): 2}


@pytest.mark.parametrize(("name", "figure"), [("lastfm", "100%"), ("listenbrainz", "1,200")])
def test_the_bar_shows_how_far_a_pull_is(embedded, services, name, figure):
    services.listens["ann"], console = history("Ada", 1200), Console(file=StringIO())

    @contextmanager
    def show_and_record(label, total):
        with bars.show_bar(label, total) as advance:
            yield advance
            console.print(bars._bars)

    with progress.show_on(show_and_record):
        embedded.pull(name, "ann")
    assert re.search(f"Fetching ann .* {figure} ", console.file.getvalue())
