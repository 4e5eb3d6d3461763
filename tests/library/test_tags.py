import os

import pytest

from graphrec.ingest.library import tags
from tests.audio_files import SILENCE, SUFFIXES, write_audio

ADA, BO, TIDE = (f"{number:08}-aaaa-4111-8111-{1:012}" for number in range(3))


def read(path):
    return tags.to_frame([tags.read_tags(os.fsencode(path))]).row(0, named=True)


@pytest.mark.parametrize(
    ("suffix", "id3v23"), [*((suffix, False) for suffix in SUFFIXES), (".MP3", True)]
)
def test_every_format_gives_the_same_track(tmp_path, suffix, id3v23):
    path = write_audio(
        tmp_path / f"a{suffix}",
        "Adä & Bo",
        " Tide\r\nLine ",
        artists=["Adä", "Bo"],
        albumartist="Various Artists",
        album="Now 3",
        genres=["Jazz", "Trip-Hop; Dub"],
        mb_artistids=[ADA, BO],
        mb_albumartistid=BO,
        mb_releasetrackid=BO,
        mb_trackid=TIDE.upper(),
        id3v23=id3v23,
    )
    assert read(path) == {
        "fault": None,
        "credit": "Adä & Bo",
        "lead": "Adä",
        "lead_mbid": ADA,
        "title": "Tide Line",
        "album": "Now 3",
        "seconds": 2,
        "mbid": TIDE,
        "genres": "dub;jazz;trip-hop",
    }


@pytest.mark.parametrize(
    ("names", "mbids", "expected"),
    [
        (["AC/DC"], [ADA], ("AC/DC", "AC/DC", ADA)),
        (["Ada/Bo"], [f"{ADA}/{BO}"], ("Ada/Bo", "Ada", ADA)),
        (["Ada", "Bo", "Ada with Bo"], [ADA, BO], ("Ada with Bo", "Ada", ADA)),
        (["Lowland", "Low", "Cy"], [], ("Lowland; Low; Cy", "Lowland", None)),
        (["Ash;Oak"], [ADA], ("Ash;Oak", "Ash;Oak", ADA)),
        (["Ada;Bo"], [], ("Ada; Bo", "Ada", None)),
        (["Ada feat. Bo"], [ADA, BO], ("Ada feat. Bo", "Ada feat. Bo", ADA)),
        (["Ada & Bo"], [ADA, BO], ("Ada & Bo", "Ada & Bo", None)),
        (["Ash, Oak & Elm"], [], ("Ash, Oak & Elm", "Ash, Oak & Elm", None)),
    ],
)
def test_credits(names, mbids, expected):
    assert tags.split_credit(tuple(names), tuple(mbids)) == expected


@pytest.mark.parametrize(
    ("written", "genres"),
    [
        ("(255)Indie  Rock", "indie rock"),
        ("(255)", None),
        ("255", None),
        ("Other", None),
        ("R&B/Soul, 80s", "80s;r&b;soul"),
        ("Singer/Songwriter", "singer/songwriter"),
        ("Folk, World, & Country", "country;folk;world"),
    ],
)
@pytest.mark.parametrize("suffix", [".mp3", ".flac"])
def test_genres(tmp_path, suffix, written, genres):
    assert read_genres(tmp_path / f"a{suffix}", written) == genres


def read_genres(path, written):
    write_audio(path, "Ada", "Tide", genre="x" * len(written))
    # The tagger would spell the numbers out.
    path.write_bytes(path.read_bytes().replace(b"x" * len(written), written.encode()))
    return read(path)["genres"]


@pytest.mark.parametrize("written", ["17", "(17)", "(17)Rock"])
def test_a_numbered_genre_of_id3_gets_its_name(tmp_path, written):
    assert read_genres(tmp_path / "a.mp3", written) == "rock"


def test_id3v1_alone_and_a_wrong_suffix(tmp_path):
    old = tmp_path / "old.mp3"
    fields = (text.ljust(30, b"\0") for text in (b"Tide", b"Bj\xf6rk", b""))
    old.write_bytes(SILENCE[".mp3"] + b"TAG" + b"".join(fields) + bytes(34) + b"\x08")
    assert [read(old)[key] for key in ("lead", "title", "genres")] == ["Björk", "Tide", "jazz"]
    misnamed = write_audio(tmp_path / "a.m4a", "Ada", "Tide").rename(tmp_path / "a.mp3")
    assert read(misnamed)["title"] == "Tide"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_of_no_use_has_a_reason(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(SILENCE[suffix])
    assert read(path)["fault"] == tags.UNTAGGED
    assert read(write_audio(path, "Unknown Artist", "Track 1"))["fault"] == tags.UNTAGGED
    assert read(write_audio(path, "Ada", "x" * 501))["fault"] == tags.TOO_LONG
    assert read(write_audio(path, None, "Tide", albumartist="Ada"))["lead"] == "Ada"
    whole = path.read_bytes()
    for data in (b"", b"<html>not found</html>" * 20):
        path.write_bytes(data)
        assert read(path)["fault"] == tags.UNREADABLE
    for end in range(1, 400, 7):
        path.write_bytes(whole[:end])
        cut = tags.read_tags(os.fsencode(path))
        assert cut.fault or "Tide".startswith(cut.title)
