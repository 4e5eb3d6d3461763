"""An export that is a table: known by its columns, as CSV, workbook, JSON, Parquet or frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from graphrec.ingest.readers.headers import simplify
from graphrec.ingest.readers.reading import DAY, Frames, Zone, flag

SHORTEST_PLAY_MS = 30_000


@dataclass(frozen=True)
class Layout:
    """Columns that it does not name are matched as those of any table are."""

    source: str
    title: str  # as messages call it
    marks: Sequence[Sequence[str]]  # a table is in this layout if it has all of one of these
    columns: Mapping[str, str]  # our name -> theirs
    finish: Callable[[Frames], Frames]
    zone: Zone = "utc"
    private_spans: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    join_events: Callable[[pl.DataFrame, pl.Series], pl.DataFrame] | None = None

    def fits(self, names: Iterable[str]) -> bool:
        """Whether a table with these column names is in this layout."""
        present = set(map(simplify, names))
        return any(present.issuperset(map(simplify, marks)) for marks in self.marks)

    def convert(self, frames: Frames) -> Frames:
        """The frames of a `Reading`, from the table's cells under our names."""
        return self.finish(map(self._complete, frames))

    def _complete(self, rows: pl.DataFrame) -> pl.DataFrame:
        names = dict.fromkeys(["artist", "song", "time", "fault", *self.columns])
        absent = {name: pl.lit(None, pl.String) for name in names if name not in rows}
        cells = pl.col(list(names)).cast(pl.String).str.strip_chars()
        return rows.with_columns(**absent).with_columns(pl.when(cells != "").then(cells))


def parse_length(cells: pl.Expr) -> pl.Expr:
    """Seconds or milliseconds, which a spreadsheet may have grouped or given a comma."""
    cells = cells.str.normalize("NFKC")
    grouped = cells.str.contains(r"^\s*\d{1,3}(?:[.,'’\s]\d{3})+\s*$")
    plain = pl.when(grouped).then(cells.str.replace_all(r"\D", "")).otherwise(cells)
    plain = plain.str.strip_chars().str.replace(",", ".", literal=True)
    number = plain.cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def measure_plays(frames: Frames, unit_ms: int = 1) -> Iterator[pl.DataFrame]:
    """Add `seconds` and `skipped`, from how long each track was played, which `length` states."""
    cells = pl.col("length").cast(pl.String)
    played = parse_length(cells) * unit_ms
    garbled = played.is_null() & cells.str.contains(r"\d")
    for frame in frames:
        yield frame.with_columns(
            seconds=(played / 1000).clip(0, DAY).round().cast(pl.Int64),
            skipped=pl.when(played < SHORTEST_PLAY_MS).then(True),
            fault=pl.coalesce(pl.col("^fault$"), flag(garbled, "length not a number")),
            skip=pl.coalesce(pl.col("^skip$"), flag(played < 0, "negative length")),
        )
