"""Our own tables as Parquet, where a few bytes can stand for gigabytes.

The footer states the rows and the size of the pages, but not how often a name is repeated. So text
is read as a dictionary, and measured before it is spelled out.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from graphrec.errors import InputError
from graphrec.ingest.readers import frames, limits
from graphrec.ingest.readers.columns import plan_table
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.samples import START_ROWS, Sample
from graphrec.ingest.readers.text import BLOCK_BYTES, UNREADABLE

_COPIES = 8  # of a value that Arrow and Polars may hold while they decode it
# Arrow cannot read text in these encodings as a dictionary.
_DELTAS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


def read(file: File, load: Load) -> Reading:
    """The table that a Parquet file holds."""
    with name_damage(file), file.open() as stream:
        source = pq.ParquetFile(stream, arrow_extensions_enabled=False)
        schema, footer = source.schema_arrow, source.metadata

    @cache
    def read_start() -> pl.DataFrame:
        flat = [
            one.name for one in schema if _is_plain(one.type) and schema.names.count(one.name) == 1
        ]
        allowance = Allowance(file, replace(load))  # on a copy, so that rows are charged once
        blocks = _read_blocks(file, footer, flat, allowance, START_ROWS)
        with name_damage(file), closing(blocks):
            return next(blocks, pl.DataFrame(schema=flat))

    def sample(at: int) -> Sample:
        name, start = schema.names[at], read_start()
        return frames.sample_column(start[name]) if name in start else {0: UNREADABLE}

    plan = plan_table(file, schema.names, load, sample)
    for field in map(schema.field, plan.positions.values()):
        if pa.types.is_nested(field.type):
            raise InputError(f"{file.name}: the column '{field.name}' is nested.")
    names = sorted({schema.names[position] for position in plan.positions.values()})

    def decode() -> Iterator[pl.DataFrame]:
        with name_damage(file):
            yield from _read_blocks(file, footer, names, Allowance(file, load), frames.BLOCK_ROWS)

    return frames.read_blocks(file, plan, schema.names, decode())


def _is_plain(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or pa.types.is_decimal256(kind))  # which Polars lacks


@contextmanager
def name_damage(file: File) -> Iterator[None]:
    """Turn the errors of Arrow into one that names the file."""
    try:
        yield
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{file.name} cannot be read: {str(error)[:200]}") from None


class Allowance:
    """What a file may unpack to: a multiple of its size, then what the load has to spare."""

    def __init__(self, file: File, load: Load) -> None:
        self.file, self.load = file, load
        self.own = int(limits.PACKING_RATIO * file.size * file.packing)

    @property
    def left(self) -> int:
        """The bytes that the file may still take."""
        return self.own + limits.ANY_RATIO_BYTES - self.load.parquet_excess

    def require(self, size: int) -> None:
        """Raise `InputError` if that many bytes are too many."""
        if size > self.left:
            raise InputError(
                f"{self.file.name} is past the limit on unpacked size: {limits.PACKING_RATIO} "
                "times its own size. If you trust it, save it as CSV and load that."
            )

    def spend(self, size: int) -> None:
        """Require that many bytes, and charge the load for those past the file's own."""
        self.require(size)
        self.load.parquet_excess += max(0, size - self.own)
        self.own = max(0, self.own - size)


def _read_blocks(
    file: File, footer: pq.FileMetaData, names: list[str], allowance: Allowance, block_rows: int
) -> Generator[pl.DataFrame, None, None]:
    """The named columns, of which no more is decoded than the allowance has room for."""
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    height = sum(max(0, group.num_rows) for group in groups)
    if height > limits.PARQUET_ROWS:
        raise InputError(f"{file.name} is past the limit of {limits.PARQUET_ROWS:,} rows.")
    columns = {at: footer.schema.column(at) for at in range(footer.num_columns)}
    columns = {at: column for at, column in columns.items() if column.path in names}
    fixed_width = sum(max(0, column.length) for column in columns.values())
    allowance.spend(height * (limits.PARQUET_ROW_BYTES + fixed_width))
    chunks = [group.column(at) for group in groups for at in columns]
    sizes = [chunk.total_uncompressed_size for chunk in chunks]
    # One value may fill its chunk, and is held several times over while it is decoded.
    allowance.require(max(sum(sizes), _COPIES * max(sizes, default=0)))

    text = [column.path for column in columns.values() if column.physical_type == "BYTE_ARRAY"]
    step, as_dictionary = block_rows, text
    if any(_DELTAS & set(chunk.encodings) for chunk in chunks):
        # No value is longer than its chunk, so this many rows are sure to fit.
        widest = max(sizes) * len(text)
        step, as_dictionary = min(step, max(1, allowance.left // max(1, 2 * widest))), []
    with file.open() as stream:
        source = pq.ParquetFile(
            stream,
            metadata=footer,
            read_dictionary=as_dictionary,
            pre_buffer=False,
            page_checksum_verification=True,
            arrow_extensions_enabled=False,
        )
        waiting, rows, size = [], 0, 0
        for batch in source.iter_batches(step, columns=names, use_threads=False):
            allowance.spend(sum(_measure_text(batch[name]) for name in text))
            waiting.append(batch)
            rows, size = rows + batch.num_rows, size + batch.nbytes
            if rows >= block_rows or size >= BLOCK_BYTES:
                yield _to_frame(waiting)
                waiting, rows, size = [], 0, 0
        if waiting:
            yield _to_frame(waiting)


def _measure_text(values: pa.Array) -> int:
    if not pa.types.is_dictionary(values.type):
        return values.nbytes
    return int(_to_series(values).cast(pl.Binary).bin.size().cast(pl.Int64).sum())


def _to_frame(batches: list[pa.RecordBatch]) -> pl.DataFrame:
    rows = pa.Table.from_batches(batches).combine_chunks()
    return pl.DataFrame(
        {name: pl.concat(map(_to_series, rows[name].chunks)) for name in rows.column_names}
    )


def _to_series(values: pa.Array) -> pl.Series:
    values.validate(full=True)  # Polars trusts Arrow's text to be UTF-8
    if pa.types.is_dictionary(values.type):
        return pl.Series(values.dictionary).gather(pl.Series(values.indices))  # copies no text
    if pa.types.is_timestamp(values.type) and (values.type.tz or "").startswith(("+", "-")):
        values = values.cast(pa.string())  # Polars knows zones only by name
    return pl.Series(values)
