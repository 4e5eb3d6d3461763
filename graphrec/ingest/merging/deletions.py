"""Delete a listen for good: no export brings it back, however it stamps or credits the play.

The table `deletions` keeps its reports, with a hash for the title. They are matched with a load's
rows as if the listen were still there, so each keeps out one play and no more.
"""

from collections.abc import Sequence

import polars as pl

from graphrec.data.names import hash_names
from graphrec.data.tables import Id, Listening, Text, table
from graphrec.ingest.merging import timed
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import anti_join, filter_not_null, is_in, semi_join, stack
from graphrec.ingest.merging.matching import match_reports
from graphrec.ingest.merging.titles import name_keys, with_titles
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.readers.batch import Part

_SONG = ["user", "digest"]
_REPORT = [*_SONG, "source", "time"]


def delete_listens(graph: Listening, listens: pl.DataFrame) -> Listening:
    """The graph without these rows of `listens`, and with a record of each of their reports."""
    reports = timed.unpack(listens)
    # The song may go, and with it the titles that an MBID had joined to it.
    retitled = reports.join(graph.recordings.select("song", "name").drop_nulls(), "song")
    titles = table("songs", retitled.select(id="name", title="name").unique())
    records = [
        _with_digests(reports, graph),
        _with_digests(retitled.with_columns(song="name").drop("name"), graph.replace(songs=titles)),
    ]
    deletions = stack([graph.deletions, *(table("deletions", rows) for rows in records)])
    return _remove(graph.replace(deletions=deletions.unique()), listens)


def find_deleted(graph: Listening, parts: Sequence[Part]) -> pl.DataFrame:
    """The `timed.SAME_LISTEN` keys of the parts' rows that are deleted listens. They hold ids."""
    given, users = [table("listens")], graph.deletions["user"].unique()
    for part in parts if len(users) else ():
        if part.table == "listens":
            rows = filter_not_null(part.rows.filter(is_in("user", users)), "time")
            rows = with_song_artists(rows, graph.songs).with_columns(source=pl.lit(part.source, Id))
            given.append(table("listens", rows))
    new = stack(given)
    if new.height:
        new = _with_digests(new, graph)
        if semi_join(new, graph.deletions, _SONG).height:
            reports = stack([_list_reports(graph, new["user"].unique()), new])
            return semi_join(new, _match(reports, graph.deletions), _REPORT)[timed.SAME_LISTEN]
    return new.clear()[timed.SAME_LISTEN]


def without_deleted(backup: Listening, deletions: pl.DataFrame) -> Listening:
    """A backup without the listens that were deleted since, in its totals too."""
    if (later := anti_join(deletions, backup.deletions, _REPORT)).is_empty():
        return backup
    reports = _list_reports(backup, later["user"].unique())
    found = semi_join(reports, _match(reports, later), _REPORT)
    return _remove(backup, found) if found.height else backup


def select_absent(deletions: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """Those of a backup's deletions whose listen the graph does not hold."""
    reports = _list_reports(graph, deletions["user"].unique())
    if reports.is_empty():
        return deletions
    found = _match(reports, deletions)
    held = semi_join(found, semi_join(found, reports, _REPORT), ["listen"])
    return anti_join(deletions, held, _REPORT)


def _remove(graph: Listening, listens: pl.DataFrame) -> Listening:
    rest = graph.replace(listens=anti_join(graph.listens, listens, timed.SAME_LISTEN))
    return drop_traces(recompute_totals(graph, rest), listens, origin=None)


def _list_reports(graph: Listening, users: pl.Series) -> pl.DataFrame:
    listens = filter_not_null(graph.listens.filter(is_in("user", users)), "time")
    return _with_digests(timed.unpack(listens), graph)


def _match(reports: pl.DataFrame, deletions: pl.DataFrame) -> pl.DataFrame:
    """All reports of each deleted `listen`, its own among them."""
    both = pl.concat([deletions, reports], how="diagonal").unique(_REPORT, keep="first")
    both = both.with_columns(artist="digest", song="digest", plays=1)
    rows = match_reports(table("listens", both)).with_columns(digest="song", clock=timed.CLOCK)
    # A file may be read again in another zone.
    own = semi_join(rows, deletions.with_columns(timed.CLOCK), [*_SONG, "source", "clock"])
    return semi_join(rows, own, ["listen"])


def _with_digests(reports: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """The reports with a `digest`: a hash of their song's title, or else of their artist's name."""
    artists = graph.artists.filter(is_in("id", reports["artist"].unique()))
    names = name_keys(artists["name"].fill_null(artists["id"].cast(Text)))
    artists = artists.select(artist="id", name="artist: " + names)
    rows = with_titles(reports, graph.songs).join(artists, "artist", "left")
    texts = rows["title"].fill_null(rows["name"])
    hashes = {text: hash_names("title", text) for text in texts.unique().drop_nulls()}
    return rows.drop("name", "title").with_columns(digest=texts.replace(hashes).cast(Id))
