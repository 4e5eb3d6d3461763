"""Members' events reach the graph once, in order, and what they take back leaves no trace."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import graphrec
from graphrec.data.events import Settings
from graphrec.errors import InputError, NotFoundError
from graphrec.runtime.progress import collect_notices
from graphrec.store.inbox import faulty, members, secrets
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.events import add_event, count_backlog
from graphrec.store.settings import read_stored_settings
from graphrec.writes import building, folding, forgetting
from graphrec.writes.folding import fold
from tests.samples import write_table
from tests.traces import traces
from tests.writes.events import START, draw_events, item, listens
from tests.writes.test_private_data import START as PRIVATE_START
from tests.writes.test_private_data import exports

embedded = pytest.mark.parametrize("db", ["embedded"], indirect=True)


class Crash(BaseException):
    pass


def crash(*_):
    raise Crash


def join(graph, *users):
    for user in users:
        members.add_member(graph.store.inbox, user, Settings())
    return graph.store.inbox


def inbox_bytes(inbox):
    files = inbox.path.parent.glob(f"{inbox.path.name}*")
    return b"".join(path.read_bytes() for path in files if path.is_file()).decode("latin-1").lower()


def load_crowd(graph, folder):
    rows = [(f"u{u}", f"Band {(u + a) % 9}", a + 1) for u in range(8) for a in range(4)]
    graph.load(write_table(folder / "crowd.csv", "user,artist,plays", rows))


def test_commands_cover_the_inbox_from_an_empty_graph(graph, db, tmp_path):
    assert fold(graph.store) == 0
    assert not graph.store.inbox.exists()
    inbox = join(graph, "ann", "bob", "cy")
    add_event(inbox, "ann", "listens", listens(("Air", "One", 0), ("Low", "Two", 300)))
    add_event(inbox, "bob", "know", item("air", known=True))
    add_event(inbox, "bob", "mark", item("AIR", mark="love"))
    add_event(inbox, "bob", "friend", {}, "ann")
    members.change_settings(inbox, "bob", {"sharing": "nobody"})
    with graphrec.open(db, read_only=True) as reader:
        for _ in range(2):  # with no graph, and then over one
            waiting = count_backlog(inbox)[:2]
            counts, tables = reader.stats(), reader.listening()
            graph.load(write_table(tmp_path / "a.csv", "user,artist", [("x", "Y")]), dry_run=True)
            assert count_backlog(inbox)[:2] == waiting
            assert graph.stats() == counts
            assert graph.listening().equals(tables)
            add_event(inbox, "ann", "listens", listens(("Air", "One", 0), ("Air", "One", 600)))
    assert (counts.users, counts.plays, counts.friendships) == (3, 4, 1)
    assert [found.name for found in graph.recommend("bob")] == ["Low"]
    assert len(graph.recommend("cy")) == 2
    stored = graph.store.read(read_stored_settings)
    assert stored == {"ann": Settings(), "bob": Settings("nobody"), "cy": Settings()}
    assert fold(graph.store) == 0


@embedded
def test_a_crash_between_commit_and_drop_repeats_nothing(graph, monkeypatch):
    inbox, draw = join(graph, "ann", "bob"), random.Random(0)
    for event in draw_events(draw, 14):
        add_event(inbox, *event[1:])
    with graphrec.open(graph.store.name, read_only=True) as reader:
        whole = reader.listening()
    for _ in range(2):
        with monkeypatch.context() as patch, pytest.raises(Crash):
            patch.setattr(folding, "_LISTENS_A_WRITE", draw.randint(4, 7))
            patch.setattr(folding, "drop_events", crash)
            fold(graph.store)
    assert 0 < fold(graph.store) < 16
    assert graph.listening().equals(whole)
    assert count_backlog(inbox) == (0, 0, 0)


def test_a_deleted_listen_and_a_departed_member_leave_no_bytes(graph, tmp_path, monkeypatch):
    load_crowd(graph, tmp_path)
    inbox = join(graph, "zebedee", "bob")
    server = Inbox(inbox.path)
    token = secrets.issue(server, "token", "zebedee")
    add_event(server, "bob", "listens", listens(("Guilty", "Pleasure", 0), ("Band 1", "A", 300)))
    add_event(server, "zebedee", "listens", listens(("Obscurity", "Rare", 0), ("Band 1", "A", 9)))
    add_event(server, "bob", "friend", {}, "zebedee")
    graph.build("item", "als")
    graph.export(tmp_path / "old")
    built = graph.store.state().models["artist/als"].token
    add_event(server, "bob", "listens", listens(("Guilty Too", "Newer", 900)))
    fold(graph.store)
    add_event(server, "bob", "delete", item("Guilty Too", "Newer", time=START + 900))
    fold(graph.store)
    assert graph.store.state().models["artist/als"].token == built  # it never knew that artist
    add_event(server, "bob", "listens", listens(("Guilty Too", "Pending", 1800)))
    add_event(server, "bob", "delete", item("Guilty", "Pleasure", time=START))
    add_event(server, "bob", "delete", item("Guilty Too", "Pending", time=START + 1800))
    assert "guilty" not in traces(graph, tmp_path) + inbox_bytes(inbox)
    assert graph.store.state().models["artist/item"].outdated

    add_event(server, "zebedee", "listens", listens(("Obscurity Too", "Rare", 900)))
    upload = Path(f"{inbox.path}.uploads") / "of-zebedee"
    upload.mkdir(parents=True)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(forgetting, "erase_if_due", crash)
        graph.forget("zebedee")
    assert not secrets.find_owner(server, "token", token)
    assert not upload.exists()
    report = graph.load(tmp_path / "old")
    assert {"user who was forgotten", "listen that was deleted"} <= report.skipped.keys()
    left = traces(graph, tmp_path) + inbox_bytes(inbox)
    assert not [word for word in ("zebedee", "obscurity", "guilty") if word in left]


@embedded
def test_a_member_who_only_waits_can_be_forgotten_and_come_back(graph, tmp_path):
    inbox = join(graph, "ann", "bob")
    add_event(inbox, "ann", "listens", listens(("Air", "One", 0)))
    graph.forget("ann")
    with pytest.raises(NotFoundError):
        graph.forget("typo")
    assert "typo" not in inbox_bytes(inbox)
    assert graph.listening().users["id"].to_list() == ["bob"]
    old = write_table(tmp_path / "old.csv", "artist", [("Air",)])
    with pytest.raises(InputError, match="unforget"):
        graph.load(old, user="Ann")
    assert (graph.unforget("ann"), graph.unforget("ann")) == (True, False)
    graph.load(old, user="ann")

    members.depart(inbox, "ann")
    add_event(join(graph, "ann"), "ann", "listens", listens(("Low", "Two", 0)))
    tables = graph.listening()
    assert tables.artist_plays.rows() == [("ann", "name:low", 1)]
    assert tables.tombstones.is_empty()

    inbox.close()
    inbox.path.rename(tmp_path / "elsewhere")
    with collect_notices() as notices:
        graph.forget("bob")
    assert "GRAPHREC_INBOX" in notices[-1]
    assert not Path(inbox.path).exists()


@embedded
@pytest.mark.parametrize("spans_first", [False, True])
def test_a_scrobble_that_proves_private_leaves_no_bytes_in_the_inbox(graph, tmp_path, spans_first):
    inbox, (_, (history,)) = join(graph, "ann"), exports(tmp_path, ("Guilty", "Pleasure"))
    if spans_first:
        graph.load(history, user="ann")
    scrobble = {"artist": "Guilty", "song": "Pleasure", "time": PRIVATE_START + 247}
    add_event(inbox, "ann", "listens", {"listens": [scrobble]})
    if not spans_first:
        graph.load(history, user="ann")
    assert "guilty" not in traces(graph, tmp_path) + inbox_bytes(inbox)


def test_writes_go_on_while_an_erasure_waits_for_a_long_read(tmp_path, monkeypatch):
    reader, writer, eraser = (Inbox(tmp_path / "inbox") for _ in range(3))
    members.add_member(writer, "ann", Settings())
    monkeypatch.setattr("graphrec.store.inbox.database._SECONDS_FOR_THE_LOCK", 60)
    with ThreadPoolExecutor(1) as pool:
        with reader.reading():  # as a member's download does
            emptied = pool.submit(eraser.empty_log)
            for _ in range(3):
                time.sleep(0.05)
                add_event(writer, "ann", "listens", listens(("Air", "One", 0)))
        assert emptied.result()


def build_while(graph, monkeypatch, write, *specs):
    """How many times the models were fitted, with another's write during the first."""
    fits, fit = [], building._fit_plan

    def interrupt(*arguments):
        fits.append(True)
        if len(fits) == 1:
            monkeypatch.setattr(building, "_fit_plan", fit)
            write()
            monkeypatch.setattr(building, "_fit_plan", interrupt)
        fit(*arguments)

    monkeypatch.setattr(building, "_fit_plan", interrupt)
    graph.build(*specs)
    monkeypatch.setattr(building, "_fit_plan", fit)
    return len(fits)


def test_a_build_keeps_what_came_meanwhile_and_not_what_went(graph, tmp_path, monkeypatch):
    load_crowd(graph, tmp_path)

    def write():
        add_event(join(graph, "ann"), "ann", "listens", listens(("Band 1", "A", 0)))
        graph.merge_artists("Band 1", "Band 2")
        graph.build("user")
        graph.remember("als:factors=2")

    assert build_while(graph, monkeypatch, write, "item") == 1
    state = graph.store.state()
    assert state.models["artist/item"].revision < state.models["artist/user"].revision
    assert state.models["artist/item"].outdated
    assert len(set(state.builds)) == 2
    assert "artist/als" in state.tuned
    assert graph.check().whole
    with graphrec.open(graph.store.name, read_only=True) as reader:
        assert not reader.recommend("ann", model="item")[0].fallback

    assert build_while(graph, monkeypatch, lambda: graph.forget("u3"), "user", "als") == 2
    assert "u3" not in str(graph.similar("user", "u4", n=20))


@embedded
def test_an_event_that_fails_is_kept_for_another_try(graph, monkeypatch):
    inbox = join(graph, "ann")
    add_event(inbox, "ann", "listens", listens(("Air", "One", 0)))
    add_event(inbox, "ann", "settings", Settings("nobody")._asdict())
    with monkeypatch.context() as patch, collect_notices() as notices:
        patch.setattr("graphrec.ingest.merging.events.merge", lambda *_, **__: 1 / 0)
        assert graph.stats().plays == 0
    assert "cannot be folded" in notices[0] and faulty.count_faulty(inbox) == 1
    assert graph.store.read(read_stored_settings)["ann"].sharing == "nobody"
    faulty.retry_faulty(inbox)
    assert len(graph.listening().listens) == 1 and faulty.count_faulty(inbox) == 0
