"""Add a load's listens and counts to the plays of their users."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.tables import PLACE, Id, Listening, table
from graphrec.data.vocabulary import Level
from graphrec.geo.locating import locate
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.counts import CountRule
from graphrec.ingest.merging.frames import (
    anti_join,
    distinct,
    filter_not_null,
    filter_null,
    semi_join,
    stack,
    sum_counts,
)
from graphrec.ingest.merging.ids import is_personal
from graphrec.ingest.merging.local_times import refuse_unknown_zones
from graphrec.ingest.merging.recrediting import join_reports
from graphrec.ingest.merging.slices import change_in_slices
from graphrec.ingest.merging.tallies import add_tallies
from graphrec.ingest.merging.totals import (
    HAS_PLACE,
    loaded_counts,
    own_rows,
    sum_details,
    with_song_artists,
    with_totals,
)
from graphrec.ingest.readers.batch import Part

_FLAGS = ("seen", "superseded", "binding", "date_only")


def add_plays(
    graph: Listening,
    parts: Sequence[Part],
    users: pl.Series,
    rule: CountRule,
    skipped: Counter[str],
    may_ask_for_zones: bool,
) -> tuple[Listening, pl.DataFrame]:
    """The graph with the parts' plays, and the users and items that lost a listen to another.

    The parts hold ids in `artist` and `song`, and the flags of `count_files.flag_rows`.
    """
    displaced = [table("listens").select(timed.SAME_ITEM)]

    def add(before: Listening, chosen: pl.Expr) -> Listening:
        theirs = [replace(part, rows=part.rows.filter(chosen)) for part in parts]
        files = [
            _listens(filter_not_null(part.rows, "time"), part.source, before) for part in theirs
        ]
        listens, single = add_tallies(filter_not_null(before.listens, "time"), files, rule, skipped)
        listens, lost = _add_timed(listens, table("listens", single), before, skipped)
        if may_ask_for_zones and single.height:
            refuse_unknown_zones(listens)
        displaced.append(lost)
        after = before.replace(listens=stack([listens, filter_null(before.listens, "time")]))
        for level in ("song", "artist"):
            after = _add_counts(before, after, theirs, level, rule, skipped)
        return after

    return change_in_slices(graph, users, add) if parts else graph, stack(displaced)


def flag_reports(part: Part) -> Part:
    """The part with the column `has_seconds`, if it has timed listens."""
    if part.table != "listens" or "time" not in part.rows:
        return part
    rows = part.rows
    if "has_seconds" not in rows:  # a service says so itself, as any few of its times may be round
        rows = rows.with_columns(has_seconds=(pl.col("time") % 60 != 0).any())
    return replace(part, rows=rows)


def _listens(rows: pl.DataFrame, source: str, graph: Listening) -> pl.DataFrame:
    """Rows of the table `listens`, with their flags."""
    rows = with_song_artists(rows, graph.songs).with_columns(source=pl.lit(source, Id))
    flags = (rows[name].fill_null(False) if name in rows else pl.lit(False) for name in _FLAGS)
    return locate(table("listens", rows)).with_columns(**dict(zip(_FLAGS, flags, strict=True)))


def _add_timed(
    stored: pl.DataFrame, given: pl.DataFrame, graph: Listening, skipped: Counter[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    if given.is_empty():
        return stored, given.select(timed.SAME_ITEM)
    new = timed.drop_repeats(given)
    reports, fresh, displaced = join_reports(new, timed.unpack(stored), graph)
    listens = timed.pack(reports)
    gained = min(max(listens.height - stored.height, 0), fresh)
    skipped[reasons.REPEATED] += given.height - new.height
    skipped[reasons.ALREADY_STORED] += new.height - fresh
    is_mixed = fresh > gained and len(timed.find_mixed_users(reports))
    skipped[reasons.OTHER_EXPORT if is_mixed else reasons.REPEATED] += fresh - gained
    return listens, displaced


def _add_counts(
    before: Listening,
    after: Listening,
    parts: Sequence[Part],
    level: Level,
    rule: CountRule,
    skipped: Counter[str],
) -> Listening:
    """`after`, with the untimed rows of one level in its totals and places."""
    name, pair = f"{level}_plays", ["user", level]
    stored = getattr(before, name)
    counted = [(part, own_rows(filter_null(part.rows, "time"), level)) for part in parts]
    counted = [(part, rows) for part, rows in counted if rows.height]
    given = [rows for _, rows in counted]
    counts, moved = table(name), table("listens")
    if given:
        beside = [] if rule.mode == "add" else _finer_rows_beside(parts, level, before)
        floors = sum_details(after if stored.height else before, level).rename({"plays": "floor"})
        outcome = rule.reconcile(stored.join(floors, pair, "left"), given + beside, pair)
        counts = outcome.counts

        somewhere = [_listens(_with_place(rows), part.source, before) for part, rows in counted]
        old = own_rows(filter_null(after.listens, "time"), level).filter(HAS_PLACE)
        new = timed.sum_by_place(rule.place_rows(old, stack(somewhere), outcome, pair))
        others = anti_join(after.listens, old, [*timed.SAME_ITEM, "time"])
        after = after.replace(listens=stack([others, new]))
        moved = anti_join(new, old, new.columns)
    if rule.mode == "add":  # the listens and songs of a new period add to a count, too
        earlier = sum_details(before, level).with_columns(-pl.col("plays"))
        totals = [anti_join(stored, counts, pair), counts, sum_details(after, level), earlier]
        counts = sum_counts([*totals, *_find_absorbed(before, parts, level)], level)
        counts = counts.filter(pl.col("plays") > 0)
    after = with_totals(before, after, level, counts, given)

    if stored.height:
        same = anti_join(semi_join(stored, getattr(after, name), [*pair, "plays"]), moved, pair)
        if same.height and (dated := _dated_counts(parts, level, before)):
            same_dated = semi_join(same, stack(dated), pair)
            now, then = (
                semi_join(sum_details(side, level), same_dated, pair) for side in (after, before)
            )
            absorbed = anti_join(now, then, [*pair, "plays"])
            rule.absorbed += absorbed.height
            rule.absorbed_days = distinct([rule.absorbed_days, absorbed["user"]])
        skipped[reasons.ALREADY_STORED] += sum(semi_join(rows, same, pair).height for rows in given)
    return after


def _dated_counts(parts: Sequence[Part], level: Level, graph: Listening) -> list[pl.DataFrame]:
    """The rows of each table that count a day's plays, or several at one time."""
    found = []
    for rows in (part.rows for part in parts if part.source == "table" and "time" in part.rows):
        is_day = pl.col("date_only") if "date_only" in rows else pl.lit(False)
        rows = rows.drop_nulls("time").filter(is_day | (pl.col("plays") > 1))
        found.append(table("listens", with_song_artists(rows, graph.songs)).drop_nulls(level))
    return found


def _find_absorbed(graph: Listening, parts: Sequence[Part], level: Level) -> list[pl.DataFrame]:
    """The stored dated counts that a larger count was taken to include, and that add to it now."""
    again = [replace(part, rows=part.rows.filter("absorbed")) for part in parts]
    found = []
    for rows in _dated_counts(again, level, graph):
        if level == "artist":  # those of a song with a count of its own come by way of that count
            rows = anti_join(rows, loaded_counts(graph, "song"), ["user", "song"])
        found.append(semi_join(rows, loaded_counts(graph, level), ["user", level]))
    return found


def _with_place(rows: pl.DataFrame) -> pl.DataFrame:
    place = [column for column in PLACE if column in rows]
    return rows.filter(pl.any_horizontal(pl.col(place).is_not_null())) if place else rows.clear()


def _finer_rows_beside(parts: Sequence[Part], level: Level, graph: Listening) -> list[pl.DataFrame]:
    """In one table or export, rows with a time or a song are other plays than those without."""
    histories = defaultdict(list)
    for number, part in enumerate(parts):
        histories[part.source if is_personal(part) else number].append(part.rows)
    found = []
    for frames in histories.values():
        rows = pl.concat(frames, how="diagonal", rechunk=False)
        bare = own_rows(filter_null(rows, "time"), level)
        if bare.height in (0, rows.height):
            continue
        rows = filter_not_null(with_song_artists(rows, graph.songs), level)
        rows = semi_join(rows, bare, ["user", level])
        listens = filter_not_null(rows, "time")
        same = [name for name in (*timed.SAME_ITEM, "time", "plays") if name in listens]
        dated = pl.col("date_only").fill_null(False) if "date_only" in listens else pl.lit(False)
        found.append(listens.filter(dated | pl.struct(same).is_first_distinct()))
        if level == "artist":
            found.append(filter_not_null(filter_null(rows, "time"), "song"))
    return [rows.with_columns(binding=False) for rows in found if rows.height]
