import errno
import json
import os
import shutil

import polars as pl
import pytest
from typer.testing import CliRunner

import graphrec
from graphrec.cli import app
from graphrec.data.tables import table
from graphrec.errors import InputError, NotFoundError, ServiceError
from graphrec.ingest.library import scanning, tags
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import collect_notices
from graphrec.store.library import Track, read_playable, read_tracks
from tests.audio_files import write_audio
from tests.subsonic_servers import PASSWORDS, SONGS
from tests.traces import traces

HISTORY = pl.DataFrame(
    {"user": ["ann", "ann", "bob"], "artist": ["Ada", "Di", "Ada"], "song": ["Tide", "Up", "Tide"]}
)


@pytest.fixture
def music(tmp_path):
    folder = tmp_path.resolve() / "music"
    write_audio(folder / "Ada/...And More/1.mp3", "Ada", "Tide", album="More", genre="Jazz")
    write_audio(folder / "disk/2.flac", "Bo", "Oak", genre="Folk")
    write_audio(folder / "disk/3.opus", "Cy", "Elm", genre="Dub")
    return folder


@pytest.fixture
def embedded(tmp_path):
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        yield graph


def rescan(folder, before=None, prune=False):
    """A scan with no graph: its result, and the rows for the next one."""
    rows = before or (table("tracks"), table("folders"))
    found = scanning.scan_folder(os.fsencode(folder), *rows, prune)
    return found, (pl.concat([found.same, found.kept, found.read]), found.folders)


def counts(report):
    return report.tracks, report.added, report.changed, report.removed, report.unchanged


def test_a_library_from_the_first_scan_to_its_removal(graph, music, tmp_path):
    assert counts(graph.library_scan(music)) == (3, 3, 0, 0, 0)
    graph.load(HISTORY)
    graph.build("user")
    state = graph.store.state()
    report = graph.library_scan(music / ".." / "music")
    assert (*counts(report), report.known, report.by_known_artists) == (3, 0, 0, 0, 3, 1, 1)
    assert graph.store.state() == state
    tracks = graph.store.read(lambda session: read_tracks(session, ["name:ada/tide", "name:di/up"]))
    path = str(music / "Ada/...And More/1.mp3")
    assert tracks == {"name:ada/tide": [Track("Ada", "Tide", "More", 2, None, path, None, None)]}

    (music / "disk/3.opus").unlink()
    write_audio(music / "disk/2.flac", "Bo", "Oak", genre="Soul")
    assert counts(graph.library_scan(music)) == (2, 0, 1, 1, 1)
    assert graph.store.read(lambda s: read_playable(s, Cache(), "artist")) == {
        "name:ada",
        "name:bo",
    }
    tagged = "MATCH (a:Artist)-[:TAGGED]->(t) RETURN t.name AS tag, a.listeners AS n ORDER BY n"
    assert graph.cypher(tagged) == [{"tag": "soul", "n": 0}, {"tag": "jazz", "n": 2}]
    stats = graph.stats()
    assert (stats.artists, stats.songs, stats.models[0].behind) == (3, 3, 0)
    assert graph.check().whole

    graph.export(tmp_path / "backup")
    with graphrec.open(tmp_path / "copy.lbug") as copy:
        copy.load(tmp_path / "backup")
        assert copy.listening().equals(graph.listening())
    assert graph.library_remove(music) == 2
    assert (graph.library_list(), graph.cypher(tagged), graph.stats().artists) == ([], [], 2)


@pytest.mark.parametrize("gone", ["", "Ada"], ids=["the folder", "a subfolder"])
def test_a_removed_path_leaves_the_files_bytes(embedded, tmp_path, gone):
    folder = tmp_path.resolve() / "qzxjv"
    write_audio(folder / "Ada/wkyfh.mp3", "Ada", "Tide")
    write_audio(folder / "Di/2.mp3", "Di", "Up")
    # No artist or song goes with the tracks, and the ledger is too large to be overwritten whole.
    users = pl.DataFrame({"user": [f"u{number}" for number in range(40)], "time": 1_700_000_000})
    embedded.load(HISTORY.drop("user").unique().join(users, how="cross"))
    embedded.library_scan(folder)
    assert "wkyfh" in traces(embedded, tmp_path)
    if gone:
        shutil.rmtree(folder / gone)
        embedded.library_scan(folder)
    else:
        embedded.library_remove(folder)
    found = traces(embedded, tmp_path)
    assert ("wkyfh" in found, "qzxjv" in found) == (False, bool(gone))


def test_genres_that_tell_a_model_nothing_new_do_not_age_it(embedded, music):
    embedded.load(HISTORY, pl.DataFrame({"artist": ["Ada", "Di"], "tag": "jazz"}))
    embedded.build("tags")
    embedded.library_scan(music)
    embedded.library_remove(music)
    assert embedded.stats().models[0].behind == 0


def test_an_artist_under_another_spelling_can_be_merged(embedded, music):
    embedded.load(HISTORY.with_columns(pl.col("artist").replace("Ada", "Adá")))
    assert embedded.library_scan(music).known == 0
    (found,) = embedded.library_matches()
    assert (found.name, found.matches[0].name, found.matches[0].sure) == ("Ada", "Adá", True)
    assert embedded.library_matches(apply=True) == [found]
    assert embedded.library_scan(music).known == 1


def test_a_rescan_reads_only_what_changed(music, monkeypatch):
    _, rows = rescan(music)
    path, opened, read_tags = music / "disk/2.flac", [], tags.read_tags
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes().replace(b"Oak", b"Ash"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    monkeypatch.setattr(tags, "read_tags", lambda file: opened.append(file) or read_tags(file))
    assert rescan(music, rows)[0].read["title"].to_list() == ["Ash"]
    assert opened == [os.fsencode(path)]


def test_odd_files_cost_only_themselves(embedded, music, tmp_path):
    odd = music / os.fsdecode(b"caf\xe9")
    shutil.copytree(music / "Ada", odd)
    (odd / "empty.mp3").touch()
    write_audio(music / "bare.ogg")
    write_audio(music / ".Trash-1000/1.mp3", "Di", "Up")
    (music / "._1.mp3").write_bytes(b"\0\5\x16\7")
    (music / "a.ape").write_bytes(b"MAC " + bytes(100))
    os.mkfifo(music / "pipe.mp3")
    write_audio(tmp_path / "elsewhere/4.m4a", "Ed", "Fir")
    (music / "annexed.mp3").symlink_to(write_audio(music / ".git/6.mp3", "Gil", "Ivy"))
    write_audio(tmp_path / "beside/5.m4a", "Flo", "Yew")
    links = {"loop": ".", "up": "..", "a": "disk", "b.flac": "disk/2.flac", "self": "self"}
    for name, target in (links | {"more": tmp_path / "elsewhere"}).items():
        (music / name).symlink_to(target)

    command = ["library", "scan", str(music), "--json", "--db", embedded.store.name]
    report = json.loads(CliRunner().invoke(app, command).stdout)
    assert report["tracks"] == 6
    assert {
        bad["file"].removeprefix(f"{music}/"): bad["reason"] for bad in report["bad_files"]
    } == {
        "caf\\xe9/empty.mp3": tags.UNREADABLE,
        "bare.ogg": tags.UNTAGGED,
        "a.ape": tags.UNSUPPORTED,
        "self": os.strerror(errno.ELOOP).lower(),
    }
    state = embedded.store.state()
    assert embedded.library_scan(music).skipped == report["skipped"]
    assert embedded.store.state() == state
    tracks = embedded.store.read(lambda s: read_tracks(s, ["name:ada/tide", "name:bo/oak"]))
    assert tracks["name:ada/tide"][1].path == str(odd / "...And More/1.mp3")
    assert [track.path for track in tracks["name:bo/oak"]] == [str(music / "disk/2.flac")]


@pytest.mark.parametrize("is_there", [False, True])
def test_a_missing_or_empty_folder_is_refused(music, is_there):
    _, rows = rescan(music)
    shutil.rmtree(music)
    if is_there:
        music.mkdir()
    with pytest.raises(InputError, match="tracks stay"):
        rescan(music, rows, prune=True)


@pytest.mark.parametrize(
    "fault",
    ["unbound", "unmounted", "unplugged", "broken link", "empty link", "denied", "bad disk"],
)
def test_tracks_out_of_reach_stay_until_pruned(music, tmp_path, monkeypatch, fault):
    disk = music / "disk"
    if fault == "empty link":
        disk.symlink_to(disk.rename(tmp_path / "share"))
    _, (tracks, folders) = rescan(music)

    def refuse(function):
        def call(path):
            if isinstance(path, bytes) and path.startswith(os.fsencode(disk)):
                raise OSError(errno.EIO, "Input/output error")
            return function(path)

        return call

    if fault == "denied":
        monkeypatch.setattr(os, "scandir", refuse(os.scandir))
    elif fault == "bad disk":
        tracks = tracks.with_columns(pl.col("stamp") + 1)
        monkeypatch.setattr(tags, "read_tags", refuse(tags.read_tags))
    elif fault in ("unmounted", "empty link"):
        for path in disk.iterdir():
            path.unlink()
    else:
        disk.rename(tmp_path / "away")
    if fault == "unbound":
        (disk / "not mounted").mkdir(parents=True)
    elif fault in ("unmounted", "unplugged"):
        folders = folders.with_columns(is_mount=pl.col("location") == os.fsencode(disk))
    elif fault == "broken link":
        disk.symlink_to("nowhere")

    rows = tracks, folders
    for _ in range(2):
        with collect_notices() as notices:
            found, rows = rescan(music, rows)
        assert sorted(found.kept["title"]) == ["Elm", "Oak"]
        assert str(disk) in notices[0]
    assert rescan(music, rows, prune=True)[1][0]["title"].to_list() == ["Tide"]


@pytest.mark.parametrize("is_renumbered", [0, 1])
def test_deleted_files_go_even_if_their_folder_stays(music, is_renumbered):
    write_audio(music / "4.mp3", "Ed", "Fir")
    write_audio(music / "Ada/...And More/2.mp3", "A Guest", "Ivy")
    (music / "disk/cover.jpg").touch()
    _, (tracks, folders) = rescan(music)
    rows = tracks, folders.with_columns(pl.col("inode") + is_renumbered)
    shutil.rmtree(music / "Ada/...And More")
    for path in music.glob("disk/[23].*"):
        path.unlink()
    assert rescan(music, rows)[1][0]["title"].to_list() == ["Fir"]


def test_nested_folders_hold_a_file_once(embedded, music):
    write_audio(music.with_name("music 2") / "4.mp3", "Ed", "Fir")
    for folder in (music.with_name("music 2"), music / "disk", music, music / "Ada"):
        embedded.library_scan(folder)
    sources = [(row.source, row.tracks) for row in embedded.library_list()]
    assert sources == [(str(music), 3), (f"{music} 2", 1)]
    with pytest.raises(NotFoundError, match="library list"):
        embedded.library_remove(music / "disk")


def test_a_real_server_beside_its_own_folder(embedded, supysonic, monkeypatch, tmp_path):
    supysonic.set_login(monkeypatch)
    assert counts(embedded.library_subsonic(supysonic.url + "/")) == (36, 36, 0, 0, 0)
    embedded.library_scan(supysonic.music)
    assert [row.kind for row in embedded.library_list()] == ["folder", "subsonic"]
    assert embedded.stats().songs == len(SONGS)
    song = "name:band 01/song 01-2"
    file, remote = embedded.store.read(lambda session: read_tracks(session, [song]))[song]
    assert file.path and remote.server == supysonic.url
    with supysonic.log_in("ann") as client:
        assert client.call("getSong", id=remote.server_id)["song"]["title"] == "Song 01-2"
    assert PASSWORDS["house"] not in str(
        [rows.rows() for rows in embedded.listening().tables().values()]
    )
    assert embedded.library_remove(supysonic.url.upper()) == 36


def test_a_server_that_changes_or_fails(embedded, navidrome, monkeypatch):
    navidrome.set_login(monkeypatch)
    embedded.library_subsonic(navidrome.url)
    navidrome.songs[0] |= {"artist": "Ada • Bo", "artists": [{"name": "Ada"}, {"name": "Bo"}]}
    navidrome.songs[1]["artist"] = "[Unknown Artist]"
    del navidrome.songs[2]
    assert counts(embedded.library_subsonic(navidrome.url)) == (34, 0, 1, 2, 33)
    assert "name:ada" in embedded.store.read(
        lambda session: read_playable(session, Cache(), "artist")
    )
    state, answer = embedded.store.state(), navidrome.answer
    assert counts(embedded.library_subsonic(navidrome.url)) == (34, 0, 0, 0, 34)

    def fail_after_one_page(method, fields):
        navidrome.faults |= {method: (502, b"")} if method == "search3" else {}
        return answer(method, fields)

    del navidrome.songs[10:]
    navidrome.answer = fail_after_one_page
    with pytest.raises(ServiceError, match="502"):
        embedded.library_subsonic(navidrome.url)
    navidrome.answer, navidrome.songs, navidrome.faults = answer, [], {}
    with pytest.raises(ServiceError, match="no songs"):
        embedded.library_subsonic(navidrome.url)
    assert embedded.store.state() == state
