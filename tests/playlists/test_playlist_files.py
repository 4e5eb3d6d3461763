import json
import os
import re
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.playlist_files import format_jspf, format_m3u8, locate_file
from graphrec.errors import DataError, InputError
from graphrec.results import PlaylistTrack, Reason
from graphrec.runtime.progress import collect_notices
from graphrec.saving import save_playlist

MBID = "8f3471b5-7e6a-48da-86a9-c1c07a0f47ae"
ODD = [
    "#1 é%20.mp3",
    " lead.mp3",
    "a\n#EXTINF:1,x\nb.mp3",
    "http:x.mp3",
    "\u2028.mp3",
    "\udcff.mp3",
]


def track(path=None, name="Song", mbid=None):
    because = [Reason("neighbour", "stranger", "stranger", 1.0)]
    location = path and locate_file(str(path))
    return PlaylistTrack(1, "id", name, 1.0, False, because, name, None, 61, mbid, location)


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def follow(location, folder):
    if location.startswith("file://"):
        location = os.fsdecode(unquote_to_bytes(location.removeprefix("file://")))
    return (folder / location).resolve()


@pytest.mark.parametrize("place", ["music", "music/lists", "far/away/lists", "link"])
def test_paths_work_from_where_the_file_lies(tmp_path, place):
    files = [touch(tmp_path / "music" / name) for name in ODD]
    for folder in ("music/lists", "far/away/lists"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away/lists")
    tracks = [track(file) for file in files]
    save_playlist(tracks, out := tmp_path / place / "mix.m3u8", "Mix", force=False)
    lines = [line.strip() for line in out.read_text("utf-8").splitlines()]
    paths = [line for line in lines if not line.startswith("#")]
    assert [follow(path, out.parent) for path in paths] == files
    assert paths[0].startswith(".") == place.startswith("music")
    listed = json.loads(format_jspf(tracks, "Mix"))["playlist"]["track"]
    assert [follow(each["location"][0], tmp_path) for each in listed] == files


@given(st.text())
def test_no_name_adds_a_line(tmp_path_factory, name):
    name, file = f"{name}\r\n\x85\u2029/etc/passwd", touch(tmp_path_factory.getbasetemp() / "a.mp3")
    assert len(format_m3u8([track(file, name)], name, file).splitlines()) == 5


def test_an_m3u8_holds_only_files_that_are_there(tmp_path):
    tracks = [track(touch(tmp_path / "a.mp3")), track(tmp_path / "gone.mp3"), track()]
    with collect_notices() as notices:
        assert format_m3u8(tracks, "Mix", tmp_path / "m.m3u8").count("#EXTINF:61,") == 1
    assert "2 of 3" in notices[0]
    with pytest.raises(DataError, match="mount"):
        format_m3u8(tracks[1:], "Mix", tmp_path / "m.m3u8")


def test_a_jspf_has_what_listenbrainz_requires_and_loses_no_song():
    text = format_jspf([track(name="Known", mbid=MBID), track(name="Unknown")], "Mix")
    playlist = json.loads(text)["playlist"]
    assert playlist["title"] == "Mix" and "stranger" not in text and "Unknown" in text
    assert playlist["extension"]["https://musicbrainz.org/doc/jspf#playlist"] == {"public": False}
    ((identifier,),) = (each["identifier"] for each in playlist["track"])
    assert identifier == f"https://musicbrainz.org/recording/{MBID}"
    assert playlist["track"][0]["duration"] == 61_000


def test_a_jspf_with_no_mbid_at_all_keeps_its_tracks_and_says_so():
    with collect_notices() as notices:
        assert len(json.loads(format_jspf([track()], "Mix"))["playlist"]["track"]) == 1
    assert "cannot import" in notices[0]


def test_only_an_unedited_m3u8_is_replaced_even_without_a_record(tmp_path):
    tracks = [track(touch(tmp_path / name)) for name in ("a.mp3", "b.mp3")]
    save_playlist(tracks, first := tmp_path / "first.m3u8", "Mix", force=False)
    assert first.stat().st_mode & 0o077 == 0
    moved = first.rename(tmp_path / "moved.m3u8")
    moved.chmod(0o644)
    save_playlist(tracks, moved, "Other", force=False)
    assert moved.stat().st_mode & 0o777 == 0o644
    for out in (moved, tmp_path / "copy.m3u8"):
        out.write_text(edited := re.sub("#EXTINF.*\nb.mp3\n", "", moved.read_text()))
        with pytest.raises(InputError, match="--force"):
            save_playlist(tracks, out, "Mix", force=False)
        assert out.read_text() == edited
