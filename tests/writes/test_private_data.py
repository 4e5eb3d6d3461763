"""What must be gone is gone from the store's bytes, its models and its backups."""

import json
import re

import polars as pl
import pytest

import graphrec
from graphrec.runtime.progress import collect_notices
from tests.dump_files import NOW, listen, pack, to_parquet
from tests.samples import crowd, ids, listener, write_table
from tests.traces import traces

START = 1_735_732_800  # 2025-01-01 12:00
MBID = "0badc0de-0000-4000-8000-000000000000"
SECRETS = f"guilty|{MBID}"


def exports(folder, secret):
    plays = [("Band 1", "Song 1.0", False), (*secret, True), ("Band 2", "Song 2.0", False)]
    extended, account, scrobbles = [], [], []
    for number, (artist, song, private) in enumerate(plays):
        minute = f"2025-01-01T12:{4 * number + 4:02}"
        extended.append(
            {
                "ts": f"{minute}:07Z",
                "ms_played": 240_000,
                "master_metadata_album_artist_name": artist,
                "master_metadata_track_name": song,
                "incognito_mode": private,
            }
        )
        row = minute.replace("T", " "), artist, song, 240_000
        account.append(
            dict(zip(("endTime", "artistName", "trackName", "msPlayed"), row, strict=True))
        )
        scrobbles.append((START + 240 * number + 7, artist, song))
    (folder / "extended.json").write_text(json.dumps(extended))
    (folder / "account.json").write_text(json.dumps(account))
    write_table(folder / "lastfm.csv", "uts,artist,track", scrobbles)
    return [folder / name for name in ("account.json", "lastfm.csv")], [folder / "extended.json"]


@pytest.mark.parametrize(
    ("db", "order"),
    [("embedded", (0, 1)), ("neo4j", (0, 1)), ("embedded", (1, 0))],
    indirect=["db"],
)
def test_a_private_play_is_nowhere_in_either_order(graph, tmp_path, order):
    friends = write_table(tmp_path / "friends.csv", "user,friend", [("me", listener(1))])
    graph.load(crowd(tmp_path / "crowd"), friends)
    first, second = (exports(tmp_path, ("Guilty Pleasure", "Guilty Song"))[at] for at in order)
    graph.load(*first, user="me")
    graph.build("user", "item")
    report = graph.load(*second, user="me")
    assert (report.private_removed, report.skipped["private session"]) in ((2, 1), (0, 2))
    assert "guilty" not in traces(graph, tmp_path)
    assert graph.listening().song_plays.filter(user="me")["plays"].to_list() == [1, 1]
    assert "guilty" not in str(ids(graph.recommend(listener(1), model="user", beta=0.5, n=100)))


def test_listens_held_back_from_a_pause_return_with_the_extended_history(graph, tmp_path):
    play = {"ts": START + 7200, "ms_played": 240_000, "incognito_mode": True}
    play |= {"master_metadata_album_artist_name": "Guilty", "master_metadata_track_name": "Guilty"}
    (extended := tmp_path / "extended.json").write_text(json.dumps([play]))
    rows = [(START + 7, "Guilty", "Guilty (Live)"), (START + 7000, "Vinyl", "Side A")]
    scrobbles = write_table(tmp_path / "lastfm.csv", "uts,artist,track", rows)
    graph.load(extended, user="me")
    with collect_notices() as notices:
        assert graph.load(scrobbles, user="me").stored == 0
    assert "session: 2. To get those of other players back" in notices[0]
    assert graph.load(extended, scrobbles, user="me").stored == 1
    assert graph.load(scrobbles, user="me").private_removed == 0
    assert graph.listening().artists["name"].to_list() == ["Vinyl"]
    assert "guilty" not in traces(graph, tmp_path)


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 2, 0)])
def test_exports_under_two_names_share_their_sessions(tmp_path, order):
    unmarked, (extended,) = exports(tmp_path, ("Guilty Pleasure", "Song 3.0"))
    earlier = [(START - 300 * number, "Band 1", f"Old {number}") for number in range(1, 30)]
    keys = "ts", "master_metadata_album_artist_name", "master_metadata_track_name"
    streams = [dict(zip(keys, row, strict=True), ms_played=200_000) for row in earlier]
    extended.write_text(json.dumps(streams + json.loads(extended.read_text())))
    loads = [
        (extended, "me"),
        (unmarked[1], "my other name"),
        (write_table(tmp_path / "earlier.csv", "uts,artist,track", earlier), "my other name"),
    ]
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        graph.load(crowd(tmp_path / "crowd"))
        before = graph.listening().song_plays.height
        for path, user in map(loads.__getitem__, order):
            graph.load(path, user=user)
        assert "guilty" not in traces(graph, tmp_path)
        assert graph.listening().song_plays.height == before + 2 * 31


@pytest.mark.parametrize("order", [1, -1])
def test_ones_own_scrobbles_in_a_dump_lose_their_private_plays(tmp_path, order):
    plays = [("Band 1", f"Song {number}") for number in range(24)]
    plays[10:12] = ("Guilty Pleasure", "Song"), ("Band 1", "Guilty Song")
    keys = "master_metadata_album_artist_name", "master_metadata_track_name"
    streams = [
        dict(zip(keys, play, strict=True), ts=NOW + 200 * (at + 1), ms_played=200_000)
        | {"incognito_mode": "Guilty" in str(play)}
        for at, play in enumerate(plays)
    ]
    (tmp_path / "extended.json").write_text(json.dumps(streams))
    listens = [listen(1, 200 * at, *play) for at, play in enumerate(plays)]
    dump = pack(tmp_path / "dump.tar", {"0.parquet": to_parquet([*listens, listen(2, 2000)])})
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        for path in (dump, tmp_path / "extended.json")[::order]:
            graph.load(path, user=None if path == dump else "me")
        assert "guilty" not in traces(graph, tmp_path)
        counts = dict(graph.listening().listens["user"].value_counts().rows())
        assert counts == {"me": 22, "lb-dump:1": 22, "lb-dump:2": 1}


def test_a_private_play_of_a_known_song_leaves_no_old_page_behind(graph, tmp_path):
    rows = [
        ("bob", "Air", "Talisman"),
        ("bob", "Band 1", "Song 1.0"),
        ("bob", "Band 2", "Song 2.0"),
    ]
    graph.load(write_table(tmp_path / "crowd.csv", "user,artist,song", rows))
    unmarked, extended = exports(tmp_path, ("Air", "Talisman"))
    graph.load(*unmarked, user="me")
    listen = "('me', 'name:air', 'name:air/talisman'"
    assert listen in traces(graph, tmp_path)
    graph.load(*extended, user="me")
    assert listen not in traces(graph, tmp_path)


@pytest.mark.parametrize(
    ("db", "pair"),
    [("embedded", ("Band 1", "Guilty Pleasure")), ("neo4j", ("Guilty Pleasure", "Band 1"))],
    indirect=["db"],
)
def test_forgetting_takes_back_a_merged_name_and_an_mbid(graph, tmp_path, pair):
    rows = [("me", "Guilty Pleasure", "", "Song 1.0"), ("me", "Band 2", MBID, "Song 2.0")]
    mine = write_table(tmp_path / "mine.csv", "user,artist,artist_mbid,song", rows)
    graph.load(crowd(tmp_path / "crowd"))
    before = graph.listening()
    graph.load(mine)
    graph.build("item")
    graph.merge_artists(*pair)
    assert set(re.findall(SECRETS, traces(graph, tmp_path))) == {"guilty", MBID}
    graph.forget("me")
    assert not re.search(SECRETS, traces(graph, tmp_path))
    assert graph.unforget("me")
    assert graph.listening().equals(before)


def test_forget_clears_the_listens_of_a_user_deleted_in_browser(neo4j_db, neo4j_server, tmp_path):
    rows = [("me", "Guilty Pleasure", START), ("bob", "Air", START)]
    with graphrec.open(neo4j_db) as graph, neo4j_server.driver() as browser:
        graph.load(write_table(tmp_path / "l.csv", "user,artist,time", rows))
        browser.execute_query("MATCH (u:User {id: 'me'}) DETACH DELETE u")
        graph.forget("me")
        graph.unforget("me")
        pages = browser.execute_query("MATCH (page:GraphRecLedger) RETURN page.data").records
        assert [pl.read_parquet(data)["user"].to_list() for (data,) in pages] == [["bob"]]
        assert graph.listening().artists["name"].to_list() == ["Air"]
