"""A crowd with only artists, and a library."""

import json
import shutil
from collections import Counter
from datetime import date, timedelta
from functools import partial
from itertools import pairwise, permutations
from random import Random

import numpy as np
import pytest
from typer.testing import CliRunner

import graphrec
from graphrec.cli import app
from graphrec.errors import DataError, ServiceError, SettingError
from graphrec.playlists.choosing import take_varied
from graphrec.playlists.ordering import find_path
from graphrec.results import Recommendation
from graphrec.runtime.progress import collect_notices
from tests.audio_files import write_audio
from tests.samples import ids, write_table
from tests.subsonic_servers import PASSWORDS, SONGS
from tests.web.serving import served

MONDAY = date(2026, 3, 2)
WEEK = {"model": "user", "n": 6, "date": MONDAY}


def later(weeks):
    return WEEK | {"date": MONDAY + timedelta(weeks=weeks)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Each of the crowd plays five bands in a row of a ring. `full.lbug` has the library too."""
    folder = tmp_path_factory.mktemp("weekly")
    users = {"ann": (0, 2), "bob": (6, 2), **{f"stranger-{n}": (n, 5) for n in range(12)}}
    rows = [
        (user, f"Band {(start + step) % 12:02}", 9 - step)
        for user, (start, length) in users.items()
        for step in range(length)
    ]
    write_table(folder / "plays.csv", "user,artist,plays", rows)
    write_table(folder / "friends.csv", "user,friend", [("ann", "stranger-0")])
    for artist, title, _, genre in SONGS:
        write_audio(folder / "music" / artist / f"{title}.mp3", artist, title, genre=genre)
    with graphrec.open(folder / "bare.lbug") as graph:
        graph.load(folder / "plays.csv", folder / "friends.csv")
        graph.build("user")
    with graphrec.open(shutil.copy(folder / "bare.lbug", folder / "full.lbug")) as graph:
        graph.library_scan(folder / "music")
    return folder


@pytest.fixture
def bare(home, tmp_path):
    with graphrec.open(shutil.copy(home / "bare.lbug", tmp_path)) as graph:
        yield graph


@pytest.fixture
def full(home, tmp_path):
    with graphrec.open(shutil.copy(home / "full.lbug", tmp_path)) as graph:
        yield graph


def test_a_week_keeps_its_playlist_less_what_is_hidden_or_removed(bare, home, tmp_path):
    music = shutil.copytree(home / "music", tmp_path / "music")
    bare.library_scan(music)
    first = bare.playlist("ann", **WEEK, out=music / "week.m3u8")
    lines = (music / "week.m3u8").read_text().splitlines()
    assert [str(music / line) for line in lines if line[0] != "#"] == [t.location for t in first]
    assert len(first) == 6 and "stranger-1" not in str(first)
    for track in first:
        assert sum(why.contribution for why in track.because) == pytest.approx(track.score)
    assert [model.behind for model in bare.stats().models] == [0]

    heard = [("ann", track.artist, track.name, 50) for track in first]
    bare.load(write_table(tmp_path / "new.csv", "user,artist,song,plays", heard))
    bare.build("user")
    assert bare.playlist("ann", **WEEK | {"date": "2026-03-08"}) == first

    bare.hide("ann", first[0].artist)
    bare.hide("ann", f"{first[1].artist} - {first[1].name}")
    (music / first[2].location).unlink()
    bare.library_scan(music)
    rest = [track for track in first[3:] if track.artist != first[0].artist]
    assert ids(bare.playlist("ann", **WEEK)) == ids(rest) and bare.check().whole


def test_neo4j_gives_and_remembers_the_same_playlists(neo4j_db, home, tmp_path):
    rows = [("me", "Band 02", "Private"), *((user, "Band 03", "Shared") for user in ("me", "you"))]
    songs = write_table(tmp_path / "me.csv", "user,artist,song", rows)

    def play(db):
        with graphrec.open(db) as graph:
            graph.load(home / "plays.csv", songs)
            weeks = [graph.playlist("ann", **WEEK | {"model": "popular"})]
            graph.library_scan(home / "music")
            weeks += (graph.playlist("ann", **later(n) | {"model": "popular"}) for n in (1, 2, 1))
        return weeks

    shared, first, second, again = weeks = play(neo4j_db)
    assert [track.name for track in shared] == ["Shared"] and weeks == play(tmp_path / "graph")
    assert first == again and len({*ids(first), *ids(second)}) == 12


def test_later_weeks_repeat_only_when_nothing_else_is_left(full):
    weeks = [full.playlist("ann", **later(week) | {"n": 9}) for week in range(5)]
    assert all(max(Counter(track.artist for track in week).values()) <= 2 for week in weeks)
    offered = [song for week in weeks[:3] for song in ids(week)]
    assert len(set(offered)) == 27 and len({*offered, *ids(weeks[3])}) > 33
    assert len(weeks[4]) == 9 and not {*ids(weeks[4])} & {*ids(weeks[3]), *ids(weeks[2])}


def test_who_has_heard_nearly_all_of_the_library_gets_full_and_fresh_weeks(full, tmp_path):
    rows = [("me", artist, title, 3) for artist, title, *_ in SONGS[2:]]
    full.load(write_table(tmp_path / "me.csv", "user,artist,song,plays", rows))
    first, second = (full.playlist("me", **later(week)) for week in (0, 1))
    assert {"Song 00-0", "Song 00-1"} < {track.name for track in first}
    assert len({*ids(first), *ids(second)}) == 12
    assert {track.explanation() for track in second} == {"a favourite"}


def test_recommend_the_api_and_a_read_only_graph_remember_nothing(full):
    before = full.store.state()
    songs = full.recommend("ann", model="user", level="song", n=4)
    artists = full.recommend("ann", model="user", n=4)
    assert [(s.artist, s.because) for s in songs] == [(a.name, a.because) for a in artists]
    everyone = full.recommend_all(model="user", level="song", n=4)
    assert everyone.filter(user="ann")["id"].to_list() == ids(songs)
    with served(full.store.name) as client:
        listed = client.get("/api/users/ann/recommendations?level=song&n=4").json()
        preview = client.get(f"/api/users/ann/playlist?n=6&date={MONDAY}")
        blend = client.get("/api/playlist?user=ann&user=bob&n=4").json()
        assert {song["because"][0]["id"] for song in blend} == {"ann", "bob"}
        assert "stranger-" not in client.get("/api/users/stranger/playlist").text
    assert [song["id"] for song in listed] == ids(songs) and full.store.state() == before
    assert [song["id"] for song in preview.json()] == ids(full.playlist("ann", **WEEK))
    assert ".mp3" not in preview.text and "stranger-1" not in preview.text


def test_steering_holds_for_every_song(full):
    tracks = full.playlist("ann", **WEEK | {"n": 30}, tag="jazz", unlike=["Band 03", "Song 06-0"])
    assert Counter(track.artist for track in tracks) == {"Band 00": 2, "Band 06": 2, "Band 09": 2}
    assert "Song 06-0" not in [track.name for track in tracks]
    assert {t.explanation() for t in tracks if t.artist == "Band 00"} == {"more by Band 00"}


def test_a_blend_serves_both_in_any_order_and_goes_with_either(full):
    full.hide("bob", "Band 02")
    tracks = full.playlist(["bob", "ann"], **WEEK)
    assert full.playlist(["ann", "bob"], **WEEK) == tracks
    assert {t.because[0].id for t in tracks} == {"ann", "bob"}
    assert "Band 02" not in {t.artist for t in tracks}
    full.forget("bob")
    assert full.listening().playlists.is_empty() and full.listening().reasons.is_empty()


def test_playlists_follow_merges_and_backups_and_go_with_forget(full, tmp_path):
    first = full.playlist("ann", **WEEK)
    assert "stranger-0" in str(first)
    full.playlist("bob", **WEEK)
    full.merge_artists("Band 06", first[0].artist)
    merged = full.playlist("ann", **WEEK)
    assert [t.name for t in merged] == [t.name for t in first] and merged[0].artist == "Band 06"
    full.export(tmp_path / "backup")
    with graphrec.open(tmp_path / "restored.lbug") as restored:
        restored.load(tmp_path / "backup")
        assert restored.playlist("ann", **WEEK) == merged
        restored.unfriend("ann", "stranger-0")
        assert "stranger-0" not in str(restored.playlist("ann", **WEEK))
    full.forget("stranger-0")
    full.forget("bob")
    kept = full.listening()
    assert set(kept.playlists["user"]) == {"ann"} and kept.reasons["friend"].is_null().all()
    assert set(kept.reasons["playlist"]) == set(kept.playlists["playlist"])


def test_a_song_with_one_listener_goes_only_to_their_friends(bare, tmp_path):
    for ask in (partial(bare.playlist, "ann"), bare.playlist_all):
        with pytest.raises(DataError, match="no library"):
            ask(**WEEK)
    rows = [("me", artist, "Private", 3) for artist in ("Band 00", "Band 02", "Only Mine")]
    rows += [(user, "Band 03", "Shared", 1) for user in ("me", "you")]
    bare.load(write_table(tmp_path / "me.csv", "user,artist,song,plays", rows))

    def titles(*users):
        songs = bare.recommend(users, model="user", level="song")
        return sorted(song.name for song in songs)

    assert titles("ann") == ["Shared"] == [t.name for t in bare.playlist("ann", **WEEK)]
    bare.friend("ann", "me")
    assert titles("ann") == ["Private"] * 3 + ["Shared"] and titles("ann", "bob") == ["Shared"]
    assert len(bare.playlist("ann", **later(1))) == 4
    bare.unfriend("ann", "me")
    assert [track.name for track in bare.playlist("ann", **later(1))] == ["Shared"]


def test_one_song_in_common_brings_a_friends_history_but_not_a_strangers(tmp_path):
    rows = [("ann", "Shared", "Hit", 1), ("other", "Shared", "Hit", 1)]
    rows += [("other", f"Secret {n}", "Song", 1) for n in range(5)]
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        graph.load(write_table(tmp_path / "plays.csv", "user,artist,song,plays", rows))
        assert [track.name for track in graph.playlist("ann", **WEEK)] == ["Hit"]
        graph.friend("ann", "other")
        assert [track.name for track in graph.playlist("ann", **later(1))] == ["Song"] * 5


def test_every_face_says_the_same_when_there_is_no_new_song(bare, tmp_path, run_main):
    rows = [("me", "Band 00", f"Mine {n}", 3) for n in range(2)]
    bare.load(write_table(tmp_path / "me.csv", "user,artist,song,plays", rows))
    with collect_notices() as notices:
        assert bare.recommend("ann", model="user", level="song") == []
    assert "library scan" in (message := notices[-1])
    command = ["recommend", "ann", "-m", "user", "--level", "song", "--db", bare.store.name]
    assert run_main(*command) == (0, "", f"{message}\n")
    assert run_main(*command, "--json") == (0, "[]\n", f"{message}\n")
    with served(bare.store.name) as client:
        answer = client.get("/api/users/ann/recommendations?level=song")
    assert (answer.json(), json.loads(answer.headers["Graphrec-Notes"])) == ([], [message])
    assert len(bare.playlist("me", **WEEK)) == 2


def test_songs_are_found_however_far_down_their_artists_are(bare, tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.recommend.songs.POOL", 1)
    rows = [(u, f"Band {n:02}", "Known") for n in (2, 3, 4, 10, 11) for u in ("me", "you")]
    rows += [(user, "The Band 00", "Other Spelling") for user in ("me", "you")]
    bare.load(write_table(tmp_path / "songs.csv", "user,artist,song", rows))
    for number in (2, 3, 11):
        bare.hide("ann", f"Band {number:02} - Known")
    songs = partial(bare.recommend, "ann", model="user", level="song")
    assert songs(n=1, fallback=False)[0].artist in ("Band 04", "Band 10")
    assert {song.artist for song in songs(unlike="Band 04")} == {"Band 10", "The Band 00"}


@pytest.mark.parametrize("seed", [0, 2])
def test_a_week_repeats_a_song_only_if_no_other_would_fit(bare, tmp_path, seed):
    rng = Random(seed)
    artists = [*rng.sample([f"Band {n:02}" for n in range(1, 12)], 3), "The Band 00", "Unheard"]
    library = {(artist, f"Song {n}") for artist in artists for n in range(rng.randint(1, 5))}
    for artist, title in library:
        write_audio(tmp_path / "music" / artist / f"{title}.mp3", artist, title)
    bare.library_scan(tmp_path / "music")
    heard = [("ann", *song) for song in rng.sample(sorted(library), 2 * seed)]
    rows = [("ann", "Band 00", "Not Here"), *heard]
    bare.load(write_table(tmp_path / "ann.csv", "user,artist,song", rows), counts="add")
    recent, n = set(), rng.randint(4, 9)
    for week in range(4):
        songs = {(t.artist, t.name) for t in bare.playlist("ann", **later(week) | {"n": n})}
        fresh = Counter(artist for artist, _ in songs - recent)
        assert songs and max(Counter(artist for artist, _ in songs).values()) <= 2
        if songs & recent:
            assert all(fresh[artist] == 2 for artist, _ in library - recent - songs)
        recent |= songs


def test_all_passes_over_a_research_set_only_beside_other_users(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/artists.dat").write_text("id\tname\turl\tpictureURL\n1\tAda\t\t\n")
    plays = "userID\tartistID\tweight\n2\t1\t5\n3\t1\t4\n"
    (tmp_path / "set/user_artists.dat").write_text(plays)
    write_audio(tmp_path / "music/1.mp3", "Ada", "Tide")
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        graph.load(tmp_path / "set")
        graph.library_scan(tmp_path / "music")

        def serve(*users):
            return [r.user for r in graph.playlist_all(users, model="popular") if r.tracks]

        assert serve() == ["2", "3"]
        graph.load(write_table(tmp_path / "plays.csv", "user,artist", [("ann", "Ada")]))
        with collect_notices() as notices:
            assert serve() == ["ann"] and serve("3") == ["3"]
    assert "playlist --all USER" in notices[0]


def test_all_pushes_to_own_accounts_in_one_write_and_goes_on_after_a_failure(
    bare, supysonic, tmp_path, monkeypatch, caplog
):
    caplog.set_level("DEBUG")
    supysonic.set_login(monkeypatch, "house")
    bare.library_subsonic(supysonic.url)
    bare.build("user")
    logins = f'[ann]\npassword = "wrong-secret"\n[bob]\npassword = "{PASSWORDS["bob"]}"\n'
    (tmp_path / "logins.toml").write_text(logins)
    monkeypatch.setenv("SUBSONIC_LOGINS", str(tmp_path / "logins.toml"))
    before, users = bare.store.state().revision, ["ann", "bob", "stranger-3"]
    command = ["playlist", "--all", *users, "-m", "user", "-n", "4", "--db", bare.store.name]
    result = CliRunner().invoke(app, [*command, "--json"])
    pushed = {name: supysonic.read_playlists(name) for name in PASSWORDS}
    supysonic.clear_playlists()
    ann, *others = json.loads(result.stdout)
    assert "1 of 3" in str(result.exception) and "password is wrong" in ann["error"]
    assert bare.store.state().revision == before + 1 and not pushed["ann"]
    for report, (playlist,) in zip(others, (pushed["bob"], pushed["house"]), strict=True):
        assert playlist["titles"] == [track["name"] for track in report["tracks"]]
        assert playlist["name"].endswith(report["user"]) and not playlist["public"]
    tables = [rows.rows() for rows in bare.listening().tables().values()]
    shown = f"{result.output} {caplog.text} {tables}"
    assert "secret" not in shown and PASSWORDS["bob"] not in shown


def test_one_members_wrong_password_costs_a_blend_only_their_copy(
    full, navidrome, tmp_path, monkeypatch
):
    navidrome.set_login(monkeypatch, "bob")
    full.library_subsonic(navidrome.url)
    (tmp_path / "logins.toml").write_text('[ann]\npassword = "wrong"\n')
    monkeypatch.setenv("SUBSONIC_LOGINS", str(tmp_path / "logins.toml"))
    with pytest.raises(ServiceError, match="that of 'ann' in SUBSONIC_LOGINS"):
        full.playlist(["ann", "bob"], **WEEK, push=True)
    assert [len(playlist["songs"]) for playlist in navidrome.read_playlists("bob")] == [6]


def test_a_library_that_moved_is_played_from_its_new_place(bare, home, tmp_path):
    bare.library_scan(shutil.copytree(home / "music", tmp_path / "before"))
    bare.library_scan((tmp_path / "before").rename(tmp_path / "now"))
    bare.playlist("ann", **WEEK, out=tmp_path / "week.m3u8")
    assert (tmp_path / "week.m3u8").read_text().count("\nnow/Band") == 6


def test_the_same_playlist_goes_to_a_server_and_into_a_jspf(full, navidrome, tmp_path, monkeypatch):
    navidrome.set_login(monkeypatch, "ann")
    full.library_subsonic(navidrome.url)
    tracks = full.playlist("ann", **WEEK, out=tmp_path / "week.jspf")
    full.playlist("ann", **WEEK, push=True)
    listed = json.loads((tmp_path / "week.jspf").read_text())["playlist"]["track"]
    (pushed,) = navidrome.read_playlists("ann")
    assert pushed["titles"] == [t["title"] for t in listed] == [t.name for t in tracks]
    assert all(t["identifier"] and t["location"][0].startswith("file:///") for t in listed)
    assert all("?" not in path for path, _ in navidrome.requests)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"date": "next week"}, "--date takes"),
        ({"n": 1001}, "at most 1,000"),
        ({"out": "week.m3u"}, ".m3u8 or .jspf"),
        ({"push": True}, "no server"),
        ({"public": True}, "go with --push"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_stored(full, options, words):
    with pytest.raises((SettingError, DataError), match=words):
        full.playlist("ann", **WEEK | options)
    assert full.listening().playlists.is_empty()


def test_neighbours_share_listeners_or_a_genre_and_never_an_artist(full):
    bands = [int(track.artist[-2:]) for track in full.playlist("ann", **WEEK | {"n": 24})]
    steps = [min((a - b) % 12, (b - a) % 12) for a, b in pairwise(bands)]
    assert len(bands) == 24 and set(steps) <= {1, 3, 6} and len(set(bands[:12])) == 12


def test_a_song_comes_in_one_version():
    titles = ["Tide (Live)", "Tide", "Tide - 2011 Remaster", "(Oak) Tide"]
    songs = [Recommendation(0, title, title, 0.0, False, [], "Ada") for title in titles]
    assert ids(take_varied(songs, 4)) == ["Tide (Live)", "(Oak) Tide"]


def test_the_path_is_nearly_the_best_one():
    for seed in range(10):
        points = np.random.default_rng(seed).random((7, 2))
        alike = 2 - np.linalg.norm(points[:, None] - points, axis=2)
        paths = np.array([find_path(alike), *([0, *p] for p in permutations(range(1, 7)))])
        sums = alike[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        assert sorted(paths[0]) == [*range(7)] and (sums > sums[0] + 1e-9).mean() < 0.05


def test_a_short_blend_is_filled_though_one_member_has_nothing_recent(full, tmp_path):
    listens = [("ann", "Band 00", "2026-01-05 10:00:00")]
    full.load(write_table(tmp_path / "recent.csv", "user,artist,time", listens))
    tracks = full.playlist(["ann", "bob"], **WEEK | {"n": 30}, since="2026-01-01")
    assert {"Band 00", "Band 06"} <= {track.artist for track in tracks}
