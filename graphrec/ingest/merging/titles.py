"""Find a song by its artist and title."""

from collections.abc import Collection

import polars as pl

from graphrec.data.names import EDITION_NOTE, GUEST_HINT, bare_title, letters_key, name_key
from graphrec.data.tables import Id, Text
from graphrec.ingest.merging.frames import ids, is_in, look_up, map_texts
from graphrec.ingest.merging.ids import Namesake, choose_namesake, is_made_column, made_song_ids


def bare_titles(titles: pl.Series) -> pl.Series:
    """`bare_title` for a column."""
    return map_texts(titles, bare_title, GUEST_HINT)


def title_keys(titles: pl.Series) -> pl.Series:
    """A column of text that is equal for two spellings of one title."""
    return name_keys(bare_titles(titles))


def look_up_keys(wanted: pl.Series, songs: pl.DataFrame) -> pl.Series:
    """The `title_keys` of the songs with these ids."""
    if wanted.is_empty():
        return pl.Series("key", dtype=Text)
    songs = songs.filter(is_in("id", wanted.unique()))
    return look_up(wanted, songs["id"], title_keys(songs["title"])).alias("key")


def loose_titles(titles: pl.Series) -> pl.Series:
    """A column of text that is equal for the editions of one title.

    Services differ in accents and marks too, as in `Tide - Live` and `Tide (Live)`.
    """
    plain = title_keys(titles).str.replace_all(EDITION_NOTE, "")
    return pl.Series(map(letters_key, plain), dtype=Text)


def with_titles(rows: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    """The rows with a key, `title`, that their song shares with covers and other editions."""
    songs = songs.filter(is_in("id", rows["song"].unique())).drop_nulls("title")
    titles = look_up(rows["song"], songs["id"], loose_titles(songs["title"]))
    return rows.with_columns(title=titles.fill_null(rows["song"].cast(Text)))


def name_keys(names: pl.Series) -> pl.Series:
    """`name_key` for a column. Polars does the plain names, which are most."""
    texts = names.cast(Text).alias("key")
    if texts.is_empty():
        return texts
    is_plain = texts.str.contains(r"^[!-+\--_a-~]+(?: [!-+\--_a-~]+)*$")
    others = (~is_plain).arg_true()
    keys = pl.Series([name_key(text) for text in texts[others]], dtype=Text)
    return texts.str.to_lowercase().scatter(others, keys)


def song_ids(wanted: pl.DataFrame, songs: pl.DataFrame, played: Collection[str]) -> pl.Series:
    """For each `artist` and `title`, the id that a file gave that song, or else a made one."""
    wanted = wanted.select("artist", "title", title_keys(wanted["title"]))
    found = made_song_ids(wanted["artist"], wanted["key"])
    given = songs.filter(is_in("artist", wanted["artist"].unique())).drop_nulls("title")
    given = given.filter(~is_made_column())
    if given.is_empty():
        return found
    known = given.group_by("artist", title_keys(given["title"])).agg("id", "origin", names="title")
    matches = wanted.with_row_index().join(known, ["artist", "key"])
    is_sole = pl.col("id").list.len() == 1
    sole, several = matches.filter(is_sole), matches.filter(~is_sole)
    chosen = ids(
        _choose(list(map(Namesake, *candidates)), title, played)
        for title, *candidates in several.select("title", "id", "names", "origin").iter_rows()
    )
    places = pl.concat([sole["index"], several["index"]])
    keys = pl.concat([sole["id"].list.first(), chosen]).cast(Text)
    return found.cast(Text).scatter(places, keys).cast(Id)


def _choose(candidates: list[Namesake], title: str, played: Collection[str]) -> str:
    """A catalogue may list a song with its guests and without. The one already played stands."""
    heard = [song for song in candidates if song.id in played] or candidates
    fitting = [song for song in heard if name_key(song.name) == name_key(title)]
    if not fitting:
        return choose_namesake(heard, title, played)
    alike = [song for song in candidates if name_key(song.name) == name_key(title)]
    return choose_namesake(alike, title, played)
