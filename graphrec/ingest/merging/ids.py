"""The ids that files give, the ids that we make from names, and keeping the two apart."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.names import name_key
from graphrec.data.tables import Id
from graphrec.errors import InputError
from graphrec.ingest.merging.frames import ids, look_up, replace_ids
from graphrec.ingest.readers.batch import Part

MADE = "name:"
ESCAPED = "name::"  # takes the place of MADE in an id that a file gave
LEARNED = "#learned"  # ends the id of an alias that a load taught us, and nobody merged by hand
LEARNED_PRIVATELY = "#privately" + LEARNED  # the load was no research set
# These sources find an MBID by the name, so it cannot tell namesakes or recordings apart.
MBID_GUESSERS = ("lastfm", "lastfm-1k", "lastfm-360k", "mmtd", "pano")
_RESERVED = str.maketrans({mark: f"%{ord(mark):X}" for mark in "%:/#"})
_MBID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def made_artist_id(name: str) -> str:
    """The id of an artist who comes with a name alone."""
    return MADE + name_key(name).translate(_RESERVED)


def nameless_alias_id(artist_id: str) -> str:
    """The id of an alias that recognises a made id without holding its name."""
    return f"{MADE}#{sha256(artist_id.encode()).hexdigest()[:16]}{LEARNED}"


def made_placeholder_id(name: str, user: str) -> str:
    """The id of one user's Various Artists or the like, which nobody else shares."""
    return f"{made_artist_id(name)}#{user.translate(_RESERVED)}"


def made_song_ids(artists: pl.Series, title_keys: pl.Series) -> pl.Series:
    """The ids of songs that come with a title alone, from their artists' ids."""
    known = artists.unique().drop_nulls()
    starts = ids(key if is_made(key) else f"{MADE}#{key.translate(_RESERVED)}" for key in known)
    start = look_up(artists, known, starts).cast(pl.String).fill_null(MADE)
    escapes = {chr(mark): escape for mark, escape in _RESERVED.items()}
    return (start + "/" + title_keys.str.replace_many(escapes)).cast(Id)


def is_made(key: str) -> bool:
    """Whether we made this id from a name."""
    return key.startswith(MADE) and not key.startswith(ESCAPED)


def is_made_column(column: str = "id") -> pl.Expr:
    """`is_made` for a column."""
    text = pl.col(column).cast(pl.String)
    return text.str.starts_with(MADE) & ~text.str.starts_with(ESCAPED)


def add_prefix(key: str, prefix: str | None) -> str:
    """A file's id as the graph spells it: with the prefix, and unlike any that we make."""
    key = (prefix or "") + key
    return ESCAPED + key.removeprefix(MADE) if key.startswith(MADE) else key


def is_personal(part: Part) -> bool:
    """Whether the part is from one person's export of a service."""
    return part.origin is None and part.source != "table"


def trusts_mbids(source: str) -> bool:
    """Whether the MBIDs of this kind of file say more than the names beside them."""
    return source not in MBID_GUESSERS


def with_graph_ids(part: Part, prefix: str | None) -> Part:
    """The part with its ids as the graph spells them."""
    rows = part.rows
    for column in ("artist_id", "song_id"):
        if column in rows:
            keys = distinct_ids(rows[column]).drop_nulls().cast(pl.String)
            keys = keys if prefix else keys.filter(keys.str.starts_with(MADE))
            rows = replace_ids(rows, column, {key: add_prefix(key, prefix) for key in keys})
    for column in ("user", "friend"):
        if column in rows and prefix and not is_personal(part):
            keys = rows[column].unique().drop_nulls()
            rows = replace_ids(rows, column, {key: prefix + key for key in keys})
    return replace(part, rows=rows)


def refuse_shared_ids(kind: str, *frames: pl.DataFrame) -> None:
    """Each frame has `id` and `origin`. An MBID means the same in every set."""
    claims = pl.concat(frame.select("id", "origin").drop_nulls() for frame in frames)
    if claims["origin"].n_unique() < 2:
        return
    shared = claims.filter(
        ~is_made_column(), ~pl.col("id").cast(pl.String).str.contains(_MBID)
    ).unique()
    shared = shared.filter(pl.col("id").is_duplicated()).sort("id", "origin")
    if shared.height:
        key, first = shared.row(0)
        raise InputError(
            f"The data sets {first} and {shared['origin'][1]} both use the {kind} id {key!r}. "
            "Load one of them by itself with --prefix to keep their ids apart."
        )


def refuse_other_names(kind: str, names: Sequence[tuple[str, str, str]]) -> None:
    """`names` holds an id, its stored name and its name in a file of another origin."""
    differing = [row for row in names if name_key(row[1]) != name_key(row[2])]
    if 2 * len(differing) > len(names):
        key, stored, given = min(differing)
        raise InputError(
            f"The {kind} id {key!r} is {stored!r} in one source and {given!r} in another. "
            "Load one of them by itself with --prefix to keep their ids apart."
        )


class Namesake(NamedTuple):
    """A known artist or song that a name could stand for."""

    id: str
    name: str
    origin: str | None


def choose_namesake(candidates: Sequence[Namesake], name: str, played: Collection[str]) -> str:
    """Choose among look-alikes: the exact spelling, then one already `played`, then the lowest id.

    A crowd loaded later never draws a name away from the crowd that holds its plays, or loading
    an old file again would count them twice.
    """
    crowds = {candidate.origin for candidate in candidates if candidate.id in played}
    return min(
        candidates,
        key=lambda c: (c.origin not in crowds, c.name != name, c.id not in played, c.id),
    ).id
