"""Add a load's listens and counts to the plays of their users."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.listening import PLACE, Count, Id, Listening, table
from graphrec.merging import reasons, timed
from graphrec.merging.frames import among, having, lacking, stacked, summed, without
from graphrec.merging.ids import LEARNED
from graphrec.merging.slices import changed
from graphrec.merging.totals import retotalled, with_song_artists
from graphrec.readers.batch import Part


def add_plays(
    graph: Listening, parts: Sequence[Part], users: pl.Series, skipped: Counter[str]
) -> Listening:
    """The parts hold ids in `artist` and `song`."""

    def add(before: Listening, chosen: pl.Expr) -> Listening:
        theirs = [replace(part, rows=part.rows.filter(chosen)) for part in parts]
        return _added(before, theirs, skipped)

    return changed(graph, users, add) if parts else graph


def _added(before: Listening, parts: Sequence[Part], skipped: Counter[str]) -> Listening:
    stamped, placed = [table("listens")], [table("listens")]
    song_rows, artist_rows, songs_beside = [table("song_plays")], [table("artist_plays")], []
    for part in parts:
        plays = pl.col("plays").fill_null(1) if "plays" in part.rows else pl.lit(1, Count)
        rows = part.rows.with_columns(plays=plays)
        untimed = lacking(rows, "time")
        stamped.append(_listens(having(rows, "time"), part.source, before))
        if place := [column for column in PLACE if column in rows]:
            somewhere = untimed.filter(pl.any_horizontal(pl.col(place).is_not_null()))
            placed.append(_listens(somewhere, part.source, before))
        song_rows.append(songs := having(untimed, "song"))
        artist_rows.append(artists := having(lacking(untimed, "song"), "artist"))
        if songs.height and artists.height:
            # In one file, the rows with a song and those without are different plays.
            songs = having(with_song_artists(songs, before.songs), "artist")
            songs_beside.append(songs.join(artists, ["user", "artist"], "semi"))

    song_counts = _replacing(before, summed(song_rows, "song"), "song")
    artist_counts = _replacing(before, summed(artist_rows + songs_beside, "artist"), "artist")
    old_places = lacking(before.listens, "time")
    new_places = timed.by_place(stacked(placed))
    places = stacked(
        [
            _uncounted(old_places, song_counts, artist_counts),
            without(
                new_places, _uncounted(new_places, song_counts, artist_counts), timed.SAME_ITEM
            ),
        ]
    )
    listens = _add_timed(having(before.listens, "time"), stacked(stamped), skipped)
    after = before.but(listens=stacked([listens, places]))
    after = retotalled(before, after, song_counts, artist_counts)

    moved = without(places, old_places, places.columns)
    for level, frames in (("song", song_rows), ("artist", artist_rows)):
        skipped[reasons.ALREADY_STORED] += _unchanged(frames, level, before, after, moved)
    return after


def located(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in countries and states. The geocoder is slow to load, so only if it is needed."""
    if rows["latitude"].is_null().all():
        return rows
    from graphrec.places import locate

    return locate(rows)


def merged_by_hand(graph: Listening) -> pl.Series:
    by_hand = ~pl.col("id").cast(pl.String).str.ends_with(LEARNED)
    return graph.aliases.filter(by_hand)["artist"]


def _listens(rows: pl.DataFrame, source: str, graph: Listening) -> pl.DataFrame:
    rows = with_song_artists(rows, graph.songs).with_columns(source=pl.lit(source, Id))
    return located(table("listens", rows))


def _replacing(before: Listening, counts: pl.DataFrame, level: str) -> pl.DataFrame:
    """A merged artist's count may be the sum of several files, so one file never lowers it."""
    merged = merged_by_hand(before)
    if merged.is_empty():
        return counts
    if level == "song":
        merged = before.songs.filter(among("artist", merged))["id"]
    stored = getattr(before, f"{level}_plays").filter(among(level, merged))
    higher = stored.join(counts, ["user", level]).filter(pl.col("plays") > pl.col("plays_right"))
    return without(counts, higher, ["user", level])


def _uncounted(places: pl.DataFrame, songs: pl.DataFrame, artists: pl.DataFrame) -> pl.DataFrame:
    """The located rows of the pairs that get no new count."""
    return stacked(
        [
            without(having(places, "song"), songs, ["user", "song"]),
            without(lacking(places, "song"), artists, ["user", "artist"]),
        ]
    )


def _add_timed(stored: pl.DataFrame, given: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    if given.is_empty():
        return stored
    new, known = timed.without_repeats(given), timed.unpacked(stored)
    fresh = without(new, known, timed.SAME_LISTEN).height
    listens = timed.packed(timed.without_repeats(stacked([new, known])) if known.height else new)
    gained = min(max(listens.height - stored.height, 0), fresh)
    skipped[reasons.REPEATED] += given.height - new.height
    skipped[reasons.ALREADY_STORED] += new.height - fresh
    skipped[reasons.OTHER_EXPORT] += fresh - gained
    return listens


def _unchanged(
    rows: Sequence[pl.DataFrame],
    level: str,
    before: Listening,
    after: Listening,
    moved: pl.DataFrame,
) -> int:
    """How many untimed rows left the total and the places of their pair as they were."""
    name, pair = f"{level}_plays", ["user", level]
    if getattr(before, name).is_empty():
        return 0
    same = getattr(before, name).join(getattr(after, name), [*pair, "plays"], "semi")
    same = without(same, moved, pair)
    return sum(frame.select(pair).join(same, pair, "semi").height for frame in rows)
