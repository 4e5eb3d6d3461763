"""Turning another system's rows into lists, by the rules that our models' lists follow."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from graphrec.data.dataset import Dataset
from graphrec.errors import DataError
from graphrec.evaluation.fold_evaluator import FoldEvaluator, ModelMetrics, make_empty_lists
from graphrec.evaluation.matching import ITEM_COLUMNS, match_items, unescape_cells
from graphrec.models import Query
from graphrec.models.fitted import take_row
from graphrec.recommend.batches import Lists
from graphrec.runtime.progress import notice
from graphrec.similarity.ties import round_scores

_NOTICES = {
    "missing_users": "{:,} lists are missing, and score 0.",
    "known_items": "{:,} entries are known to their users, and were removed.",
    "unknown_items": "{:,} entries are not in training, and count as misses.",
    "short_lists": "{:,} lists are shorter than the longest of --at.",
}


def score_predictions(
    entries: pl.DataFrame,
    evaluator: FoldEvaluator,
    sizes: Sequence[int],
    longest: int,
    query: Query,
) -> tuple[ModelMetrics, dict[str, int]]:
    """Score the entries from `identify_entries` at each of `sizes`, and count their faults.

    A list counts as short if it has fewer than `longest` items.
    """
    data = evaluator.data
    present = np.bincount(entries["row"], minlength=len(evaluator.users)) > 0
    known = _find_known(entries, evaluator)
    entries = (
        entries.filter(~known, ~pl.col("fallback") | query.fallback)
        .filter(pl.struct("row", "item").is_first_distinct() | pl.col("item").is_null())
        .with_columns(position=pl.int_range(pl.len()).over("row"))
        .filter(pl.col("position") < max(sizes))
    )
    lengths = np.bincount(entries["row"], minlength=len(evaluator.users))
    starts = np.append(0, np.cumsum(lengths))
    is_short = present & (lengths < max(sizes))

    def make_lists(block: slice) -> Lists:
        lists = make_empty_lists(block.stop - block.start, max(sizes))
        batch = entries[int(starts[block.start]) : int(starts[block.stop])]
        cells = batch["row"].to_numpy() - block.start, batch["position"].to_numpy()
        lists.items[cells], lists.fallback[cells] = batch["column"], batch["fallback"]
        for user in np.flatnonzero(is_short[block] & query.fallback):
            length, row = lengths[block][user], evaluator.rows[block][user]
            listed = lists.items[user, :length]
            taken = np.append(take_row(data.excluded, row)[0], listed)
            extra = data.most_heard(taken[taken >= 0], max(sizes) - length)
            lists.items[user, length : length + len(extra)] = extra
            lists.fallback[user, length : length + len(extra)] = True
        return lists

    blocks = evaluator.plan_blocks(None, sizes)
    batches = (evaluator.measure_prefixes(block, make_lists(block), sizes) for block in blocks)
    unknown = entries.filter(pl.col("column") < 0, pl.col("position") < longest)
    return evaluator.combine(batches, sizes), {
        "missing_users": int((~present).sum()),
        "known_items": int(known.sum()),
        "unknown_items": unknown.height,
        "short_lists": int((present & (lengths < longest)).sum()),
    }


def report_counts(name: str, by_fold: Sequence[Mapping[str, int]], fallback: bool) -> None:
    """Give a notice for each kind of fault that `score_predictions` counted."""
    for key, words in _NOTICES.items():
        if total := sum(counts[key] for counts in by_fold):
            filled = " Popular items fill them, as for our models; --no-fallback stops both."
            notice(f"{name}: {words.format(total)}{filled * (fallback and key == 'short_lists')}")


def identify_entries(name: str, rows: pl.DataFrame, evaluator: FoldEvaluator) -> pl.DataFrame:
    """The test users' entries in rank order, matched to training's ids.

    Each has its `index` in `rows`, and its `row` and `column` in `evaluator.truth`. The column of
    an item that training lacks is -1.
    """
    data, users = evaluator.data, evaluator.users
    rows = unescape_cells(rows, data.listening).with_row_index()
    named = rows["user"].n_unique()
    rows = rows.with_columns(row=users.encode(rows["user"])).filter(pl.col("row") >= 0)
    # Lists for everyone will do, and so will lists for a few of the test users.
    if 2 * (tested := rows["user"].n_unique()) < min(named, len(users)):
        raise DataError(
            f"{name} has lists for {named:,} users, but only {tested:,} of them are among the "
            f"{len(users):,} test users. It was made for another split, or has other user ids."
        )
    items = _match_item_columns(rows, data)
    columns = data.items.encode(items)
    if (columns < 0).all():
        raise DataError(
            f"{name} names no {data.level} of the training data. Check its ids, and --level."
        )
    flags = pl.col("fallback").cast(str).str.to_lowercase().is_in(["true", "1"])
    return rows.select(
        "index",
        "user",
        "row",
        item=items,
        column=columns,
        order=rows["rank"] if "rank" in rows else -round_scores(rows["score"].to_numpy()),
        fallback=flags.fill_null(False) if "fallback" in rows else False,
        tie=np.append(data.tie_rank, len(data.items))[columns],  # column -1 loses every tie
    ).sort("row", "order", "tie", "fallback")


def _match_item_columns(rows: pl.DataFrame, data: Dataset) -> pl.Series:
    """Each row's item. A lone column holds ids or names, whichever finds more of training's."""
    train, level, key = data.listening, data.level, f"{data.level}_id"
    columns = ["item"] if "item" in rows else [name for name in ITEM_COLUMNS if name in rows]
    if columns not in (["item"], [key], [level]):
        return match_items(rows, train, level)
    found = []
    for meaning in (level, key) if columns == [level] else (key, level):
        cells = rows.select(pl.col(columns[0]).alias(meaning))
        items = match_items(cells, train, level)
        found.append(((data.items.encode(items) >= 0).mean(), items))
        if found[0][0] > 0.5:
            break
    return max(found, key=lambda pair: pair[0])[1]


def _find_known(entries: pl.DataFrame, evaluator: FoldEvaluator) -> pl.Series:
    """Which entries their user has heard in training, or has hidden."""
    data, columns = evaluator.data, entries["column"].to_numpy()
    known = data.excluded[evaluator.rows[entries["row"].to_numpy()], np.maximum(columns, 0)] > 0
    # Models read only so many items a user, so an item in training may still have no column.
    outside = entries.select("user", "item", "column").with_row_index().filter(pl.col("column") < 0)
    heard = outside.join(data.listening.plays(data.level), on=["user", "item"], how="semi")
    return pl.Series(known & (columns >= 0)).scatter(heard["index"], True)
