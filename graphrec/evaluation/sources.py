"""From a graph, tables, files or frames to folds. Nothing here writes."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from graphrec.data import protocols
from graphrec.data.protocols import Fold
from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError, InputError, SettingError
from graphrec.evaluation.arguments import DataSource, ReadOptions, Sources, as_list
from graphrec.evaluation.matching import merge_against
from graphrec.evaluation.split_folder import SplitReport, read_manifest
from graphrec.graph import Graph
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import Batch, read
from graphrec.runtime.arguments import as_moment
from graphrec.runtime.progress import notice

PROTOCOLS = ("folds", "halves", "time", "given")


@dataclass(frozen=True)
class SplitOptions:
    """A protocol, and what it needs to split the same way again."""

    protocol: str
    seed: int = 0
    test_users: int | None = None
    after: int | None = None

    def make_folds(
        self, listening: Listening, test: Listening | None, level: Level
    ) -> Iterable[Fold]:
        """The protocol's folds. Where there are five, each is made when it is asked for."""
        if test is not None:
            return [_take_given(listening, test, level)]
        if self.protocol == "halves":
            return [protocols.split_halves(listening, level, self.seed, self.test_users)]
        if self.protocol == "time":
            return [protocols.split_by_time(listening, level, self.after)]
        return protocols.split_folds(listening, level, self.seed)


def choose_split(
    protocol: str | None,
    has_test: bool,
    seed: int,
    test_users: int | None = None,
    after: str | datetime | None = None,
) -> SplitOptions:
    """The checked options. One that belongs to a protocol, such as `after`, also selects it."""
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
    moment = None if after is None else as_moment(after, "--after")
    return SplitOptions(protocol, seed, test_users, moment)


def read_listening(source: DataSource, read_options: ReadOptions = None) -> Listening:
    """All that a source holds, as tables."""
    if isinstance(source, Listening):
        return source
    if isinstance(source, Graph):
        return source.listening()
    return merge(Listening(), _read(source, read_options), remember_files=False).listening


def read_test(test: Listening | Sources, train: Listening, read_options: ReadOptions) -> Listening:
    """Test rows as tables, read against training so that a name finds the same artist."""
    return test if isinstance(test, Listening) else merge_against(train, _read(test, read_options))


def read_folds(folder: Path, saved: SplitReport) -> Iterable[Fold]:
    """The folds that `split` wrote, one at a time."""
    for files in saved.folds:
        train = read_listening(folder / files.train)
        fold = _take_given(train, read_test(folder / files.test, train, None), saved.level)
        if fold.facts != {"already_known": 0} or fold.held.height != files.held_out:
            raise InputError(
                f"{folder / files.test} is not as `split` wrote it. Write the split again, or name "
                "the fold's files with --train and --test."
            )
        yield Fold(fold.train, fold.held, {} if saved.after is None else {"after": saved.after})


def choose_level(listening: Listening, level: Level | None) -> Level:
    """The level that was asked for, or the data's own. It must have plays."""
    level = level or listening.default_level()
    if listening.plays(level).is_empty():
        raise DataError(f"The data has no plays of {level}s. Load some, or name files that do.")
    return level


def find_given_split(source: DataSource) -> tuple[DataSource, list[Path] | None]:
    """The training part and the test files of a source whose file names show a split."""
    paths = [Path(each) for each in as_list(source) if isinstance(each, str | os.PathLike)]
    frames = [each for each in as_list(source) if not isinstance(each, str | os.PathLike)]
    files = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    words = {file: re.findall("[a-z]+", file.name.lower()) for file in files}
    for shown, hidden in (("visible", "hidden"), ("train", "test")):
        test = [file for file in files if hidden in words[file]]
        train = [file for file in files if file not in test]
        if test and any(shown in words[file] for file in train):
            return [*train, *frames], test
    return source, None


def report_skipped(batch: Batch) -> None:
    """Give notices about the rows that could not be read."""
    for bad in batch.bad_rows:
        notice(f"Skipped {bad}")
    for reason, count in (+batch.skipped).items():
        notice(f"Skipped {count:,} of {batch.read:,} rows: {reason}.")


def _take_given(train: Listening, test: Listening, level: Level) -> Fold:
    fold = protocols.split_given(train, test, level)
    if fold.facts.get("taken_from_training"):
        notice("The training data held every test pair, so they were taken out of it.")
    if known := fold.facts.get("already_known"):
        notice(f"Left out {known:,} test pairs that training holds: no list has a known {level}.")
    return fold


def _read(sources: Sources, read_options: ReadOptions) -> Batch:
    for source in as_list(sources):
        if read_manifest(source):
            raise SettingError(
                f"{source} holds a split, with its test rows. Give it to `evaluate` by itself, or "
                "name one fold's files, such as fold-1/train."
            )
    batch = read(as_list(sources), **(read_options or {}))
    report_skipped(batch)
    return batch
