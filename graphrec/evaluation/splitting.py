"""Writing a protocol's folds for other systems to train on."""

from datetime import datetime
from pathlib import Path

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.protocols import Fold
from graphrec.data.tables import PROVENANCE, Listening, table
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError, SettingError
from graphrec.evaluation.arguments import DataSource, PathLike, ReadOptions, check_arguments
from graphrec.evaluation.matching import list_escapes, replace_text
from graphrec.evaluation.other_splits import record_seed
from graphrec.evaluation.sources import choose_level, choose_split, read_listening
from graphrec.evaluation.split_folder import (
    FileFormat,
    FoldFiles,
    SplitReport,
    check_folder,
    replace_split,
    write_manifest,
)
from graphrec.ingest.readers.backup import Origin, write_backup


@check_arguments
def split(
    source: DataSource,
    out: PathLike,
    *,
    protocol: str | None = None,
    level: Level | None = None,
    seed: int = 0,
    test_users: int | None = None,
    after: str | datetime | None = None,
    format: FileFormat = "csv",
    force: bool = False,
    read_options: ReadOptions = None,
) -> SplitReport:
    """Write the folds that `evaluate` makes with these options into the folder `out`.

    It replaces an earlier, unedited split. A folder that holds anything else needs `force`.
    """
    if protocol and protocol.lower() == "given":
        raise SettingError("A given split is in files already. Choose: folds, halves, time.")
    options, folder = choose_split(protocol, False, seed, test_users, after), Path(out)
    check_folder(folder, force)
    listening = read_listening(source, read_options)
    level = choose_level(listening, level)
    folds = options.make_folds(listening, None, level)
    with replace_split(folder, force) as draft:
        written = []
        for number, fold in enumerate(folds, 1):
            written.append(_write_fold(fold, number, listening, level, draft, format))
        moment = fold.facts.get("after")
        report = SplitReport(options.protocol, level, seed, moment, written, str(folder))  # type: ignore[arg-type]
        write_manifest(report, draft)
    record_seed(seed)
    return report


def _write_fold(
    fold: Fold, number: int, whole: Listening, level: Level, draft: Path, file_format: str
) -> FoldFiles:
    train = f"fold-{number}/train"
    train_plays, test = f"{train}.{file_format}", f"fold-{number}/test.{file_format}"
    plays = fold.train.plays(level)
    if plays.is_empty():
        raise DataError(f"The split leaves no plays of {level}s to train on.")
    write_backup(_remove_leaks(fold.train), draft / train, Origin("split", 0))
    _write_plays(plays, whole, level, draft / train_plays)
    held = whole.plays(level).join(fold.held, on=["user", "item"], how="semi")
    _write_plays(held, whole, level, draft / test)
    users = held["user"].n_unique()
    return FoldFiles(number, train, train_plays, test, plays.height, users, held.height)


def _remove_leaks(train: Listening) -> Listening:
    """The training tables without the rows that would give held-out items away.

    A catalogue item with no training plays must be held out, and provenance names who loaded it.
    """

    def keep(rows: pl.DataFrame, column: str, *used: pl.Series) -> pl.DataFrame:
        return rows.filter(pl.col(column).is_in(pl.concat(map(distinct_ids, used)).implode()))

    songs = keep(train.songs, "id", train.song_plays["song"], train.song_hides["song"])
    referring = (train.artist_plays, songs, train.tags(), train.hides)
    artists = keep(train.artists, "id", *(rows["artist"] for rows in referring))
    return train.replace(
        artists=artists,
        songs=songs,
        taggings=train.tags(),
        aliases=keep(train.aliases, "artist", artists["id"]),
        **{name: table(name) for name in (*PROVENANCE, "loves", "song_loves")},
    )


def _write_plays(plays: pl.DataFrame, whole: Listening, level: Level, path: Path) -> None:
    """User, item id and plays, then whichever of the item's names the data has."""
    names = whole.artists.select(artist_id="id", artist="name")
    if level == "song":
        songs = whole.songs.select(song_id="id", song="title", artist_id="artist")
        names = songs.join(names, on="artist_id", how="left")
    key = f"{level}_id"
    names = names.select(column for column in names if column.null_count() < names.height)
    rows = plays.rename({"item": key}).join(names, on=key, how="left").sort("user", key)
    path.touch(mode=0o600)
    if path.suffix == ".parquet":
        with path.open("wb") as sink:
            rows.cast({pl.Categorical: pl.String}).write_parquet(sink)
        return
    for name, texts in {"user": whole.users["id"], **names.to_dict()}.items():
        escapes = list_escapes(texts := texts.cast(str))
        if name in ("user", key) and (
            alike := set(escapes.values()) & set(texts if escapes else ())
        ):
            raise DataError(f"In CSV, two ids would both read {min(alike)}. Use --format parquet.")
        rows = replace_text(rows, name, escapes)
    rows.write_csv(path)
