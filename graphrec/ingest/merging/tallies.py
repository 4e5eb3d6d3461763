"""Counts that come with a time: a table's rows with a date and no clock, or with several plays."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from graphrec.data.tables import table
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.counts import CountRule
from graphrec.ingest.merging.frames import anti_join, semi_join, stack
from graphrec.ingest.merging.totals import HAS_PLACE

_KEY = [*timed.SAME_ITEM, "time"]


def add_tallies(
    stored: pl.DataFrame, files: Sequence[pl.DataFrame], rule: CountRule, skipped: Counter[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The stored timed listens with the files' tallies added, and the files' other rows."""
    given = stack([rows.with_columns(file=number) for number, rows in enumerate(files)])
    from_table = pl.col("source") == "table"
    if given.filter(from_table).is_empty():
        return stored, given
    known = timed.unpack(stored)
    zones = stack(
        [
            rows.drop_nulls("utc_offset").filter(from_table).select(*_KEY, "source", "utc_offset")
            for rows in (given, known)
        ]
    )
    if zones.height:
        given, known = _move_to_zones(given, zones), _move_to_zones(known, zones)
        stored = timed.pack(known) if known.height else stored
    is_tally = timed.IS_DAY | (from_table & (pl.col("plays") > 1))
    keys = stack([rows.filter(is_tally).select(timed.SAME_LISTEN) for rows in (known, given)])
    tallies = semi_join(given, keys, timed.SAME_LISTEN)
    if tallies.is_empty():
        return stored, given

    rows = _drop_repeats(tallies, rule)
    old = semi_join(known, rows, timed.SAME_LISTEN)
    outcome = rule.reconcile(old.group_by(_KEY).agg(pl.col("plays").sum()), [rows], _KEY)
    located = rule.place_rows(old.filter(HAS_PLACE), rows.filter(HAS_PLACE), outcome, _KEY)
    new = _as_listens(outcome.counts, located)
    offsets = rows.drop_nulls("utc_offset").select(*_KEY, "utc_offset").unique(_KEY)
    new = new.drop("utc_offset").join(offsets, _KEY, "left", nulls_equal=True).select(new.columns)

    changed = anti_join(new, old, new.columns)
    skipped[reasons.REPEATED] += tallies.height - rows.height
    skipped[reasons.ALREADY_STORED] += anti_join(rows, changed, _KEY).height
    listens = timed.pack(stack([anti_join(known, rows, timed.SAME_LISTEN), new]))
    return listens, anti_join(given, keys, timed.SAME_LISTEN)


def _move_to_zones(rows: pl.DataFrame, zones: pl.DataFrame) -> pl.DataFrame:
    """The rows, each read in the zone that the first of `zones` with its clock was read in."""
    key = [*timed.SAME_ITEM, "source", "clock"]
    zones = (
        zones.with_columns(timed.CLOCK).unique(key, keep="first").select(*key, zone="utc_offset")
    )
    moved = rows.with_columns(timed.CLOCK).join(
        zones, key, "left", nulls_equal=True, maintain_order="left"
    )
    offset = pl.coalesce("zone", "utc_offset")
    moved = moved.with_columns(time=pl.col("clock") - offset.fill_null(0), utc_offset=offset)
    return moved.with_columns(pl.when(offset.is_null()).then("zone_unknown")).select(rows.columns)


def _drop_repeats(rows: pl.DataFrame, rule: CountRule) -> pl.DataFrame:
    """Equal rows of a day add up in one file. In two files, they are the files' overlap."""
    dated = pl.col("date_only")
    same = [*_KEY, "plays", *(["file"] if rule.mode == "add" else [])]
    days = rows.filter(dated).with_columns(turn=pl.int_range(pl.len()).over(*_KEY, "plays", "file"))
    kept = (
        timed.keep_richest(rows.filter(~dated), same),
        timed.keep_richest(days, [*same, "turn"]).drop("turn"),
    )
    return stack(kept)


def _as_listens(counts: pl.DataFrame, located: pl.DataFrame) -> pl.DataFrame:
    """A row for each place of a day, and one for its other plays. A moment has one place."""
    groups = stack([counts, located.select(*_KEY, -pl.col("plays"))]).group_by(_KEY)
    elsewhere = groups.agg(pl.col("plays").sum()).filter(pl.col("plays") > 0)
    rows = stack([located, table("listens", elsewhere.with_columns(source=pl.lit("table")))])
    moments = rows.filter(~timed.IS_DAY).with_columns(pl.col("plays").sum().over(_KEY))
    return stack([timed.sum_by_place(rows.filter(timed.IS_DAY)), timed.keep_richest(moments, _KEY)])
