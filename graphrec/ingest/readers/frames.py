"""Tables whose columns have types: pandas and Polars frames, and the blocks of a Parquet file."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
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
from graphrec.ingest.readers.reading import Frame, Load, Reading, UnusableFileError
from graphrec.ingest.readers.text import UNREADABLE
from graphrec.ingest.readers.unused import Content, guess_content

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
    """The table that a frame holds. Only the columns that are used are converted or collected."""
    data = frame.data
    is_polars = isinstance(data, pl.DataFrame | pl.LazyFrame)
    columns = [] if is_polars else _list_pandas_columns(data)
    names = data.collect_schema().names() if is_polars else [name for name, _ in columns]
    if not names:
        raise UnusableFileError(f"{frame.name} is empty.")

    def look(at: int) -> Content | None:
        if not is_polars:
            return guess_content(
                _spell_all(sys.modules["pandas"].Series(columns[at][1]).dropna().head(20))
            )
        if isinstance(data, pl.DataFrame):
            return guess_content(_spell_all(data.to_series(at).drop_nulls().head(20)))
        kind = data.collect_schema().dtypes()[at]  # its values would have to be computed
        return "time" if kind.is_temporal() else "number" if kind.is_numeric() else "text"

    plan = plan_table(frame, names, load, look)
    used = sorted(set(plan.positions.values()))
    if is_polars:
        rows = data.lazy().select(pl.nth(used)).collect()
    else:
        rows = pl.DataFrame({names[at]: _from_pandas(columns[at][1]) for at in used})
    return read_blocks(frame, plan, names, rows.iter_slices(BLOCK_ROWS))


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
