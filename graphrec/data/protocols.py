"""The ways to split. A seeded split depends on the seed and the ids, never on row order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrec.data.categorical import ColumnVocabulary
from graphrec.data.play_times import find_horizon
from graphrec.data.splits import add_artist, cut_at, hold_out, is_after
from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError

FOLDS = 5
FEWEST_TEST_USERS = 100
_PAIR = ["user", "item"]


@dataclass(frozen=True, eq=False)
class Fold:
    """Training tables, and the held-out pairs (`user`, `item`) of users whom they list."""

    train: Listening
    held: pl.DataFrame
    facts: dict[str, Any] = field(default_factory=dict)  # what a record of the split should say


def split_folds(listening: Listening, level: Level, seed: int) -> Iterator[Fold]:
    """Each fifth of every user's items in turn. Users with fewer than five only ever train."""
    pairs = listening.plays(level).select(_PAIR).filter(pl.len().over("user") >= FOLDS)
    if pairs.is_empty():
        raise DataError(f"Five folds need a user with at least {FOLDS} {level}s; there is none.")
    fold_of = assign_folds(pairs, seed)
    for fold in range(FOLDS):
        held = pairs.filter(fold_of == fold)
        yield Fold(hold_out(listening, level, held), held)


def split_halves(
    listening: Listening, level: Level, seed: int, test_users: int | None = None
) -> Fold:
    """Test users, by default a tenth of those with two items, hide the larger half of theirs."""
    pairs = listening.plays(level).select(_PAIR)
    eligible = pairs.group_by("user").len().filter(pl.col("len") >= 2)["user"]
    if eligible.is_empty():
        raise DataError(f"Halves need a user with at least 2 {level}s; there is none.")
    tested = sample_ids(eligible, test_users or max(len(eligible) // 10, FEWEST_TEST_USERS), seed)
    theirs = pairs.join(tested.to_frame(), on="user", how="semi")
    held = theirs.filter(assign_halves(theirs, seed))
    return Fold(hold_out(listening, level, held), held)


def split_by_time(listening: Listening, level: Level, moment: int | None = None) -> Fold:
    """What users first heard after the moment, in order of time. By default, the last fifth."""
    times = listening.listens.filter(pl.col("time") <= find_horizon())["time"]
    if times.is_empty():
        raise DataError("A split by time needs listens with times; this data has none in the past.")
    if moment is None:
        moment = int(times.quantile(0.8, "lower"))  # type: ignore[arg-type]
    train = cut_at(listening, moment)
    held = listening.plays(level).select(_PAIR).join(train.plays(level), on=_PAIR, how="anti")
    if held.is_empty():
        after, latest = pl.from_epoch(pl.Series([moment, times.max()])).dt.strftime("%F %R")
        raise DataError(
            f"Nobody heard a new {level} after {after} UTC, and the last listen was at {latest}. "
            "Choose an earlier --after."
        )
    late = add_artist(listening, listening.listens.filter(is_after(moment)))
    firsts = late.group_by("user", item=level).agg(pl.col("time").min())
    held = held.join(firsts, _PAIR, "left").sort("time").select(_PAIR)
    return Fold(train, held, {"after": moment})


def split_given(train: Listening, test: Listening, level: Level) -> Fold:
    """The user's own split. A test set that lies wholly within training is taken out of it."""
    held = test.plays(level).select(_PAIR)
    if held.is_empty():
        raise DataError(f"The test data has no plays of {level}s.")
    theirs = train.plays(level).filter(pl.col("user").is_in(held["user"].unique().implode()))
    known = theirs.select(_PAIR).join(held, on=_PAIR, how="semi")
    if known.height == held.height:
        return Fold(hold_out(train, level, held), held, {"taken_from_training": held.height})
    held = held.join(known, on=_PAIR, how="anti")
    newcomers = held.select(id="user").unique().join(train.users, on="id", how="anti")
    train = train.replace(
        users=pl.concat([train.users, table("users", newcomers)]),
        taggings=hold_out(Listening(taggings=train.taggings), level, held).taggings,
    )
    return Fold(train, held, {"already_known": known.height})


def assign_folds(pairs: pl.DataFrame, seed: int) -> pl.Series:
    """The fold (from 0) that holds each pair out. `pairs` has all the items of its users."""
    # Users start at different folds, or the first fold would get every user's remainder.
    start = (_hash_ids(pairs["user"], seed) % FOLDS).astype(np.uint8)
    return ((_shuffle(pairs, seed)["position"] + pl.Series(start)) % FOLDS).cast(pl.UInt8)


def assign_halves(pairs: pl.DataFrame, seed: int) -> pl.Series:
    """Whether each pair is in its user's hidden half. `pairs` has all the items of its users."""
    return _shuffle(pairs, seed).select(2 * pl.col("position") < pl.len().over("user")).to_series()


def sample_ids(ids: pl.Series, count: int, seed: int) -> pl.Series:
    """A seeded choice of at most `count` of these distinct ids."""
    return ids.gather(np.argsort(_hash_ids(ids, seed))[:count])


def _shuffle(pairs: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The pairs, each with its `position` (from 0) in a seeded order of that user's items."""
    hashes = _hash_ids(pairs["user"], seed) * np.uint64(3) + _hash_ids(pairs["item"], seed)
    # A sum alone would put items in the same cyclic order for every user.
    for _ in range(2):
        hashes ^= hashes >> np.uint64(31)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    position = pl.col("position").rank("ordinal").over("user") - 1
    return pairs.with_columns(position=hashes).with_columns(position)


def _hash_ids(column: pl.Series, seed: int) -> NDArray:
    """A 64-bit number for each cell. Polars' own hash may change from version to version."""
    ids = ColumnVocabulary.of(column)
    digests = (blake2b(f"{seed} {key}".encode(), digest_size=8).digest() for key in ids.ids)
    return np.frombuffer(b"".join(digests), "<u8")[ids.encode(column)]
