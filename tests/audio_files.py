"""Generated audio files: the headers of two seconds of silence, tagged by another library."""

import struct
from pathlib import Path

from mediafile import MediaFile
from mutagen.ogg import OggPage

SUFFIXES = (".mp3", ".flac", ".ogg", ".opus", ".m4a")
_RATE = 48_000
_NO_COMMENTS = struct.pack("<II", 0, 0)


def _ogg(head: bytes, *more: bytes) -> bytes:
    pages = [OggPage() for _ in range(3)]
    for number, packets in enumerate(([head], list(more), [bytes(500)])):
        pages[number].sequence, pages[number].packets = number, packets
    pages[0].first, pages[2].last, pages[2].position = True, True, 2 * _RATE
    return b"".join(page.write() for page in pages)


def _atom(name: bytes, *parts: bytes) -> bytes:
    return struct.pack(">I", 8 + sum(map(len, parts))) + name + b"".join(parts)


def _mp4() -> bytes:
    length = struct.pack(">12xII", _RATE, 2 * _RATE)
    media = _atom(b"mdhd", length, bytes(4)), _atom(b"hdlr", bytes(8), b"soun", bytes(13))
    movie = _atom(b"mvhd", length, bytes(80)), _atom(b"trak", _atom(b"mdia", *media))
    return _atom(b"ftyp", b"M4A ", bytes(4)) + _atom(b"moov", *movie) + _atom(b"mdat", bytes(500))


_FLAC_INFO = struct.pack(">HH6xQ16x", 4096, 4096, _RATE << 44 | 1 << 41 | 15 << 36 | 2 * _RATE)
_VORBIS_INFO = struct.pack("<IBI3iBB", 0, 2, _RATE, 0, 128_000, 0, 0xB8, 1)
SILENCE = {
    ".mp3": b"\xff\xfb\x10\xc0".ljust(104, b"\0") * 80,
    ".flac": b"fLaC\x80\0\0\x22" + _FLAC_INFO + bytes(500),
    ".ogg": _ogg(b"\1vorbis" + _VORBIS_INFO, b"\3vorbis" + _NO_COMMENTS + b"\1", b"\5vorbis"),
    ".opus": _ogg(
        b"OpusHead" + struct.pack("<BBHIhB", 1, 2, 0, _RATE, 0, 0), b"OpusTags" + _NO_COMMENTS
    ),
    ".m4a": _mp4(),
}


def write_audio(path: Path, artist: str | None = None, title: str | None = None, **tags) -> Path:
    """Write a file in the format of its suffix. `tags` have the names that mediafile gives them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(SILENCE[path.suffix.lower()])
    audio = MediaFile(path, id3v23=tags.pop("id3v23", False))
    audio.update({"artist": artist, "title": title, **tags})
    audio.save()
    return path
