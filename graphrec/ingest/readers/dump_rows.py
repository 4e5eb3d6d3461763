"""The listens in one file of a ListenBrainz dump. Usernames are never read."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from graphrec.errors import InputError
from graphrec.ingest.readers import limits, parquet
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import BROKEN
from graphrec.ingest.readers.text import BLOCK_BYTES, explain_long_line

_TEXTS = pl.List(pl.String)
_TRACK = dict.fromkeys(["artist_name", "track_name", "release_name"], pl.String)
_DETAILS = pl.Struct({"artist_names": _TEXTS, "artist_mbids": _TEXTS})
_LINE: dict[str, pl.DataType] = {
    **dict.fromkeys(["user_id", "timestamp", "recording_msid", "fault", "blank"], pl.String()),
    "track_metadata": pl.Struct({**_TRACK, "additional_info": _DETAILS}),
}
_SPARK_TEXT = ["recording_msid", "artist_name", "release_name", "recording_name", "recording_mbid"]
_SPARK_COLUMNS = ["listened_at", "user_id", "artist_credit_id", "artist_credit_mbids", *_SPARK_TEXT]


def read_json(file: File, stream: IO[bytes]) -> Iterator[pl.LazyFrame]:
    """Blocks of a `.listens` file. Its names and MBIDs are as they were submitted."""
    track = pl.col("track_metadata").struct
    names, mbids = (track["additional_info"].struct[field.name] for field in _DETAILS.fields)
    lead = pl.when(names.list.len() > 1, names.list.first() != "").then(names.list.first())
    done = 0
    while block := stream.read(BLOCK_BYTES):
        block += (rest := stream.readline(limits.LINE_BYTES))
        if len(rest) == limits.LINE_BYTES:
            raise explain_long_line(file, done + block.count(b"\n", 0, -1) + 1)
        lines = _parse_lines(block).with_row_index("line", done + 1)
        done += lines.height
        yield (
            lines.lazy()
            .filter(pl.col("blank").is_null())
            .select(
                "line",
                "fault",
                "recording_msid",
                listener=pl.col("user_id").cast(pl.Int64, strict=False),
                time=pl.col("timestamp").cast(pl.Float64, strict=False).cast(int, strict=False),
                artist=pl.coalesce(lead, track["artist_name"]),
                song=track["track_name"],
                album=track["release_name"],
                lead_mbid=mbids.list.first(),
                joint=(mbids.list.len() > 1) & lead.is_null(),
            )
        )


def _parse_lines(block: bytes) -> pl.DataFrame:
    """A row for each line. Clients may submit anything, so a value of another type is null."""
    with suppress(pl.exceptions.ComputeError):
        if block.startswith(b"{"):  # Polars would take other bytes for a sign of compression
            rows = pl.read_ndjson(block, schema=_LINE, ignore_errors=True)
            if rows.height == block.count(b"\n", 0, -1) + 1:
                return rows
    mended = "\n".join(map(_mend_line, io.BytesIO(block)))
    return pl.read_ndjson(mended.encode(), schema=_LINE, ignore_errors=True)


def _mend_line(line: bytes) -> str:
    """Polars refuses a whole block for one line that is broken, or that holds a huge number."""
    with suppress(ValueError, RecursionError):
        record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
        if isinstance(record, dict):
            return json.dumps(record)
    return json.dumps({"fault": BROKEN} if line.strip() else {"blank": True})


def read_spark(
    file: File, stream: IO[bytes], allowance: parquet.Allowance
) -> Iterator[pl.LazyFrame]:
    """Blocks of a Parquet file. Only rows with an `artist_credit_id` are MusicBrainz's."""
    mapped, mbids = pl.col("artist_credit_id").is_not_null(), pl.col("artist_credit_mbids")
    done = 0
    for rows in _read_row_groups(file, stream.read(), allowance):
        if not isinstance(rows.schema["listened_at"], pl.Datetime):
            raise InputError(f"{file.name}: the column 'listened_at' holds no timestamps.")
        yield (
            rows.lazy()
            .with_row_index("line", done + 1)
            .select(
                "line",
                "recording_msid",
                listener=pl.col("user_id").cast(pl.Int64, strict=False),
                time=pl.col("listened_at").dt.epoch("s"),
                artist="artist_name",
                artist_mbid=pl.when(mapped).then(mbids.list.first()),
                song="recording_name",
                song_mbid=pl.when(mapped).then("recording_mbid"),
                album="release_name",
                lead_mbid=pl.when(~mapped).then(mbids.list.first()),
                joint=mbids.list.len() > 1,
            )
        )
        done += rows.height


def _read_row_groups(
    file: File, data: bytes, allowance: parquet.Allowance
) -> Iterator[pl.DataFrame]:
    """Polars holds a repeated text once, so it can be measured before any step spells it out."""
    with parquet.name_damage(file):
        footer = pq.read_metadata(pa.BufferReader(data))
    kinds = pl.col(_SPARK_TEXT).cast(pl.String), pl.col("artist_credit_mbids").cast(_TEXTS)
    scan, done = pl.scan_parquet(data).select(_SPARK_COLUMNS).with_columns(kinds), 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        chunks = [group.column(at) for at in range(group.num_columns)]
        if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks):
            raise InputError(f"{file.name} is not encoded as ListenBrainz writes its dumps.")
        values = max(group.num_rows, *(chunk.num_values for chunk in chunks))
        allowance.spend(values * limits.PARQUET_ROW_BYTES)
        allowance.require(sum(chunk.total_uncompressed_size for chunk in chunks))
        rows = scan.slice(done, group.num_rows).collect()
        texts = pl.col(_SPARK_TEXT), pl.col("artist_credit_mbids").list.first()
        sizes = rows.select(text.str.len_bytes().cast(pl.Int64).sum() for text in texts)
        allowance.spend(sum(sizes.row(0)))
        done += rows.height
        yield rows
