"""Finding the few rows of a long table that repeat another."""

import polars as pl


def flag_repeated(rows: pl.DataFrame) -> pl.Series:
    """`is_duplicated`, which is slow, for only those rows whose hashes repeat."""
    hashes = rows.hash_rows()
    ordered = hashes.sort()
    suspects = hashes.is_in(ordered.filter(ordered == ordered.shift()).implode())
    if not suspects.any():
        return suspects
    return suspects.scatter(at := suspects.arg_true(), rows[at].is_duplicated())
