"""The one map between ids and matrix rows."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

Level = Literal["artist", "song"]
LEVELS: tuple[Level, ...] = ("artist", "song")
_ROWS_AT_ONCE = 100_000  # they stay in the cache


class Vocabulary:
    """Ids in sorted order, so that "the lower row" and "the lower id" break ties alike."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids: list[str] = sorted(ids)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, key: object) -> bool:
        return key in self.row

    def __reduce__(self) -> tuple[type[Vocabulary], tuple[list[str]]]:
        return Vocabulary, (self.ids,)  # a worker is not sent the look-up tables

    @cached_property
    def row(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.ids)}

    @cached_property
    def _categorical(self) -> pl.Series:
        import polars as pl

        return pl.Series(self.ids, dtype=pl.Categorical)

    def rows(self, ids: Sequence[str]) -> NDArray:
        """An unknown id gets -1."""
        import numpy as np

        row = self.row
        return np.fromiter((row.get(key, -1) for key in ids), np.int32, len(ids))

    def rows_of(self, others: Vocabulary) -> NDArray:
        return self.encode(others._categorical)

    def encode(self, column: pl.Series) -> NDArray:
        """`rows` for a long categorical column, by one look-up in an array."""
        import numpy as np
        import polars as pl

        known = self._categorical.to_physical().to_numpy()
        codes = column.to_physical()
        beyond = max(int(known.max(initial=0)), int(codes.max() or 0)) + 1  # type: ignore[arg-type]
        row_of_code = np.full(beyond, -1, np.int32)
        row_of_code[known] = np.arange(len(self))
        return pl.Series(row_of_code).gather(codes).fill_null(-1).to_numpy()

    @classmethod
    def of(cls, column: pl.Series) -> Vocabulary:
        """The distinct ids of a categorical column. Polars sorts them as Python does."""
        distinct = distinct_ids(column)
        ordered = distinct.gather(distinct.cast(str).arg_sort())
        vocabulary = cls(ordered.to_list())
        vocabulary._categorical = ordered
        return vocabulary

    def to_array(self) -> NDArray:
        import numpy as np

        return np.frombuffer(json.dumps(self.ids).encode(), np.uint8)

    @classmethod
    def from_array(cls, array: NDArray) -> Vocabulary:
        return cls(json.loads(array.tobytes()))


def distinct_ids(column: pl.Series) -> pl.Series:
    """`unique` for a categorical column. Marking codes in an array is quicker than hashing them."""
    if len(column) < _ROWS_AT_ONCE or column.has_nulls():
        return column.unique()
    import numpy as np

    codes = column.to_physical()
    seen_at = np.full(int(codes.max()) + 1, -1, np.int32)  # type: ignore[arg-type]
    for start in range(0, len(column), _ROWS_AT_ONCE):
        part = codes[start : start + _ROWS_AT_ONCE].to_numpy()
        seen_at[part] = np.arange(start, start + len(part), dtype=np.int32)
    return column.gather(seen_at[seen_at >= 0])
