"""Find a song by its artist and title."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from graphrec.data.names import name_key
from graphrec.ingest.merging.frames import ids, is_in
from graphrec.ingest.merging.ids import Namesake, choose_namesake, is_made_column, made_song_id


def song_ids(wanted: pl.DataFrame, songs: pl.DataFrame, played: Collection[str]) -> pl.Series:
    """For each `artist` and `title`, the id that a file gave that song, or else a made one."""
    theirs = songs.filter(is_in("artist", wanted["artist"].unique())).drop_nulls("title")
    known = defaultdict(list)
    for key, title, artist, origin, _ in theirs.filter(~is_made_column()).iter_rows():
        known[artist, name_key(title)].append(Namesake(key, title, origin))

    def find(artist: str | None, title: str) -> str:
        key = name_key(title)
        candidates = known.get((artist, key))
        return (
            choose_namesake(candidates, title, played) if candidates else made_song_id(artist, key)
        )

    return ids(find(*row) for row in wanted.select("artist", "title").iter_rows())
