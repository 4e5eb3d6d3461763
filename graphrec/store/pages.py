"""Pages of the ledger, read by Arrow, since a list starts sooner without Polars."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphrec.store import blobs
from graphrec.store.base import Session
from graphrec.store.schema import LEDGER

if TYPE_CHECKING:
    import pyarrow as pa

_TAGGING = ("artist", "tag", "count")


def read_page(
    session: Session, page: str, names: Sequence[str], coded: Sequence[str] = ()
) -> "pa.Table | None":
    """Some columns of a page, if it exists. Those in `coded` come as dictionaries."""
    if not (pieces := blobs.filter_pieces(blobs.stored_ids(session, LEDGER), page)):
        return None
    import pyarrow as pa  # the door to Arrow
    import pyarrow.parquet as pq

    with blobs.detect_damage(session, LEDGER):
        segments = map(pa.BufferReader, blobs.read_segments(session, LEDGER, pieces)[page])
        files = (pq.ParquetFile(data, read_dictionary=coded) for data in segments)
        tables = [file.read(list(names)) for file in files]
        return pa.concat_tables(tables, promote_options="permissive")


def read_listed_tags(session: Session) -> dict[str, dict[str, int]]:
    """Each artist's counts of the tags that name no tagger. Empty unless other tags name one."""
    rows = read_page(session, "taggings", ["user", *_TAGGING], coded=["user"])
    if rows is None or rows["user"].null_count in (0, rows.num_rows):
        return {}
    return _by_artist(rows.filter(rows["user"].is_null()))


def read_genres(session: Session) -> dict[str, dict[str, int]]:
    """Each artist's counts of the library's genres."""
    return {} if (rows := read_page(session, "genres", _TAGGING)) is None else _by_artist(rows)


def _by_artist(rows: "pa.Table") -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for artist, tag, count in zip(*(rows[name].to_pylist() for name in _TAGGING), strict=True):
        counts[artist][tag] = count
    return dict(counts)
