"""Files in, tables out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from graphrec.errors import InputError
from graphrec.readers.batch import COLUMNS, BadRow, Batch, Part

__all__ = ["BadRow", "Batch", "Part", "read"]

HETREC = {"userID": "user", "artistID": "artist_id", "weight": "plays", "friendID": "friend"}


def read(
    paths: Sequence[str | Path],
    *,
    user: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    strict: bool = False,
) -> Batch:
    """Read clean HetRec files, triplets and plain tables."""
    batch = Batch()
    found: list[tuple[Path, pl.DataFrame, str | None]] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if not file.name.lower().startswith("readme"):
                found.append((file, *_frame(file, encoding)))
    tags = next((rows for _, rows, _ in found if "tagValue" in rows), None)
    known = next((rows for _, rows, _ in found if "pictureURL" in rows), None)
    for file, rows, origin in found:
        if "tagValue" in rows:
            continue
        batch.read += rows.height
        if "tagID" in rows and tags is not None and known is not None:
            kept = rows.join(known, left_on="artist_id", right_on="id", how="semi")
            batch.skipped["unknown artist"] += rows.height - kept.height
            rows = kept.join(tags.rename({"tagValue": "tag"}), on="tagID")
        if "pictureURL" in rows:
            table, rows = "artists", rows.rename({"id": "artist_id", "name": "artist"})
        else:
            rows = rows.rename({theirs: ours for ours, theirs in (columns or {}).items()})
            table = "friendships" if "friend" in rows else "tags" if "tag" in rows else "listens"
            if not {"artist", "artist_id", "song", "song_id", "friend"} & set(rows.columns):
                table = "homes"
        if table == "listens" and "user" not in rows:
            rows = rows.with_columns(user=pl.lit(user))
        rows = rows.select(pl.col(c).cast(t) for c, t in COLUMNS[table].items() if c in rows)
        batch.parts.append(Part(table, rows, str(file), origin or "table", origin))
    return batch


def _frame(file: Path, encoding: str | None) -> tuple[pl.DataFrame, str | None]:
    if file.suffix == ".parquet":
        return pl.read_parquet(file), None
    data = file.read_bytes()
    data = data.decode("latin-1" if data.startswith(b"tagID") else encoding or "utf-8").encode()
    if data[40:43] == b"\tSO":
        names = ["user", "song_id", "plays"]
        rows = pl.read_csv(data, separator="\t", has_header=False, new_columns=names)
        return rows, "taste-profile"
    if data.startswith((b"userID\t", b"tagID\t", b"id\tname\turl")):
        rows = pl.read_csv(data, separator="\t", quote_char=None, infer_schema=False)
        return rows.rename(HETREC, strict=False), "hetrec"
    separator = "\t" if b"\t" in data.partition(b"\n")[0] else ","
    return pl.read_csv(data, separator=separator, infer_schema=False), None
