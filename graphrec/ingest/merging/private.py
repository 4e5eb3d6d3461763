"""Keep the plays of Spotify's private sessions out, whichever export they come from.

Only the extended history marks them, and only their times are kept. So a listen from elsewhere is
private if it falls in a session, unless the extended history shows the same song played in public.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    is_in,
    semi_join,
    stack,
)
from graphrec.ingest.merging.sessions import Origin, find_private_rows
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.readers.batch import Part

_IS_PUBLIC = pl.col("source") == timed.SPOTIFY_FORMS[0]
# A portable player plays no Spotify, and a day's count tells no time.
_MAY_BE_SPOTIFY = (pl.col("source") != "rockbox") & ~timed.IS_DAY & pl.col("time").is_not_null()
_TELLING_SONGS = 20  # fewer can coincide in two people's histories


def add_spans(graph: Listening, parts: Sequence[Part]) -> Listening:
    """The graph with the time spans of the parts' private plays."""
    spans = [table("private_spans", part.rows) for part in parts if part.table == "private_spans"]
    return (
        graph.replace(private_spans=stack([graph.private_spans, *spans]).unique())
        if spans
        else graph
    )


def find_private(
    old: Listening, restored: Listening, graph: Listening, parts: Sequence[Part]
) -> pl.DataFrame:
    """The `timed.SAME_LISTEN` keys of the private plays among a graph's and a load's listens.

    `old` is the graph before the load, `restored` has its backups added, and `graph` its spans too.
    """
    if graph.private_spans.is_empty():
        return table("listens").select(timed.SAME_LISTEN)
    people = is_in("user", graph.users.filter(pl.col("origin").is_null())["id"])
    people |= is_in("user", graph.private_spans["user"].unique())
    given = [_listens_of(part, graph) for part in parts if part.table == "listens"]
    listens = stack([_unpack(graph, people), *(rows.filter(people) for rows in given)])
    listens = listens.filter(_MAY_BE_SPOTIFY).select(timed.SAME_LISTEN)

    names = _find_names(listens, graph.private_spans["user"].unique())
    theirs = is_in("user", names["user"])
    listens = listens.filter(theirs).unique().sort("time", "artist", "song")
    sides = _unpack(old, theirs), _unpack(restored, theirs)
    listens = _with_origin(listens, *sides, ["user", "source", "time"]).with_row_index("row")
    spans = graph.private_spans
    spans = _with_origin(spans, old.private_spans, restored.private_spans, spans.columns)

    private: set[int] = set()
    by_owner = listens.join(names, "user", maintain_order="left").partition_by(
        "owner", as_dict=True
    )
    for owner, own in spans.partition_by("user", as_dict=True).items():
        if owner in by_owner:
            private.update(find_private_rows(own, by_owner[owner]))
    return listens[sorted(private)].select(timed.SAME_LISTEN)


def _find_names(listens: pl.DataFrame, owners: pl.Series) -> pl.DataFrame:
    """Each `owner` of private sessions, with every `user` under whom their exports were loaded.

    Another user is the same person if most of their listens in the period of the owner's extended
    history are in that history, or most of its plays in their period are among their listens.
    """
    names = [pl.DataFrame({"owner": owners, "user": owners})]
    others = listens.filter(~_IS_PUBLIC)
    histories = listens.filter(_IS_PUBLIC, is_in("user", owners))
    for (owner,), history in histories.partition_by("user", as_dict=True).items():
        plays = history.select("song", "time", played="time").unique().sort("time")
        rows = others.filter(pl.col("user") != owner, is_in("song", plays["song"].unique()))
        pairs = rows.sort("time").join_asof(
            plays,
            on="time",
            by="song",
            strategy="nearest",
            tolerance=timed.WINDOW,
            check_sortedness=False,
        )
        by_user = pairs.drop_nulls("played").group_by("user")
        shared = by_user.agg(pl.col("played").n_unique(), songs=pl.col("song").n_unique())
        for user, matches, _ in shared.filter(pl.col("songs") >= _TELLING_SONGS).iter_rows():
            times = others.filter(pl.col("user") == user)["time"].unique(), plays["time"]
            if 2 * matches > min(_count_within(*times), _count_within(*times[::-1])):
                names.append(pl.DataFrame({"owner": owner, "user": user}, names[0].schema))
    return stack(names)


def _count_within(times: pl.Series, period: pl.Series) -> int:
    return int(times.is_between(period.min(), period.max()).sum())


def _unpack(graph: Listening, chosen: pl.Expr) -> pl.DataFrame:
    return timed.unpack(filter_not_null(graph.listens.filter(chosen), "time"))


def drop_private_rows(
    parts: Sequence[Part],
    resolved: Sequence[Part],
    graph: Listening,
    private: pl.DataFrame,
    skipped: Counter[str],
) -> list[Part]:
    """`parts` without the private rows. `resolved` holds the same rows, with ids for names."""
    kept = []
    for part, twin in zip(parts, resolved, strict=True):
        if part.table == "listens":
            rows = _listens_of(twin, graph).with_row_index()
            public = anti_join(rows, private, timed.SAME_LISTEN)["index"]
            skipped[reasons.PRIVATE] += rows.height - len(public)
            part = replace(part, rows=part.rows[public])
        kept.append(part)
    return kept


def erase_private(graph: Listening, private: pl.DataFrame) -> tuple[Listening, int]:
    """The graph without these listens and what only they brought, and how many it held."""
    theirs = is_in("user", private["user"].unique())
    known = _unpack(graph, theirs)
    erased = semi_join(known, private, timed.SAME_LISTEN)
    if erased.is_empty():
        return graph, 0
    public = timed.pack(anti_join(known, private, timed.SAME_LISTEN))
    others = [filter_null(graph.listens.filter(theirs), "time"), graph.listens.filter(~theirs)]
    rest = recompute_totals(graph, graph.replace(listens=stack([public, *others])))
    return drop_traces(rest, erased, origin=None), erased.height


def _listens_of(part: Part, graph: Listening) -> pl.DataFrame:
    rows = with_song_artists(part.rows, graph.songs)
    return table("listens", rows.with_columns(source=pl.lit(part.source, Id)))


def _with_origin(
    rows: pl.DataFrame, old: pl.DataFrame, restored: pl.DataFrame, key: Sequence[str]
) -> pl.DataFrame:
    rows = rows.with_columns(origin=int(Origin.FILE))
    for origin, side in ((Origin.BACKUP, restored), (Origin.GRAPH, old)):
        rows = rows.update(side.select(key).unique().with_columns(origin=int(origin)), on=key)
    return rows
