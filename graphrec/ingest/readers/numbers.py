"""Counts and coordinates, as people and spreadsheets write them."""

from dataclasses import dataclass, field

import polars as pl

from graphrec.errors import InputError

_MISSING = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"]


def null_placeholders(cells: pl.Series) -> pl.Series:
    """For columns that cannot hold names, where `NA` can only mean that there is no value."""
    return cells.set(cells.str.to_lowercase().is_in(_MISSING).fill_null(False), None)


def parse_degrees(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The values, and which cells hold something else."""
    values = cells.cast(pl.Float64, strict=False).fill_nan(None)
    if values.null_count() > cells.null_count():
        cells = null_placeholders(cells)
        plain = (
            cells.str.normalize("NFKC")
            .str.replace_many([",", "−", "–", "°", " "], [".", "-", "-", "", ""])
            .str.replace(r"^([\d.]+)[SWsw]$", "-$1")
            .str.replace(r"^([\d.]+)[NEne]$", "$1")
        )
        values = plain.cast(pl.Float64, strict=False).fill_nan(None)
    return values, values.is_null() & cells.is_not_null()


def parse_scores(cells: pl.Series) -> pl.Series:
    """Numbers with a decimal point or comma, and maybe thousands marks. Other cells give null."""
    cells = cells.str.replace("−", "-", literal=True)
    cells = _remove_thousands(cells, " '’\xa0\u202f")
    with_comma = cells.filter(cells.str.contains(",", literal=True).fill_null(False))
    # 1,234 is a thousand only beside a 7 or a 0.5, and where no comma has to be a decimal one.
    if _is_grouped(with_comma, ",").all() and cells.str.contains(r"\.|^-?\d+$").any():
        cells = _remove_thousands(cells, ",")
    elif len(with_comma):
        cells = _remove_thousands(cells, ".")
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _is_grouped(cells: pl.Series, marks: str) -> pl.Series:
    """Which cells could be numbers with one of these marks between their thousands."""
    pattern = rf"^-?[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+(?:[.,&&[^{marks}]]\d+)?$"
    return cells.str.contains(pattern).fill_null(False)


def _remove_thousands(cells: pl.Series, marks: str) -> pl.Series:
    grouped = _is_grouped(cells, marks)
    return (
        cells.str.replace_all(f"[{marks}]", "").zip_with(grouped, cells) if grouped.any() else cells
    )


@dataclass
class Counts:
    """Reads one file's counts, and learns from them what the mark in 1.234 or 1,234 is."""

    where: str  # "plays.csv, line", to which a message adds the number
    separator: str | None  # between the file's cells; None if only a program writes it
    decimal: dict[str, bool] = field(default_factory=dict)  # whether each mark is a decimal one
    bare_seen: bool = False  # some count had no mark

    def read(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        """The cells as floats, null where not numbers. An ambiguous one raises `InputError`."""
        whole = cells.cast(pl.Int64, strict=False)
        self.bare_seen |= whole.null_count() < len(whole)
        if whole.null_count() == cells.null_count():
            return whole.cast(pl.Float64)
        if self.separator is not None:
            cells = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
            cells = _remove_thousands(cells, " '’")
            for mark in ".,":
                grouped = _is_grouped(cells, mark)
                doubtful = cells.str.contains(rf"^-?[1-9]\d{{0,2}}[{mark}]\d{{3}}$").fill_null(
                    False
                )
                if self._is_decimal(mark, cells, lines, grouped, doubtful):
                    grouped &= ~doubtful
                cells = cells.str.replace_all(mark, "", literal=True).zip_with(grouped, cells)
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False).fill_nan(None)

    def _is_decimal(
        self, mark: str, cells: pl.Series, lines: pl.Series, grouped: pl.Series, doubtful: pl.Series
    ) -> bool:
        if mark in self.decimal or not doubtful.any():
            return self.decimal.get(mark, False)
        fractions = (cells.str.contains(rf"^\d+[{mark}]\d+$") & ~doubtful).any()
        # Commas between cells go with a decimal point. Elsewhere, a 7 beside 1.000 shows that
        # the column is not written with three decimals.
        thousands = (grouped & ~doubtful).any() or (
            mark == "," if self.separator == "," else self.bare_seen
        )
        if not (thousands or fractions):
            value = cells.filter(doubtful)[0]
            raise InputError(
                f"{self.where} {lines.filter(doubtful)[0]}: the count {value} is ambiguous: "
                f"'{mark}' may mark thousands or decimals. Save the counts as plain whole numbers."
            )
        self.decimal[mark] = not thousands
        return not thousands
