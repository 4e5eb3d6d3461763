"""Our own tables as Parquet, where a few bytes can stand for gigabytes.

The footer states the rows and the size of the pages, but not how often a name is repeated. So text
is read as a dictionary, and measured before it is spelled out.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from graphrec.errors import InputError
from graphrec.ingest.readers import frames, limits
from graphrec.ingest.readers.columns import plan_table
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.text import BLOCK_BYTES
from graphrec.ingest.readers.unused import Content, guess_content

_COPIES = 8
# Arrow cannot read text in these encodings as a dictionary.
_DELTAS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


def read(file: File, load: Load) -> Reading:
    """The table that a Parquet file holds."""
    with name_damage(file), file.open() as stream:
        source = pq.ParquetFile(stream, arrow_extensions_enabled=False)
        schema, footer = source.schema_arrow, source.metadata
    plan = plan_table(file, schema.names, load, lambda at: _guess_content(schema.field(at), footer))
    for field in map(schema.field, plan.positions.values()):
        if pa.types.is_nested(field.type):
            raise InputError(f"{file.name}: the column '{field.name}' is nested.")
    names = sorted({schema.names[position] for position in plan.positions.values()})

    def decode() -> Iterator[pl.DataFrame]:
        with name_damage(file):
            yield from _read_blocks(file, footer, names, Allowance(file, load))

    return frames.read_blocks(file, plan, schema.names, decode())


def _guess_content(field: pa.Field, footer: pq.FileMetaData) -> Content:
    if pa.types.is_timestamp(field.type) or pa.types.is_date(field.type):
        return "time"
    # Text and numbers may be times too. The footer has their bounds, so nothing is unpacked.
    for at in range(footer.num_columns if footer.num_row_groups else 0):
        column = footer.row_group(0).column(at)
        if column.path_in_schema == field.name and column.is_stats_set:
            bounds = (column.statistics.min_raw, column.statistics.max_raw)
            cells = (b.decode(errors="replace") if isinstance(b, bytes) else str(b) for b in bounds)
            if all(guess_content([cell]) == "time" for cell in cells):
                return "time"
    return "number" if pa.types.is_primitive(field.type) else "text"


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
    file: File, footer: pq.FileMetaData, names: list[str], allowance: Allowance
) -> Iterator[pl.DataFrame]:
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
    step, as_dictionary = frames.BLOCK_ROWS, text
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
            if rows >= frames.BLOCK_ROWS or size >= BLOCK_BYTES:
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
