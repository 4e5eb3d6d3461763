"""Taking rows out of the tables, together with everything that would give them away."""

import polars as pl

from graphrec.data.play_times import find_horizon
from graphrec.data.tables import Id, Listening
from graphrec.data.vocabulary import Level

_ARTIST = ["user", "artist"]
_SONG = ["user", "song"]


def hold_out(listening: Listening, level: Level, held: pl.DataFrame) -> Listening:
    """The tables as if these pairs (columns `user`, `item`) had never been heard.

    An artist takes along the user's plays of its songs, those listens and the user's tags on it.
    A song takes along its listens and lowers its artist's total, perhaps to nothing.
    """
    pairs = held.select(pl.col("user").cast(Id), pl.col("item").cast(Id).alias(level))
    if level == "artist":
        return _drop_artists(listening, pairs)
    gone = add_artist(listening, listening.song_plays.join(pairs, on=_SONG, how="semi"))
    rest = listening.replace(
        song_plays=_drop_pairs(listening.song_plays, pairs, _SONG),
        listens=_drop_pairs(listening.listens, pairs, _SONG),
    )
    return _lower_artist_totals(rest, gone)


def is_after(moment: int) -> pl.Expr:
    """Whether a listen came after this Unix time. One from the future counts as undated."""
    return pl.col("time").is_between(moment, find_horizon(), "right").fill_null(False)


def cut_at(listening: Listening, moment: int) -> Listening:
    """The tables without the listens after `moment` (Unix seconds). Untimed plays stay."""
    late = is_after(moment)
    gone = listening.listens.filter(late)
    rest = listening.replace(
        song_plays=_subtract_plays(listening.song_plays, gone, _SONG).filter(pl.col("plays") > 0),
        listens=listening.listens.filter(~late),
    )
    return _lower_artist_totals(rest, add_artist(listening, gone))


def select_users(listening: Listening, users: pl.Series) -> Listening:
    """The tables of these users alone. Tags that name no user stay."""

    def chosen(column: str) -> pl.Expr:
        return pl.col(column).is_in(users.implode()).fill_null(True)

    tables = listening.tables()
    theirs = {name: rows.filter(chosen("user")) for name, rows in tables.items() if "user" in rows}
    theirs["friendships"] = theirs["friendships"].filter(chosen("friend"))
    return listening.replace(users=listening.users.filter(chosen("id")), **theirs)


def _drop_artists(listening: Listening, pairs: pl.DataFrame) -> Listening:
    def others(rows: pl.DataFrame) -> pl.DataFrame:
        return _drop_pairs(add_artist(listening, rows), pairs, _ARTIST).select(rows.columns)

    return listening.replace(
        artist_plays=_drop_pairs(listening.artist_plays, pairs, _ARTIST),
        song_plays=others(listening.song_plays),
        listens=others(listening.listens),
        taggings=_drop_pairs(listening.taggings, pairs, _ARTIST),
    )


def _lower_artist_totals(listening: Listening, gone: pl.DataFrame) -> Listening:
    totals = _subtract_plays(listening.artist_plays, gone, _ARTIST)
    unheard = totals.filter(pl.col("plays") <= 0)
    return listening.replace(
        artist_plays=totals.filter(pl.col("plays") > 0),
        taggings=_drop_pairs(listening.taggings, unheard, _ARTIST),
    )


def _subtract_plays(totals: pl.DataFrame, gone: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    less = gone.group_by(keys).agg(less=pl.col("plays").sum())
    joined = totals.join(less, on=keys, how="left")
    return joined.select(*keys, pl.col("plays") - pl.col("less").fill_null(0))


def add_artist(listening: Listening, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that name a song, with its artist wherever they lack one."""
    by = listening.songs.select(song="id", by="artist")
    artist = pl.coalesce("artist", "by") if "artist" in rows else pl.col("by")
    return rows.join(by, on="song", how="left").with_columns(artist=artist).drop("by")


def _drop_pairs(rows: pl.DataFrame, pairs: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return rows.join(pairs.select(keys), on=keys, how="anti")
