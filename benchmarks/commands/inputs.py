"""The generated files and stand-in services of one run. None of it is real listening."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from pytest import MonkeyPatch

from benchmarks import generate
from benchmarks.library import GENRES, write_files
from graphrec.demo import CITIES
from tests.stand_ins import standing_in
from tests.subsonic_servers import standing_in_for_navidrome

MEMBERS = [f"user-{number}" for number in range(25)]
SONGS_A_USER, SONGS_AN_ARTIST, FRIENDS_A_USER = 50, 5, 3
END = 1_760_000_000


class Size(NamedTuple):
    """The members have times, and the other users only counts."""

    users: int
    listens: int  # of the first member, and in an upload or a pull. Other members have a tenth.
    tracks: int  # in the library's folder, and on its server

    @property
    def songs(self) -> int:
        return max(2 * self.users, 2000)


def name_songs(numbers: np.ndarray) -> pl.DataFrame:
    """With the names that `benchmarks.library` gives its files."""
    number = pl.lit(pl.Series(numbers))
    return pl.select(
        artist="Artist " + (number // SONGS_AN_ARTIST).cast(pl.String).str.zfill(6),
        song="Title " + number.cast(pl.String).str.zfill(9),
    )


def draw_history(size: Size, count: int, seed: int) -> pl.DataFrame:
    """Listens ten minutes apart, with a long tail. One song in twenty is new to the crowd."""
    rng = np.random.default_rng(seed)
    own = rng.integers(size.songs * 21 // 20, size=count // 4)
    songs = own[(len(own) * rng.random(count) ** 3).astype(int)]
    return name_songs(songs).with_columns(time=END - 600 * np.arange(count) - 7 * seed)


def write_inputs(folder: Path, size: Size) -> None:
    """`graph/` to load first, `more.csv` to add, `music/`, and the papers' data."""
    rng, users = np.random.default_rng(0), "user-" + pl.int_range(size.users, eager=True).cast(str)
    plays = generate.challenge(size.users, size.songs, SONGS_A_USER * size.users).tocoo()
    histories = (
        draw_history(size, size.listens // (10 if at else 1), at).with_columns(user=pl.lit(user))
        for at, user in enumerate(MEMBERS)
    )
    ones = np.repeat(np.arange(size.users), FRIENDS_A_USER)
    others = (ones + rng.integers(1, len(MEMBERS), len(ones))) % size.users
    cities = pl.DataFrame([*CITIES.values()], orient="row").select("latitude", "longitude")
    artists = name_songs(np.arange(0, size.songs, SONGS_AN_ARTIST)).select("artist")
    tables = {
        "counts": name_songs(plays.col).with_columns(user=users[plays.row], plays=plays.data),
        "listens": pl.concat(histories),
        "friends": pl.DataFrame({"user": users[ones], "friend": users[others]}),
        "homes": cities[rng.integers(len(cities), size=size.users)].with_columns(user=users),
        "tags": artists.with_columns(tag=rng.choice(GENRES, artists.height)),
    }
    for name in ("graph", "music"):
        (folder / name).mkdir()
    for name, rows in tables.items():
        rows.write_csv(folder / "graph" / f"{name}.csv")
    draw_history(size, size.listens, 30).with_columns(user=pl.lit("new")).write_csv(
        folder / "more.csv"
    )
    write_files(folder / "music", size.tracks)
    generate.write_tweets(folder / "tweets.csv", 0.02)


@contextmanager
def running_services(size: Size) -> Iterator[str]:
    """Stand-ins on loopback, named in the environment. Yields the Subsonic server's address."""
    with (
        MonkeyPatch.context() as patch,
        standing_in(patch) as services,
        standing_in_for_navidrome() as server,
    ):
        # Last.fm is asked five times a second, for 200 listens each time.
        for account, count in (("long", size.listens), ("short", 1000)):
            rows = draw_history(size, count, 40).select("time", "artist", "song")
            services.listens[account] = rows.rows()
        server.set_login(patch)
        server.songs = [
            {"id": f"s{at}", "artist": artist, "title": title, "duration": 200}
            for at, (artist, title) in enumerate(name_songs(np.arange(size.tracks)).rows())
        ]
        yield server.url
