"""A scan of generated audio files, beside reading their tags alone. Each side is one process.

python -m benchmarks.library [--files 50000] [--repeats 3]
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from tinytag import TinyTag

import graphrec
from benchmarks.harness import hardware, print_table
from graphrec.demo import community
from tests.audio_files import SUFFIXES, write_audio

GENRES = ("Rock", "Jazz; Bebop", "Folk", "Hip-Hop/Rap", "Electronic", "Metal", "Soul")
TRACKS_AN_ALBUM, ALBUMS_AN_ARTIST = 10, 3
_WIDTHS = dict.fromkeys(["artist", "albumartist", "album", "title", "genre"], 15)
_WIDTHS |= dict.fromkeys(["mb_artistid", "mb_albumid", "mb_trackid"], 36)


def write_files(folder: Path, count: int) -> None:
    """Albums in five formats, with the tags that a MusicBrainz tagger leaves."""
    marks = {name: f"<{name}>".ljust(size, "_") for name, size in _WIDTHS.items()}
    templates = [
        write_audio(folder / f"template{suffix}", **marks, track=1, year=1999).read_bytes()
        for suffix in SUFFIXES
    ]
    for number in range(count):
        album = number // TRACKS_AN_ALBUM
        artist = album // ALBUMS_AN_ARTIST
        values = {
            "artist": f"Artist {artist:06}",
            "albumartist": f"Artist {artist:06}",
            "album": f"Album {album:07}",
            "title": f"Title {number:09}",
            "genre": GENRES[album % len(GENRES)],
            "mb_artistid": str(UUID(int=artist + 1 << 64)),
            "mb_albumid": str(UUID(int=album + 1 << 32)),
            "mb_trackid": str(UUID(int=number)),
        }
        data = templates[album % len(SUFFIXES)]
        for name, value in values.items():
            data = data.replace(marks[name].encode(), value.ljust(_WIDTHS[name]).encode())
        place = folder / values["artist"] / values["album"]
        place.mkdir(parents=True, exist_ok=True)
        (place / f"{values['title']}{SUFFIXES[album % len(SUFFIXES)]}").write_bytes(data)
    for template in folder.glob("template.*"):
        template.unlink()


def read_tags(folder: Path) -> None:
    for place, _, names in os.walk(folder):
        for name in names:
            TinyTag.get(f"{place}/{name}")


def measure(job: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    start, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - start, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(hardware())
    times: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        music, crowd = Path(scratch, "music"), Path(scratch, "crowd.lbug")
        write_files(music, options.files)
        with graphrec.open(crowd) as graph:
            graph.add(community())
        for repeat in range(options.repeats):
            with graphrec.open(shutil.copy(crowd, f"{scratch}/{repeat}.lbug")) as graph:
                for name, job in (
                    ("tinytag alone", lambda: read_tags(music)),
                    ("first scan", lambda: graph.library_scan(music)),
                    ("unchanged rescan", lambda: graph.library_scan(music)),
                ):
                    times.setdefault(name, []).append(measure(job))
                assert graph.library_list()[0].tracks == options.files
    best = {name: list(map(min, zip(*runs, strict=True))) for name, runs in times.items()}
    alone, alone_cpu = best["tinytag alone"]
    print_table(
        [
            {"job": name, "seconds": wall, "× tags alone": wall / alone}
            | {"CPU seconds": cpu, "× tags alone, CPU": cpu / alone_cpu}
            for name, (wall, cpu) in best.items()
        ]
    )


if __name__ == "__main__":
    main()
