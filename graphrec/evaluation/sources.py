"""From a graph, tables or files to folds. Nothing here writes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphrec.data import protocols
from graphrec.data.protocols import Fold
from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.errors import DataError, SettingError
from graphrec.graph import Graph
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import read
from graphrec.runtime.progress import notice

Paths = str | Path | Sequence[str | Path]
Source = Graph | Listening | Paths
ReadOptions = Mapping[str, Any] | None
PROTOCOLS = ("folds", "halves", "time", "given")


@dataclass(frozen=True)
class Split:
    protocol: str
    seed: int = 0
    test_users: int | None = None
    after: int | None = None

    def folds(self, listening: Listening, test: Listening | None, level: Level) -> Iterable[Fold]:
        if test is not None:
            return [_given(listening, test, level)]
        if self.protocol == "halves":
            return [protocols.halves(listening, level, self.seed, self.test_users)]
        if self.protocol == "time":
            return [protocols.by_time(listening, level, self.after)]
        return protocols.folds(listening, level, self.seed)


def split_of(
    protocol: str | None,
    has_test: bool,
    seed: int,
    test_users: int | None = None,
    after: str | datetime | None = None,
) -> Split:
    """An option that belongs to one protocol chooses it, and is an error with any other."""
    stated = {
        "given": ("--test", has_test),
        "halves": ("--test-users", test_users is not None),
        "time": ("--after", after is not None),
    }
    implied = {name: option for name, (option, present) in stated.items() if present}
    protocol = protocol.lower() if protocol else next(iter(implied), "folds")
    if protocol not in PROTOCOLS:
        raise SettingError(f"There is no protocol {protocol!r}. Choose: {', '.join(PROTOCOLS)}.")
    for name, option in implied.items():
        if name != protocol:
            raise SettingError(f"{option} belongs to the protocol {name}, not to {protocol}.")
    if protocol == "given" and not has_test:
        raise SettingError("The protocol given needs held-out plays: name them with --test.")
    if test_users is not None and test_users < 1:
        raise SettingError(f"--test-users must be at least 1, not {test_users}.")
    if seed < 0:
        raise SettingError(f"--seed must be 0 or more, not {seed}.")
    return Split(protocol, seed, test_users, None if after is None else _moment(after))


def listening_of(source: Source, read_options: ReadOptions = None) -> Listening:
    if isinstance(source, Listening):
        return source
    if isinstance(source, Graph):
        return source.listening()
    return _read(source, Listening(), read_options)


def held_out(test: Listening | Paths, train: Listening, read_options: ReadOptions) -> Listening:
    """Test files are read against training's catalogue, so that a name finds the same artist."""
    if isinstance(test, Listening):
        return test
    # With their origin, the songs that the test files do not play would count as a stale catalogue.
    songs = table("songs", train.songs.drop("origin"))
    catalogue = Listening(artists=train.artists, songs=songs, aliases=train.aliases)
    return _read(test, catalogue, read_options)


def level_of(listening: Listening, level: Level | None) -> Level:
    level = level or listening.default_level()
    if level not in LEVELS:
        raise SettingError(f"There is no level {level!r}. Choose: {', '.join(LEVELS)}.")
    if listening.plays(level).is_empty():
        raise DataError(f"The data has no plays of {level}s. Load some, or name files that do.")
    return level


def pair_in(source: Source) -> tuple[Source, list[Path] | None]:
    """The training files and test files of a folder that holds a split; else the source."""
    if isinstance(source, Graph | Listening):
        return source, None
    paths = [Path(path) for path in _listed(source)]
    files = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    words = {file: re.findall("[a-z]+", file.name.lower()) for file in files}
    for shown, hidden in (("visible", "hidden"), ("train", "test")):
        test = [file for file in files if hidden in words[file]]
        train = [file for file in files if file not in test]
        if test and any(shown in words[file] for file in train):
            return train, test
    return source, None


def _given(train: Listening, test: Listening, level: Level) -> Fold:
    fold = protocols.given(train, test, level)
    if fold.facts.get("taken_from_training"):
        notice("The training data held every test pair, so they were taken out of it.")
    if known := fold.facts.get("already_known"):
        notice(f"Left out {known:,} test pairs that training holds: no list has a known {level}.")
    return fold


def _read(paths: Paths, into: Listening, read_options: ReadOptions) -> Listening:
    batch = read(_listed(paths), **(read_options or {}))
    for bad in batch.bad_rows:
        notice(f"Skipped {bad.file}, line {bad.line}: {bad.reason}")
    for reason, count in (+batch.skipped).items():
        notice(f"Skipped {count:,} of {batch.read:,} rows: {reason}.")
    return merge(into, batch, remember_files=False).listening


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _moment(after: str | datetime) -> int:
    try:
        moment = datetime.fromisoformat(after) if isinstance(after, str) else after
    except ValueError:
        raise SettingError(
            f"--after takes a date such as 2024-06-30 or 2024-06-30T18:00, not {after!r}."
        ) from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
