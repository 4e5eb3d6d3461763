"""The listens that a member downloaded. Each names the kind of export that it came from."""

import polars as pl

from graphrec.data.json_values import Record
from graphrec.data.sources import EXPORTS
from graphrec.data.tables import PLACE
from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.text import Head

_ARTIST = ("user", "artist", "artist_mbid", "artist_id")
_ITEM = (*_ARTIST, "song", "song_mbid", "song_id")
_KEYS = (
    *_ITEM,
    *("time", "album", "credit", "seconds", "began", "utc_offset", "has_seconds", "zone_unknown"),
    *("plays", "reported_by", *PLACE),
)


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is such a download."""
    if not records.has_keys(head, "user", "plays", "reported_by"):
        return None
    if not (frames := list(records.read(head, _pick_listen))):
        return None
    rows = pl.concat(frames, how="diagonal").with_columns(
        source=pl.when(pl.col("reported_by").is_in(EXPORTS)).then("reported_by"),
        began=pl.col("began").cast(pl.Int64, strict=False),
        utc_offset=pl.col("utc_offset").cast(pl.Int32, strict=False),
        has_seconds=pl.col("has_seconds").str.to_lowercase().eq_missing("true"),
        zone_unknown=pl.when(pl.col("zone_unknown").str.to_lowercase() == "true").then(True),
    )
    # The file's counts are what is left beside its listens, but a table's cover other exports' too.
    counted = rows.filter(pl.col("time").is_null())
    covered = rows.drop_nulls("source").join(counted, _ARTIST, "semi", nulls_equal=True)
    frames = [pl.concat([rows, covered.select("line", *_ITEM, "plays")], how="diagonal")]
    return Reading("listens", "table", frames, unit=records.get_unit(head))


def _pick_listen(record: Record) -> Record:
    return {name: record.get(name) for name in _KEYS}
