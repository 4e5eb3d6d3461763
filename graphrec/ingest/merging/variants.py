"""Names that users write in their own way, such as in other capitals.

An artist or a song bears the spelling of whoever brought it first. The table `variants` has the
others, so that one can take its place when all who used it are forgotten.
"""

from collections.abc import Sequence

import polars as pl

from graphrec.data.names import name_key
from graphrec.data.tables import Id, Listening, Text, table
from graphrec.ingest.merging.frames import anti_join, is_in, look_up, semi_join, stack
from graphrec.ingest.merging.spellings import users_of
from graphrec.ingest.merging.titles import bare_titles
from graphrec.ingest.readers.batch import Part

_NAME = {"artist": "name", "song": "title"}


def record_variants(graph: Listening, parts: Sequence[Part], resolved: Sequence[Part]) -> Listening:
    """Note where a load's names differ from the stored ones. `resolved` has ids for the names."""
    found = [graph.variants]
    for part, twin in zip(parts, resolved, strict=True):
        for level in _NAME:
            if not part.origin and {"user", level} <= set(part.rows.columns):
                rows = part.rows.select("user", twin.rows[level], name=level)
                found.append(select_variants(graph, rows, level))
    return graph.replace(variants=stack(found).unique())


def select_variants(graph: Listening, rows: pl.DataFrame, level: str) -> pl.DataFrame:
    """The rows whose `name` is another way to write that of their artist or song."""
    if level == "song":
        rows = rows.with_columns(bare_titles(rows["name"]))
    items = getattr(graph, f"{level}s")
    items = items.filter(pl.col("origin").is_null(), is_in("id", rows[level].unique()))
    rows = rows.with_columns(stored=look_up(rows[level], items["id"], items[_NAME[level]].cast(Id)))
    rows = rows.filter(pl.col("name") != pl.col("stored"))
    if rows.is_empty():
        return table("variants")
    pairs = rows.select("name", "stored").unique()
    pairs = pairs.filter(pl.Series([_is_variant(*pair) for pair in pairs.rows()], dtype=pl.Boolean))
    return table("variants", semi_join(rows, pairs, pairs.columns)).unique()


def _is_variant(name: str, stored: str) -> bool:
    # Commas are restored from whoever has them, since one exporter deletes them.
    return name_key(name) == name_key(stored) and name.replace(",", "") != stored.replace(",", "")


def respell(graph: Listening, touched: pl.Series) -> Listening:
    """Drop the variants of what their users no longer play, and the spellings that nobody uses.

    Only `touched` artists and songs change theirs, since a user with a variant may use both.
    """
    if graph.variants.is_empty():
        return graph
    users = {"artist": users_of(graph, graph.variants["artist"]), "song": graph.song_plays}
    kept = []
    for level, column in _NAME.items():
        rows = semi_join(graph.variants, users[level], ["user", level])
        still_used = anti_join(semi_join(users[level], rows, [level]), rows, ["user", level])
        choices = anti_join(rows.filter(is_in(level, touched)), still_used, [level])
        choices = choices.group_by(id=level).agg(choices="name")
        items = getattr(graph, f"{level}s")
        unused = items.filter(pl.col("origin").is_null()).join(choices, "id").drop_nulls(column)
        names = [_choose(*row) for row in unused.select(column, "choices").iter_rows()]
        renamed = unused.select("id", pl.Series(column, names, Text))
        graph = graph.replace(**{f"{level}s": items.update(renamed, on="id")})
        kept.append(select_variants(graph, rows, level))
    return graph.replace(variants=stack(kept))


def _choose(stored: str, variants: list[str]) -> str:
    alike = sorted(name for name in variants if _is_variant(name, stored))
    return max(alike, key=alike.count, default=stored)
