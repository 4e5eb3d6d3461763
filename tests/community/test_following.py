"""Accounts that members follow, on stand-ins for the services."""

import json

import pytest

from graphrec.community.tasks import following
from graphrec.errors import ServiceError, TooLargeError
from graphrec.store.inbox import accounts, members
from graphrec.writes.folding import fold
from tests.community.test_uploads import pack, upload
from tests.stand_ins import KEY, standing_in
from tests.web.members import post
from tests.web.serving import get


@pytest.fixture
def services(monkeypatch):
    with standing_in(monkeypatch) as services:
        services.listens["Shared"] = make_listens(range(3))
        yield services


def make_listens(numbers):
    return [(1_600_000_000 + 1000 * number, "Low", f"Song {number}") for number in numbers]


def pull_due(home):
    turns = 0
    while due := accounts.list_due(home.inbox):
        following.follow(home.store, due[0])
        turns += 1
    return turns


def count_listens(home):
    return dict(home.graph.listening().listens["user"].value_counts().rows())


def describe(member):
    (account,) = get(member, "/api/me/sources")["accounts"]
    return account["state"], account["message"]


@pytest.fixture(autouse=True)
def _one_round(monkeypatch):
    monkeypatch.setattr(following, "SECONDS_A_ROUND", 2**40)


def test_two_members_follow_one_account_and_learn_nothing_of_each_other(home, services):
    home.graph.pull("listenbrainz", "shared", user="cat")
    for member in (home.ann, home.bob):
        post(member, "/api/me/accounts", service="listenbrainz", account=" shared ")
        assert describe(member) == ("waiting", "")
    pull_due(home)
    assert describe(home.ann) == describe(home.bob) == ("following", "")

    post(home.bob, "/api/me/accounts", service="listenbrainz", account=None)
    services.listens["Shared"] += make_listens([3])
    home.inbox.rows("UPDATE accounts SET due = 0")
    pull_due(home)
    assert count_listens(home) == {"ann": 4, "bob": 3, "cat": 3}
    assert home.graph.listening().pulls["user"].to_list() == ["cat"]


def test_a_long_history_comes_in_turns_and_outlasts_a_refusal(home, services, monkeypatch):
    monkeypatch.setattr(following, "_LISTENS_A_TURN", 100)
    services.listens["Shared"] = make_listens(range(450))
    services.faults[2] = 403, {"error": 26, "message": KEY}, {}
    post(home.ann, "/api/me/accounts", service="lastfm", account="shared")
    with pytest.raises(ServiceError):
        pull_due(home)
    state, message = describe(home.ann)
    assert state == "failed" and "KEY" not in message and KEY not in message
    assert count_listens(home) == {"ann": 200}
    assert pull_due(home) > 1
    assert (describe(home.ann), count_listens(home)) == (("following", ""), {"ann": 450})


def test_a_member_is_told_what_cannot_be_followed(home, services, monkeypatch):
    post(home.ann, "/api/me/accounts", service="listenbrainz", account="../nobody")
    assert pull_due(home) == 1
    assert describe(home.ann) == ("failed", "ListenBrainz has no user '../nobody'.")

    monkeypatch.delenv("LASTFM_API_KEY")
    assert get(home.ann, "/api/me/sources")["services"] == ["listenbrainz"]
    good = {"service": "listenbrainz", "account": "shared"}
    for change in ({"service": "lastfm"}, {"account": " "}, {"account": "a\nb"}, {"friends": True}):
        assert home.ann.post("/api/me/accounts", json=good | change).status_code == 422


def test_a_member_who_leaves_during_a_pull_does_not_come_back(home, services, monkeypatch):
    def leave_first(*arguments, check=following.check_listens):
        members.depart(home.inbox, "ann")
        fold(home.store)
        home.graph.invite("ann")  # somebody else of that name
        return check(*arguments)

    monkeypatch.setattr(following, "check_listens", leave_first)
    post(home.ann, "/api/me/accounts", service="listenbrainz", account="shared")
    assert pull_due(home) == 1
    assert count_listens(home) == {}


def test_a_history_that_cannot_be_loaded_holds_up_no_playlist(home, services, monkeypatch):
    def refuse(*_, **__):
        raise TooLargeError("Storing these rows needs more memory.")

    monkeypatch.setattr(following, "load", refuse)
    post(home.ann, "/api/me/accounts", service="listenbrainz", account="shared")
    with pytest.raises(TooLargeError):
        pull_due(home)
    assert describe(home.ann)[0] == "failed" and not accounts.list_catching_up(home.inbox)


def test_a_member_is_told_of_listens_that_were_held_back_and_can_get_them(home, services):
    play = {"ts": 1_600_002_500, "ms_played": 200_000, "incognito_mode": True}
    play |= {"master_metadata_track_name": "Song 2", "master_metadata_album_artist_name": "Low"}
    files = {"Streaming_History_Audio.json": json.dumps([play])}
    assert upload(home, pack(files), "spotify.zip")[0] == "loaded"
    post(home.ann, "/api/me/accounts", service="listenbrainz", account="Shared")
    pull_due(home)
    state, message = describe(home.ann)
    assert state == "following" and "one zip" in message and count_listens(home) == {}

    files["listens.jsonl"] = "\n".join(
        json.dumps({"listened_at": time, "track_metadata": {"artist_name": by, "track_name": song}})
        for time, by, song in services.listens["Shared"]
    )
    assert upload(home, pack(files), "both.zip")[0] == "loaded"
    assert sorted(home.graph.listening().songs["title"]) == ["Song 0", "Song 1"]
