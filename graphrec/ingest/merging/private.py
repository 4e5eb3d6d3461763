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
from graphrec.ingest.merging.clocks import WINDOW, add_times
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    is_in,
    semi_join,
    stack,
)
from graphrec.ingest.merging.recrediting import follow_earlier_loads
from graphrec.ingest.merging.same_person import find_overlaps
from graphrec.ingest.merging.sessions import Origin, find_private_rows
from graphrec.ingest.merging.sources import ACCOUNT, EXTENDED, SERVICES, SPOTIFY, is_from
from graphrec.ingest.merging.titles import with_titles
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.readers import dumps
from graphrec.ingest.readers.batch import Part

_IS_PUBLIC = is_from(EXTENDED)
# Other services and portable players play no Spotify, and a day's count tells no time.
_MAY_BE_SPOTIFY = (
    (is_from(*SPOTIFY) | ~is_from(*SERVICES, "rockbox"))
    & ~timed.IS_DAY
    & pl.col("time").is_not_null()
)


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

    Private skips are among them, with no song. `old` is the graph before the load, `restored` has
    the load's backups added, and `graph` its spans too.
    """
    if graph.private_spans.is_empty():
        return table("listens").select(timed.SAME_LISTEN)
    # Unlike a research set, a dump may hold an owner's own scrobbles.
    present = pl.col("origin").is_null() | (pl.col("origin") == dumps.SOURCE)
    people = is_in("user", graph.users.filter(present)["id"])
    people |= is_in("user", graph.private_spans["user"].unique())
    given = [_listens_of(part, graph) for part in parts if part.table == "listens"]
    listens = stack([_unpack(graph, people), *(rows.filter(people) for rows in given)])
    listens = listens.filter(_MAY_BE_SPOTIFY)

    names = _find_names(listens, graph.private_spans["user"].unique())
    theirs = is_in("user", names["user"])
    reports = listens.filter(theirs)
    followed = follow_earlier_loads(reports, graph)
    listens = with_titles(timed.drop_repeats(followed), graph.songs)
    known, saved = (with_titles(_unpack(side, theirs), side.songs) for side in (old, restored))
    listens = _with_origin(
        listens, known, saved, ["user", "source", "time", "title"]
    ).with_row_index("row")
    spans = graph.private_spans
    spans = _with_origin(spans, old.private_spans, restored.private_spans, spans.columns)

    private: set[int] = set()
    by_owner = listens.join(names, "user").partition_by("owner", as_dict=True)
    for owner, own in spans.partition_by("user", as_dict=True).items():
        if owner in by_owner:
            private.update(find_private_rows(own, _on_one_clock(by_owner[owner])))
    hidden = semi_join(followed.with_row_index(), listens[sorted(private)], timed.SAME_LISTEN)
    found = [reports[hidden["index"]], _find_private_skips(graph, parts, names)]
    return stack([rows.select(timed.SAME_LISTEN) for rows in found])


def _on_one_clock(listens: pl.DataFrame) -> pl.DataFrame:
    """One person's listens in order, with times by Spotify's clock."""
    rows = add_times(listens.with_columns(name="user", user="owner")).with_columns(user="name")
    # An offline play is heard at one time and logged at another. A scrobble may have either.
    heard = rows.filter(_IS_PUBLIC, pl.col("began").is_not_null()).with_columns(time="end")
    return stack([rows.with_columns(time="stamp"), heard]).sort("time", "artist", "song")


def _find_private_skips(
    graph: Listening, parts: Sequence[Part], names: pl.DataFrame
) -> pl.DataFrame:
    """The account data's skips in any minute of a private play.

    A public one among them is not lost, since the extended history has it too.
    """
    given = [_listens_of(part, graph) for part in parts if part.table == "skips"]
    skips = stack([table("listens", graph.skips), *given]).filter(is_from(ACCOUNT))
    spans = graph.private_spans.select("start", owner="user", ended="end").sort("start")
    spans = spans.with_columns(pl.col("ended").cum_max().over("owner"))
    skips = skips.join(names, "user").with_columns(start=pl.col("time") + 59).drop_nulls("start")
    latest = skips.sort("start").join_asof(spans, on="start", by="owner", check_sortedness=False)
    return latest.filter(pl.col("ended") >= pl.col("time"))


def _find_names(listens: pl.DataFrame, owners: pl.Series) -> pl.DataFrame:
    """Each `owner` of private sessions, with every `user` under whom their exports were loaded.

    Another user is the same person if most of their listens in the period of the owner's extended
    history are in that history, or most of its plays in their period are among their listens.
    """
    histories = listens.filter(_IS_PUBLIC, is_in("user", owners))
    overlaps = find_overlaps(histories, listens.filter(~_IS_PUBLIC), WINDOW)
    names = [(one.owner, one.user) for one in overlaps if one.covers_user() or one.covers_owner()]
    names += zip(owners, owners, strict=True)
    return pl.DataFrame(names, {"owner": Id, "user": Id}, orient="row")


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
        if part.table in ("listens", "skips"):
            rows = _listens_of(twin, graph).with_row_index()
            public = anti_join(rows, private, timed.SAME_LISTEN)["index"]
            skipped[reasons.PRIVATE] += rows.height - len(public)
            part = replace(part, rows=part.rows[public])
        kept.append(part)
    return kept


def add_former_items(private: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """The keys of the private plays, each also under the item that it had before `moves`.

    A move that only private rows caused is not made once they are dropped, so the stored play keeps
    its former artist and song.
    """
    moved = private.rename({"artist": "new_artist", "song": "new_song"})
    former = moved.join(moves, ["user", "new_artist", "new_song"], nulls_equal=True)
    return stack([private, former.select(private.columns)])


def erase_private(graph: Listening, private: pl.DataFrame) -> tuple[Listening, pl.DataFrame]:
    """The graph without these listens and skips, and the rows that this removed."""
    if private.is_empty():
        return graph, private
    theirs = is_in("user", private["user"].unique())
    known = _unpack(graph, theirs)
    erased = semi_join(stack([known, table("listens", graph.skips)]), private, timed.SAME_LISTEN)
    if erased.is_empty():
        return graph, erased
    public = timed.pack(anti_join(known, private, timed.SAME_LISTEN))
    others = [filter_null(graph.listens.filter(theirs), "time"), graph.listens.filter(~theirs)]
    rest = recompute_totals(graph, graph.replace(listens=stack([public, *others])))
    skips = anti_join(
        graph.skips, filter_null(private, "song"), ["user", "artist", "time", "source"]
    )
    return rest.replace(skips=skips), erased


def _listens_of(part: Part, graph: Listening) -> pl.DataFrame:
    rows = with_song_artists(part.rows, graph.songs)
    return table("listens", rows.with_columns(source=pl.lit(part.source, Id)))


def _with_origin(
    rows: pl.DataFrame, old: pl.DataFrame, restored: pl.DataFrame, key: Sequence[str]
) -> pl.DataFrame:
    """The rows with an `origin`: the old graph if that has them, else a backup, else a file."""
    rows = rows.with_columns(origin=int(Origin.FILE))
    for origin, side in ((Origin.BACKUP, restored), (Origin.GRAPH, old)):
        rows = rows.update(side.select(key).unique().with_columns(origin=int(origin)), on=key)
    return rows
