"""Keep the plays of Spotify's private sessions out, whichever export they come from.

Only the extended history marks them. A load that holds it finds them elsewhere by their titles.
Only their times are kept, so a later load leaves out every listen that could be one of them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.sources import ACCOUNT, EXTENDED, SERVICES, SPOTIFY, is_from
from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.clocks import WINDOW, add_times
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    is_in,
    look_up,
    semi_join,
    stack,
)
from graphrec.ingest.merging.recrediting import follow_earlier_loads
from graphrec.ingest.merging.same_person import find_overlaps
from graphrec.ingest.merging.sessions import find_private_rows
from graphrec.ingest.merging.titles import with_titles
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.readers import dumps
from graphrec.ingest.readers.batch import COLUMNS, Part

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
    earlier: Sequence[Listening], graph: Listening, parts: Sequence[Part]
) -> pl.DataFrame:
    """The `timed.SAME_LISTEN` keys of the private plays among a graph's and a load's listens.

    Private skips are among them, with no song. Those that are `doubtful` may be another player's.
    `earlier` holds the graph before the load, and the load's backups. `graph` has them all, and the
    load's spans.
    """
    if graph.private_spans.is_empty():
        return table("listens").select(timed.SAME_LISTEN).with_columns(doubtful=False)
    reports, names = _gather_reports(graph, parts)
    followed = follow_earlier_loads(reports, graph)
    listens = timed.drop_repeats(followed).with_row_index("row")
    histories = _line_up(listens, names, graph)

    # What a graph holds beside a span was found not to be that play, perhaps by its title.
    earlier = [one for one in earlier if one.private_spans.height]
    known = [_line_up(*_gather_reports(one, []), one) for one in earlier]
    histories = _with_graphs(histories, known, ["source", "time", "title"])
    spans = _list_plays(graph.private_spans, parts)
    spans = _with_graphs(spans, [one.private_spans for one in earlier], ["start", "end"])

    verdicts = [
        verdict
        for (owner,), own in spans.partition_by("user", as_dict=True).items()
        for verdict in find_private_rows(own, histories.filter(owner=owner))
    ]
    rows = pl.DataFrame(verdicts, {"row": pl.UInt32, "doubtful": pl.Boolean}, orient="row")
    rows = listens.join(rows.group_by("row").agg(pl.col("doubtful").all()), "row")
    hidden = followed.with_row_index().join(rows, timed.SAME_LISTEN, nulls_equal=True)
    found = [
        reports[hidden["index"]].with_columns(hidden["doubtful"]),
        _find_private_skips(graph, parts, names).with_columns(doubtful=False),
    ]
    return stack([rows.select(*timed.SAME_LISTEN, "doubtful") for rows in found]).unique()


def _gather_reports(graph: Listening, parts: Sequence[Part]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The reports that may be Spotify plays of someone with private sessions, and `_find_names`."""
    owners = graph.private_spans["user"].unique()
    # Unlike a research set, a dump may hold an owner's own scrobbles.
    present = pl.col("origin").is_null() | (pl.col("origin") == dumps.SOURCE)
    people = is_in("user", graph.users.filter(present)["id"]) | is_in("user", owners)
    given = [_listens_of(part, graph) for part in parts if part.table == "listens"]
    listens = stack([_unpack(graph, people), *(rows.filter(people) for rows in given)])
    listens = listens.filter(_MAY_BE_SPOTIFY)
    names = _find_names(listens, owners, set(graph.settings["user"]))
    return listens.filter(is_in("user", names["user"])), names


def _line_up(listens: pl.DataFrame, names: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """The listens with their `owner`, their names, and times by that owner's Spotify clock."""
    rows = with_titles(listens, graph.songs).with_columns(
        artist_name=look_up(listens["artist"], graph.artists["id"], graph.artists["name"]),
        song_name=look_up(listens["song"], graph.songs["id"], graph.songs["title"]),
    )
    rows = add_times(rows.join(names, "user").with_columns(name="user", user="owner"))
    rows = rows.with_columns(user="name")
    # An offline play is heard at one time and logged at another. A scrobble may have either.
    heard = rows.filter(_IS_PUBLIC, pl.col("began").is_not_null()).with_columns(time="end")
    return stack([rows.with_columns(time="stamp"), heard]).sort("time", "artist", "song")


def _list_plays(spans: pl.DataFrame, parts: Sequence[Part]) -> pl.DataFrame:
    """Each private play, with its names if it is `in_load`."""
    key = ["user", "start", "end"]
    # Two downloads may hold one play, and only one of them the play before that bounds its pause.
    spans = spans.group_by(key).agg(pl.col("earliest").max())
    given = [part.rows for part in parts if part.table == "private_spans"]
    named = pl.concat([pl.DataFrame(schema=COLUMNS["private_spans"]), *given], how="diagonal")
    named = named.drop("earliest").unique().with_columns(in_load=True)
    return spans.join(named, key, "left")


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


def _find_names(listens: pl.DataFrame, owners: pl.Series, members: set[str]) -> pl.DataFrame:
    """Each `owner` of private sessions, with every `user` under whom their exports were loaded.

    Another user is the same person if most of their listens in the period of the owner's extended
    history are in that history, or most of its plays in their period are among their listens.
    Two `members` are two people, or one's upload could erase the other's listens.
    """
    histories = listens.filter(_IS_PUBLIC, is_in("user", owners))
    overlaps = find_overlaps(histories, listens.filter(~_IS_PUBLIC), WINDOW)
    names = [(one.owner, one.user) for one in overlaps if one.covers_user() or one.covers_owner()]
    names = [pair for pair in names if not members.issuperset(pair)]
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
            doubtful = semi_join(rows, private.filter("doubtful"), timed.SAME_LISTEN).height
            skipped[reasons.MAYBE_PRIVATE] += doubtful
            skipped[reasons.PRIVATE] += rows.height - len(public) - doubtful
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


def _with_graphs(
    rows: pl.DataFrame, graphs: Sequence[pl.DataFrame], key: list[str]
) -> pl.DataFrame:
    """The rows with a list, `graphs`: the positions of those frames that hold each."""
    held = [frame.select(*key, graphs=at) for at, frame in enumerate([rows.clear(), *graphs])]
    held_by = stack(held).group_by(key).agg("graphs")
    rows = rows.join(held_by, key, "left", nulls_equal=True, maintain_order="left")
    return rows.with_columns(pl.col("graphs").fill_null([]))
