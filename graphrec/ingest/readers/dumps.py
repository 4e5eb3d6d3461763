"""ListenBrainz's public dumps as a crowd: its active listeners, each with their latest listens."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PurePath
from typing import IO

import polars as pl

from graphrec.data.repeats import flag_repeated
from graphrec.data.tables import Id
from graphrec.ingest.readers import dump_files
from graphrec.ingest.readers.batch import Batch, Part
from graphrec.ingest.readers.checks import check_rows
from graphrec.ingest.readers.files import File, Found
from graphrec.ingest.readers.reading import DAY, Load, Reading, flag
from graphrec.runtime import memory
from graphrec.runtime.progress import Advance, notice, task

SOURCE = "listenbrainz-dump"
USER_PREFIX = "lb-dump:"
LISTENS_A_LISTENER = 2_000
ACTIVE_DAYS = 30

TOO_OLD = f"older than the listener's latest {LISTENS_A_LISTENER:,}"
NOT_CHOSEN = "listener past --listeners"
REPEATED = "repeats another row"

_TRACK = ("artist", "artist_mbid", "lead_mbid", "song", "song_mbid", "album")
_FIRST_DAY = 365 * DAY  # importers number their undated plays 0, 1, 2, ...
_ROWS_BETWEEN_TRIMS = 5_000_000
_BYTES_A_LISTEN = 600  # at the peak of merging and storing it


@dataclass(frozen=True)
class CrowdSize:
    """How many of the dumps' listeners a graph may hold, and the users that it has."""

    listeners: int
    users: Collection[str] = ()


def separate(found: Sequence[Found]) -> tuple[list[File], list[Found]]:
    """The archives and files of dumps, and all other files but for the dumps' metadata."""
    dumps = [file for file in found if isinstance(file, File) and _is_dump(file)]
    names = {PurePath(file.name).name for file in found if isinstance(file, File)}
    if not (dumps or "SCHEMA_SEQUENCE" in names):  # an empty dump has only its metadata
        return [], list(found)
    return dumps, [
        file
        for file in found
        if not isinstance(file, File)
        or not (file in dumps or not file.size or PurePath(file.name).name in dump_files.METADATA)
    ]


def _is_dump(file: File) -> bool:
    with file.open() as stream:
        return file.streamed or dump_files.find_form(stream) is not None


def read(files: Sequence[File], load: Load, size: CrowdSize | None) -> Batch:
    """One part with the listens of all these archives and files."""
    chosen = None if size is None else _choose_listeners(files, replace(load), size)
    batch, kept, trimmed = Batch(), [pl.DataFrame()], 0
    for file, unit, blocks in _read_members(files, load, "Reading the dump"):
        frames = chain.from_iterable(
            _check_tracks(file, _prepare(block, chosen), load) for block in blocks
        )
        checked = check_rows(file, Reading("listens", SOURCE, frames, SOURCE, unit), load)
        kept += [part.rows for part in checked.parts]
        batch.add(replace(checked, parts=[]))
        if sum(rows.height for rows in kept) > trimmed + max(trimmed, _ROWS_BETWEEN_TRIMS):
            kept = [_trim(kept, batch)]
            trimmed = kept[0].height
    if any(rows.height for rows in kept):
        rows = _trim(kept, batch).drop("submission")
        batch.parts.append(Part("listens", rows, files[0].name, SOURCE, SOURCE))
    return batch


def _read_members(
    files: Sequence[File], load: Load, label: str
) -> Iterator[tuple[File, str, Iterator[pl.LazyFrame]]]:
    """Each file of listens, with what its column `line` counts, and its blocks."""
    from graphrec.ingest.readers import dump_rows, parquet  # Arrow is slow to import

    with task(label, sum(file.size for file in files)) as advance:
        for file in files:
            allowance = parquet.Allowance(file, load)
            for member, form, stream in _open_members(file, advance):
                if form == "json":
                    yield member, "line", _name_damage(file, dump_rows.read_json(member, stream))
                elif form == "spark":
                    yield member, "row", dump_rows.read_spark(member, stream, allowance)
                else:
                    notice(f"Passed over, as no part of a dump: {member.name[:200]}.")


def _open_members(
    file: File, advance: Advance
) -> Iterator[tuple[File, dump_files.Form | None, IO[bytes]]]:
    with file.open() as stream:
        if file.streamed:
            for name, form, content in dump_files.read_members(file.name, stream, advance):
                yield replace(file, name=name), form, content
        else:
            form = dump_files.find_form(stream)
            stream.seek(0)
            yield file, form, stream
            advance(file.size)


def _name_damage(file: File, blocks: Iterator[pl.LazyFrame]) -> Iterator[pl.LazyFrame]:
    with dump_files.name_damage(file.name):
        yield from blocks


def _choose_listeners(files: Sequence[File], load: Load, size: CrowdSize) -> pl.Series:
    """Those in the graph stay. Free places go by listens in the dumps' last days, then in all."""
    numbers = [
        user.removeprefix(USER_PREFIX) for user in size.users if user.startswith(USER_PREFIX)
    ]
    known = pl.Series("listener", numbers, pl.String).cast(pl.Int64, strict=False).drop_nulls()
    if len(known) >= size.listeners:
        notice(f"The graph has {len(known):,} listeners from dumps already, and takes no others.")
        return known
    counts = [pl.DataFrame(schema={"listener": pl.Int64, "day": pl.Int64, "len": pl.UInt32})]
    for _, _, blocks in _read_members(files, load, "Finding the active listeners"):
        for block in blocks:
            dated = block.filter(pl.col("time").is_between(_FIRST_DAY, int(time.time()) + DAY))
            counts.append(dated.group_by("listener", day=pl.col("time") // DAY).len().collect())
    is_recent = pl.col("day") > pl.col("day").max() - ACTIVE_DAYS
    ranked = (
        pl.concat(counts)
        .with_columns(recent=pl.col("len") * is_recent)
        .filter(~pl.col("listener").is_in(known.implode()))
        .group_by("listener")
        .agg(pl.col("recent", "len").sum())
        .sort("recent", "len", "listener", descending=[True, True, False])
    )
    return pl.concat(
        [known, ranked["listener"].head(min(size.listeners - len(known), ranked.height))]
    )


def _prepare(block: pl.LazyFrame, chosen: pl.Series | None) -> pl.DataFrame:
    """The block as `check_rows` takes it."""
    listener, msid = pl.col("listener"), pl.col("recording_msid")
    is_chosen = pl.lit(True) if chosen is None else listener.is_in(chosen.implode())
    # A listen with no time would be a count, and counts of two dumps cannot be told apart.
    is_dated = pl.col("time").is_between(_FIRST_DAY, 2**32).fill_null(False)
    return block.with_columns(
        user=(USER_PREFIX + listener.cast(pl.String)).cast(Id),
        time=pl.from_epoch(pl.when(is_dated).then("time")),
        fault=pl.coalesce(pl.col("^fault$"), flag(~is_dated, "no time")),
        skip=flag(~is_chosen, NOT_CHOSEN),
        # ListenBrainz gives one MSID to each set of submitted names, in both forms.
        submission=pl.coalesce(msid, "song").hash(),
    ).collect()


def _check_tracks(file: File, rows: pl.DataFrame, load: Load) -> Iterator[pl.DataFrame]:
    """Most rows repeat a track, whose texts are checked once. Bad rows follow, as they were."""
    texts = [name for name in _TRACK if name in rows]
    rows = rows.with_columns(track=rows.select(texts).hash_rows())
    first = rows.lazy().filter(pl.col("skip").is_null(), pl.col("user").is_not_null())
    first = first.filter(pl.col("track").is_first_distinct())
    frame = first.select("line", "user", *texts, submission="track").collect()
    reading = Reading("listens", SOURCE, [frame], SOURCE)
    for part in check_rows(file, reading, replace(load, strict=False)).parts:
        tracks = part.rows.drop("user").rename({"submission": "track"}).with_columns(sound=True)
        joined = rows.drop(texts).join(tracks, "track", "left", maintain_order="left")
        is_bad = joined["sound"].is_null() & joined["skip"].is_null()
        is_bad |= joined["fault"].is_not_null() | joined["user"].is_null()
        yield joined.filter(~is_bad)
        rows = rows.filter(is_bad)
    yield rows


def _trim(frames: Sequence[pl.DataFrame], batch: Batch) -> pl.DataFrame:
    """Each listener's latest listens, once each: as MusicBrainz names them, if either form does."""
    rows = pl.concat(frames, how="diagonal")
    listen = ["user", "time", "submission"]
    unmapped = pl.col("artist_mbid").is_null() if "artist_mbid" in rows else pl.lit(True)
    order = rows.select(pl.col("user").to_physical(), -pl.col("time"), "submission", unmapped)
    # Only the rows that may repeat another, or be past the limit, are worth sorting.
    heavy = order["user"].value_counts().filter(pl.col("count") > LISTENS_A_LISTENER)["user"]
    doubtful = flag_repeated(order.select(listen)) | order["user"].is_in(heavy.implode())
    order = order.with_row_index().filter(doubtful).sort(order.columns)
    once = order.filter(pl.any_horizontal(pl.col(listen).ne_missing(pl.col(listen).shift())))
    latest = once.filter(pl.int_range(pl.len()).over("user") < LISTENS_A_LISTENER)
    batch.skipped[REPEATED] += order.height - once.height
    batch.skipped[TOO_OLD] += once.height - latest.height
    rows = rows.filter(~doubtful.scatter(latest["index"], False))
    fitting = int(memory.available() / _BYTES_A_LISTEN / LISTENS_A_LISTENER)
    memory.require(
        rows.height * _BYTES_A_LISTEN,
        f"A crowd of {rows.height:,} listens or more",
        f"Bound it, as in --listeners {max(fitting, 1)}.",
    )
    return rows
