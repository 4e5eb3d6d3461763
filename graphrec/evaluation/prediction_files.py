"""Reading other systems' predictions, a table a fold."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import polars as pl

from graphrec.data.vocabulary import Level
from graphrec.errors import DataError
from graphrec.evaluation.arguments import ReadOptions, Sources, as_list, make_unique
from graphrec.evaluation.sources import SplitOptions, report_skipped
from graphrec.evaluation.split_folder import SplitReport, read_manifest
from graphrec.ingest.readers import Source, is_frame, read_predictions

PLACEHOLDER = "{fold}"
_OWN_COLUMNS = ("item", "score", "rank", "fold")


@dataclass(frozen=True)
class Predictions:
    """One system's rows for each fold, as `read_predictions` gives them."""

    name: str
    folds: list[pl.DataFrame]
    made_for: SplitReport | None  # the split in whose folder they lie, if any

    @classmethod
    def read(cls, name: str, sources: Sources, folds: int, options: Mapping[str, Any]) -> Self:
        """From a path with `{fold}` in it, a source a fold, or rows with a `fold` column."""
        first, *others = given = as_list(sources)
        if not (others or is_frame(first)) and PLACEHOLDER in (path := os.fspath(first)):
            given = [path.replace(PLACEHOLDER, str(number)) for number in range(1, folds + 1)]
        if len(given) == folds > 1:
            tables = [_read(source, options) for source in given]
            if any("fold" in rows for rows in tables):
                tables = _divide(name, pl.concat(tables, how="diagonal"), folds)
        else:
            rows = _read(given, options)
            if others and folds > 1 and "fold" not in rows:
                raise DataError(f"{name} has {len(given)} tables for {folds} folds.")
            tables = _divide(name, rows, folds)
        for one, other in combinations(tables, 2):
            if _are_copies(one, other):
                raise DataError(
                    f"{name} has the same lists for two folds. Each fold's test rows are the "
                    "others' training rows, so train the system on each fold by itself."
                )
        near = [] if is_frame(given[0]) else Path(given[0]).absolute().parents[:2]
        return cls(name, tables, next(filter(None, map(read_manifest, near)), None))

    def check_split(
        self, options: SplitOptions, level: Level, users: int, after: int | None
    ) -> None:
        """Raise `DataError` if the files lie in the folder of another split than this one."""
        if (theirs := self.made_for) is None or options.protocol == "given":
            return
        seed = theirs.seed if after is not None else options.seed  # no seed bears on a time split
        stated = theirs.protocol, theirs.level, theirs.seed, theirs.after
        if (*stated, theirs.folds[0].test_users) != (options.protocol, level, seed, after, users):
            raise DataError(
                f"{self.name} lies in the folder of another split ({theirs.describe()}). Give that "
                "folder to `evaluate` in place of the data, or give the same data and options."
            )


def read_systems(
    predictions: Sources | Mapping[str, Sources] | None,
    taken: Collection[str],
    folds: int,
    options: Mapping[str, Any],
) -> dict[str, Predictions]:
    """Each system's predictions under a name of its own: its key, or its file's name."""
    if isinstance(predictions, Mapping):
        pairs = list(predictions.items())
    else:
        sources = [] if predictions is None else as_list(predictions)
        names = ["predictions" if is_frame(each) else Path(each).name for each in sources]
        pairs = [
            (name if is_frame(each) or names.count(name) == 1 else os.fspath(each), each)
            for name, each in zip(names, sources, strict=True)
        ]
    systems: dict[str, Predictions] = {}
    for name, each in pairs:
        name = make_unique(name, [*taken, *systems])
        systems[name] = Predictions.read(name, each, folds, options)
    return systems


def divide_options(read_options: ReadOptions) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for listening data, and those for predictions, with the columns of each."""
    ours = dict(read_options or {})
    theirs: dict[str, Any] = {key: ours[key] for key in ("encoding", "strict") if key in ours}
    if isinstance(columns := ours.get("columns"), Mapping):
        theirs["columns"] = {key: columns[key] for key in columns if key in _OWN_COLUMNS}
        ours["columns"] = {key: columns[key] for key in columns if key not in _OWN_COLUMNS}
    return ours, theirs


def _read(sources: Source | list[Source], options: Mapping[str, Any]) -> pl.DataFrame:
    batch = read_predictions(sources, **options)
    report_skipped(batch)
    return batch.parts[0].rows


def _divide(name: str, rows: pl.DataFrame, folds: int) -> list[pl.DataFrame]:
    """The rows of each fold, by their column `fold`."""
    numbers = rows["fold"].cast(str).fill_null("none") if "fold" in rows else None
    found = [] if numbers is None else numbers.unique().sort().to_list()
    if folds == 1 and len(found) <= 1:
        return [rows]
    if numbers is None:
        raise DataError(
            f"{name} has one list a user, and five folds need one from each fold's training rows. "
            f"Add a column `fold`, name a file a fold as in 'fold-{PLACEHOLDER}/lists.csv', or "
            "choose one split with --protocol halves or --test."
        )
    wanted = [str(number) for number in range(1, folds + 1)]
    if found != wanted:
        raise DataError(
            f"{name} has the folds {', '.join(found[:7])}, but this split has {', '.join(wanted)}."
        )
    return [rows.filter(numbers == number).drop("fold") for number in wanted]


def _are_copies(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    """Whether two folds have the same personal lists. One chart for everybody may well repeat."""
    if one.shape != other.shape or one.columns != other.columns:
        return False
    personal = one.drop("user").n_unique() > one["user"].value_counts()["count"].max()  # type: ignore[operator]
    return bool(personal) and one.sort(one.columns).equals(other.sort(one.columns))
