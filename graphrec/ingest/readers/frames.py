"""Tables whose columns have types: pandas and Polars frames, and the blocks of a Parquet file."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from os import PathLike
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl

from graphrec.data.tables import Id
from graphrec.errors import InputError
from graphrec.ingest.readers import limits
from graphrec.ingest.readers.batch import COLUMNS
from graphrec.ingest.readers.columns import Plan, plan_table
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Frame, Load, Reading
from graphrec.ingest.readers.samples import START_ROWS, Sample, choose_rows, to_sample
from graphrec.ingest.readers.text import UNREADABLE

BLOCK_ROWS = 250_000
_LONGEST_CELL = 10 * limits.TEXT_CHARACTERS
# From here on, a float of each width skips whole numbers.
_EXACT_BELOW: dict[object, int] = {pl.Float16(): 2**11, pl.Float32(): 2**24, pl.Float64(): 2**53}


class PandasFrame(Protocol):
    """Stands for `pandas.DataFrame` in annotations, since pandas is optional."""

    @property
    def iloc(self) -> Any:
        """Rows and columns by position."""


Source: TypeAlias = str | PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame


def is_frame(value: object) -> bool:
    """Whether `value` is a pandas DataFrame, or a Polars DataFrame or LazyFrame."""
    # Whoever holds a pandas frame has imported pandas.
    pandas_frame = getattr(sys.modules.get("pandas"), "DataFrame", ())
    return isinstance(value, (pl.DataFrame, pl.LazyFrame, pandas_frame))


def read(frame: Frame, load: Load) -> Reading:
    """The table that a frame holds. Of the columns that are not used, only a sample is read."""
    is_polars = isinstance(frame.data, pl.DataFrame | pl.LazyFrame)
    return (_read_polars if is_polars else _read_pandas)(frame, load)


def _read_polars(frame: Frame, load: Load) -> Reading:
    data = frame.data
    names = data.collect_schema().names()
    start = cache(
        lambda: data if isinstance(data, pl.DataFrame) else data.head(START_ROWS).collect()
    )
    plan = plan_table(frame, names, load, lambda at: sample_column(start().to_series(at)))
    rows = data.lazy().select(pl.nth(sorted(set(plan.positions.values())))).collect()
    return read_blocks(frame, plan, names, rows.iter_slices(BLOCK_ROWS))


def _read_pandas(frame: Frame, load: Load) -> Reading:
    columns = _list_pandas_columns(frame.data)
    names, chosen = [name for name, _ in columns], choose_rows(len(frame.data))
    plan = plan_table(
        frame, names, load, lambda at: to_sample(_spell_pandas(columns[at][1].take(chosen)))
    )
    rows = pl.DataFrame(
        {names[at]: _from_pandas(columns[at][1]) for at in set(plan.positions.values())}
    )
    return read_blocks(frame, plan, names, rows.iter_slices(BLOCK_ROWS))


def sample_column(values: pl.Series) -> Sample:
    """Some cells of a typed column, as text."""
    return to_sample(map(_spell, values[choose_rows(len(values))]))


def read_blocks(
    source: File | Frame, plan: Plan, names: Sequence[str], blocks: Iterable[pl.DataFrame]
) -> Reading:
    """A table from blocks of typed rows. `names` are those of all its columns."""

    def convert() -> Iterator[pl.DataFrame]:
        first = 1
        for rows in blocks:
            cells = {}
            for ours, at in plan.positions.items():
                values = rows[names[at]]
                _check_type(source.name, values, is_id=COLUMNS[plan.table].get(ours) == Id)
                cells[ours] = _to_cells(values, ours)
            yield pl.DataFrame(cells).with_row_index("line", first)
            first += rows.height

    return plan.read(convert(), unit="row")


def _check_type(source: str, values: pl.Series, is_id: bool) -> None:
    if values.dtype.is_nested() or values.dtype == pl.Duration:
        what = "nested" if values.dtype.is_nested() else "a duration"
        raise InputError(f"{source}: the column '{values.name}' is {what}.")
    exact = _EXACT_BELOW.get(values.dtype) if is_id else None
    if exact and (values.fill_nan(None).abs() >= exact).any():
        raise InputError(
            f"{source}: the column '{values.name}' holds ids as floats that are too large to "
            "be exact, so two ids may have become one. Keep them as integers or as text."
        )


def _to_cells(values: pl.Series, ours: str) -> pl.Series:
    """A column as the text that a CSV file would hold, except for times and scores."""
    if ours == "time" and values.dtype in (pl.Datetime, pl.Date):
        return values
    if ours in ("score", "rank") and values.dtype.is_numeric():
        return values.cast(pl.Float64).fill_nan(None)
    if values.dtype.is_float():  # whole numbers with gaps are often held as floats
        values = values.fill_nan(None)
        whole = values.cast(pl.Int64, strict=False)
        is_whole = (whole == values).fill_null(False)
        return whole.cast(pl.String).zip_with(is_whole, values.cast(pl.String))
    cells = _spell_all(values) if values.dtype == pl.Object else values.cast(pl.String)
    if (cells.str.len_bytes() > _LONGEST_CELL).any():  # its row is bad, so spare copying it whole
        return cells.str.head(_LONGEST_CELL)
    return cells


def _list_pandas_columns(data: Any) -> list[tuple[str, Any]]:
    """Each column with its name as text, and then the named levels of the index."""
    columns = [(_spell_name(name), values) for name, values in data.items()]
    taken = {name for name, _ in columns}
    return columns + [
        (_spell_name(name), data.index.get_level_values(at))
        for at, name in enumerate(data.index.names)
        if name is not None and _spell_name(name) not in taken
    ]


def _spell_name(name: object) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def _from_pandas(column: Any) -> pl.Series:
    pandas = sys.modules["pandas"]
    values = pandas.Series(column)
    if values.dtype.name == "category":
        codes = pl.Series(values.cat.codes.to_numpy())
        return _from_pandas(values.cat.categories).gather(codes.set(codes < 0, None))
    if values.dtype.kind in "biufmM" or pandas.api.types.infer_dtype(values) == "string":
        # Polars takes no sparse column, half surrogate pair or zone such as +05:30.
        with suppress(TypeError, ValueError, pl.exceptions.ComputeError):
            return pl.from_pandas(values)  # type: ignore[return-value]
    # Arrow would force mixed values into one type, and so cut a time down to its date.
    return _spell_pandas(values)


def _spell_pandas(values: Any) -> pl.Series:
    return _spell_all(values.astype(object).where(values.notna(), None))


def _spell_all(values: Iterable[object]) -> pl.Series:
    return pl.Series([_spell(value) for value in values], dtype=pl.String)


def _spell(value: object) -> str | None:
    """One value of a column of mixed types, in which 7, 7.0 and "7" are the same id."""
    if value is None:
        return None
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, str | bytes):
        try:
            return (value.encode() if isinstance(value, str) else value).decode()
        except UnicodeError:
            return UNREADABLE
    return UNREADABLE if isinstance(value, Iterable) else str(value)
