"""Detecting that a system was trained on another split than the one that scores it.

Listing known items is no evidence, since honest systems need not filter them. Each test here looks
for a pattern that lists made from this fold's training rows would almost never show.
"""

from collections.abc import Iterator, Sequence
from heapq import nlargest

import numpy as np
import polars as pl
from scipy.special import rel_entr

from graphrec.data.protocols import FOLDS, Fold, assign_folds, assign_halves, sample_ids
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError
from graphrec.runtime.records import read_record, write_record

_EVIDENCE = 20  # a pattern counts if chance gives it with a probability below exp(-20)
_USUAL_SEEDS = (*range(10), 42, 123, 1234)
_RECORDED_SEEDS = 30
# Sampling bounds the cost on large data.
_MOST_USERS, _MOST_ENTRIES = 2000, 100
# Every seed is tested on a sample of pairs, and then a shortlist of seeds on all of them.
_MOST_PAIRS, _SHORTLIST = 8000, 3
_PAIR = ["user", "item"]


def record_seed(seed: int) -> None:
    """Note a seed of `split`, so that lists made for its folds can be recognised."""
    seeds = dict.fromkeys([str(seed), *read_record("seeds").split()])
    write_record("seeds", " ".join(list(seeds)[:_RECORDED_SEEDS]))


def refuse_other_split(
    name: str, entries: pl.DataFrame, tables: Sequence[pl.DataFrame], fold: Fold, level: Level
) -> None:
    """Raise `DataError` if the lists were made from other training rows than the fold's.

    `entries` has `user` and `item`, the best first, and each one's `index` in the first of the
    system's `tables`. Any further tables are those of the other folds.
    """
    users = sample_ids(entries["user"].unique(), _MOST_USERS, 0)
    sampled = pl.col("user").is_in(users.implode())
    entries = entries.filter(sampled).unique(_PAIR, keep="first", maintain_order=True)
    entries = entries.filter(pl.int_range(pl.len()).over("user") < _MOST_ENTRIES)
    parts = enumerate((fold.train.plays(level), fold.held))
    # All the items of the sampled users. Those that are listed have an `index`.
    pairs = (
        pl.concat(rows.filter(sampled).select(*_PAIR, held=bool(held)) for held, rows in parts)
        .join(entries.select(*_PAIR, "index"), _PAIR, "left", maintain_order="left")
        .with_columns(listed=pl.col("index").is_not_null())
    )
    recorded = map(int, filter(str.isdecimal, read_record("seeds").split()))
    seeds = list(dict.fromkeys([*recorded, *_USUAL_SEEDS]))
    if cause := (
        _find_seeded_split(pairs, seeds)
        or _find_other_folds(pairs, tables)
        or _find_avoided_pairs(pairs, entries, seeds, "after" in fold.facts)
    ):
        raise DataError(
            f"{name} was made for another fold or split: {cause}. Train the system on the files "
            "that `graphrec split` writes, and give `evaluate` that folder."
        )


def _find_seeded_split(pairs: pl.DataFrame, seeds: Sequence[int]) -> str | None:
    """Find a seeded split, other than ours, that predicts which of a user's items are listed."""
    if pairs.filter("listed", held=False).is_empty():
        return None
    # Users with about half of their items listed say the most, so they come first.
    share = pl.col("listed").mean().over("user")
    pairs = pairs.sort(-share * (1 - share), pl.col("user").cast(str), maintain_order=True)
    informative = pairs.filter(pl.col("user").is_in(pairs["user"].head(_MOST_PAIRS).implode()))
    shortlist = nlargest(_SHORTLIST, seeds, lambda seed: max(_test_splits(informative, seed)))
    evidence, options = max(found for seed in shortlist for found in _test_splits(pairs, seed))
    return f"its lists follow the training rows of {options}" if evidence > _EVIDENCE else None


def _test_splits(pairs: pl.DataFrame, seed: int) -> Iterator[tuple[float, str]]:
    """For each split of a seed, -log(p) by the Chernoff–Hoeffding bound, and its options."""
    fold_of = assign_folds(pairs, seed).to_numpy()
    splits = {f"fold {n + 1} of --protocol folds": fold_of == n for n in range(FOLDS)}
    splits["--protocol halves"] = assign_halves(pairs, seed).to_numpy()
    # Stratify by user and by our own split, so that ours cannot count as evidence.
    groups = 2 * pairs["user"].rle_id().to_numpy() + pairs["held"].to_numpy()
    listed = pairs["listed"].to_numpy()
    rarer = listed if listed.mean() < 0.5 else ~listed
    for options, hidden in splits.items():
        chance = np.bincount(groups, hidden)[groups] / np.bincount(groups)[groups]
        counted = rarer & (chance > 0) & (chance < 1)
        found, expected, count = hidden[counted].sum(), chance[counted].sum(), counted.sum()
        evidence = rel_entr([found, count - found], [expected, count - expected]).sum()
        yield evidence, f"{options} --seed {seed}"


def _find_other_folds(pairs: pl.DataFrame, tables: Sequence[pl.DataFrame]) -> str | None:
    """Detect five other folds, from training items that are listed in one fold only.

    A training item is in training in three more of our folds. A system that lists such items would
    so repeat some of them, unless it filtered by other folds.
    """
    rows, *others = tables
    known = pairs.filter(held=False)
    listed = rows[known["index"].drop_nulls()].drop("rank", "score", "fallback", strict=False)
    fewest_expected = (FOLDS - 2) * listed.height**2 / max(known.height, 1)
    if not others or fewest_expected < _EVIDENCE:
        return None
    for other in others:
        shared = [column for column in listed.columns if column in other]
        if other.join(listed, shared, "semi", nulls_equal=True).height:
            return None
    return (
        "it lists many items that their users have in training, but each in one fold only, as a "
        "system does that leaves out the training items of other folds"
    )


def _find_avoided_pairs(
    pairs: pl.DataFrame, entries: pl.DataFrame, seeds: Sequence[int], by_time: bool
) -> str | None:
    """Detect held-out pairs that are never listed, because the system had them in training."""
    new = entries.join(pairs.filter(held=False), _PAIR, "anti")
    shares = new.group_by("item").agg(share=pl.len() / entries["user"].n_unique())
    trained = ~pl.col("held").all().over("user")
    held = pairs.filter("held", trained).join(shares, "item", maintain_order="left")
    hit_rate = held["listed"].mean()
    users_hit = held.group_by("user").agg(pl.col("listed").any())["listed"].mean()
    # A user's expected hits: from other users' lists, or at this system's mean hit rate. It is
    # capped, because one user of unusual taste can explain any number of misses.
    chance = pl.max_horizontal(
        pl.col("share").sum().clip(0, 1), (pl.len() * pl.lit(hit_rate)).clip(0, pl.lit(users_hit))
    )

    def starts_with_misses(rows: pl.DataFrame) -> bool:
        misses = rows.filter(pl.col("listed").cum_sum() == 0)
        return misses.group_by("user").agg(chance=chance)["chance"].sum() >= _EVIDENCE

    if held.is_empty():
        return None
    if not held["listed"].any() and starts_with_misses(held):
        return "it leaves out every held-out item, as if it had trained on them"
    if by_time and starts_with_misses(held):
        return "it leaves out the earliest held-out items, as after a later --after"
    for seed in seeds:
        # Halves test the first users of a seeded order, and train on all the items of the others.
        order = sample_ids(held["user"].unique(), held.height, seed).reverse().to_frame()
        rows = order.join(held, "user", maintain_order="left")
        if starts_with_misses(rows.with_columns(pl.col("listed").any().over("user"))):
            return f"it leaves out the held-out items of users whom --seed {seed} does not test"
    return None
