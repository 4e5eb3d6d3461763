"""Finding training's users and items in other rows: test files, and predictions."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.tables import Id, Listening, table
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.ingest.merging import merge
from graphrec.ingest.merging.ids import MADE, add_prefix
from graphrec.ingest.readers import Batch, Part
from graphrec.saving import escape_cell

ITEM_COLUMNS = ("artist_id", "artist", "artist_mbid", "song_id", "song")


def merge_against(train: Listening, batch: Batch) -> Listening:
    """The batch as tables, in which whatever training knows has training's id."""
    # A merge trims the unplayed songs of a research set's catalogue, so hide the songs' origin.
    songs = table("songs", train.songs.drop("origin"))
    catalogue = Listening(artists=train.artists, songs=songs, aliases=train.aliases)
    parts = [replace(part, rows=unescape_cells(part.rows, train)) for part in batch.parts]
    escapes = {level: _plan_escapes(train, parts, level) for level in LEVELS}
    catalogue = _rename_items(catalogue, escapes)
    merged = merge(catalogue, replace(batch, parts=parts), remember_files=False).listening
    old_ids = {level: _find_old_ids(catalogue, merged, level) for level in LEVELS}
    unescaped = {level: {new: old for old, new in escapes[level].items()} for level in LEVELS}
    return _rename_items(_rename_items(merged, old_ids), unescaped)


def match_items(rows: pl.DataFrame, train: Listening, level: Level) -> pl.Series:
    """The id of the item in each row's `ITEM_COLUMNS`, or null where they name none at this level.

    To reuse the rules of a load, each distinct item is merged as a play by a dummy user.
    """
    rows = rows.select(pl.col(name).cast(Id) for name in ITEM_COLUMNS if name in rows)
    distinct = rows.unique().with_columns(user=pl.int_range(pl.len()).cast(str).cast(Id))
    batch = Batch([Part("listens", distinct, "predictions", "table")])
    found = distinct.join(merge_against(train, batch).plays(level), on="user")
    return rows.join(found, rows.columns, "left", nulls_equal=True, maintain_order="left")["item"]


def unescape_cells(rows: pl.DataFrame, train: Listening) -> pl.DataFrame:
    """The rows without the apostrophe that our CSV files put before a would-be formula."""
    known = {
        "user": train.users["id"],
        "artist_id": train.artists["id"],
        "artist": train.artists["name"],
        "song_id": train.songs["id"],
        "song": train.songs["title"],
    }
    for name in known.keys() & rows.columns:
        if distinct_ids(rows[name].cast(Id)).cast(str).str.contains("'", literal=True).any():
            texts = known[name].cast(str)
            escapes = list_escapes(texts)
            taken = set(texts.filter(texts.is_in(list(escapes.values()))))
            originals = {new: old for old, new in escapes.items() if new not in taken}
            rows = replace_text(rows, name, originals)
    return rows


def list_escapes(texts: pl.Series) -> dict[str, str]:
    """The escaped form of each text that a spreadsheet would run as a formula."""
    suspects = texts.filter(texts.str.contains(r"[=+\-@]"))
    return {text: safe for text in suspects if (safe := escape_cell(text)) != text}


def replace_text(rows: pl.DataFrame, name: str, new: Mapping[str, str]) -> pl.DataFrame:
    """The rows with some values of one column of text or ids replaced."""
    if not new:
        return rows
    return rows.with_columns(pl.col(name).cast(str).replace(new).cast(rows.schema[name]))


def _plan_escapes(train: Listening, parts: list[Part], level: Level) -> dict[str, str]:
    """New ids for training's items, so that they match the parts' ids after a merge.

    An item with only a name gets a made id, such as `name:ada`. A merge escapes such an id in a
    file, to keep the two apart. But splits and saved lists do mean our made ids, so where the parts
    seem to, training's ids are escaped in the same way.
    """

    def select_made_ids(ids: pl.Series) -> set[str]:
        texts = distinct_ids(ids).cast(str)
        return set(texts.filter(texts.str.starts_with(MADE)))

    columns = (part.rows[f"{level}_id"] for part in parts if f"{level}_id" in part.rows)
    if not (given := set().union(*map(select_made_ids, columns))):
        return {}
    ours = select_made_ids(getattr(train, f"{level}s")["id"])
    if len(given & ours) <= len({add_prefix(key, None) for key in given} & ours):
        return {}
    return {key: add_prefix(key, None) for key in ours}


def _find_old_ids(catalogue: Listening, merged: Listening, level: Level) -> dict[str, str]:
    """New id to old id, for items that had only a name until the merge gave them an id."""
    before, after = (getattr(side, f"{level}s") for side in (catalogue, merged))
    lost = before.join(after, on="id", how="anti")
    if lost.is_empty():
        return {}
    if level == "artist":
        names = lost.select(artist="name", artist_mbid="mbid")
    else:
        artists = catalogue.artists.select("name", artist="id")
        names = lost.join(artists, "artist", "left", maintain_order="left").select(
            artist="name", song="title"
        )
    renamed = lost.select(new=match_items(names, merged, level), old="id").drop_nulls()
    return dict(renamed.join(before, left_on="new", right_on="id", how="anti").rows())


def _rename_items(listening: Listening, new_ids: Mapping[Level, Mapping[str, str]]) -> Listening:
    tables = listening.tables()
    for level, new in new_ids.items():
        for name, rows in tables.items():
            if (column := "id" if name == f"{level}s" else level) in rows:
                tables[name] = replace_text(rows, column, new)
    return Listening(**tables)
