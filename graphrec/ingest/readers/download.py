"""The listens that a member downloaded. Each names the kind of export that it came from."""

import polars as pl

from graphrec.data.json_values import Record
from graphrec.data.sources import EXPORTS
from graphrec.data.tables import PLACE
from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.text import Head

# In `reported_by`: an undated count that the listens beside it are taken to include.
ABSORBED = "earlier count"
_ARTIST = ("user", "artist", "artist_mbid", "artist_id")
_SONG = ("song", "song_mbid", "song_id")
_ITEM = (*_ARTIST, *_SONG)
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
    is_export, is_absorbed = pl.col("reported_by").is_in(EXPORTS), pl.col("reported_by") == ABSORBED
    rows = pl.concat(frames, how="diagonal").with_columns(
        # A table of their own keeps the absorbed counts from adding to the listens.
        source=pl.when(is_export).then("reported_by").when(is_absorbed).then(pl.lit("table")),
        began=pl.col("began").cast(pl.Int64, strict=False),
        utc_offset=pl.col("utc_offset").cast(pl.Int32, strict=False),
        has_seconds=pl.col("has_seconds").str.to_lowercase().eq_missing("true"),
        zone_unknown=pl.when(pl.col("zone_unknown").str.to_lowercase() == "true").then(True),
    )
    # The file's counts are what is left beside its listens, but a table's cover other exports' too.
    counted = rows.filter(pl.col("time").is_null(), pl.col("source").is_null())
    exported = rows.filter(is_export)
    same_song = exported.join(counted, _ITEM, "semi", nulls_equal=True)
    other_songs = exported.join(counted, _ITEM, "anti", nulls_equal=True).join(
        counted.filter(pl.all_horizontal(pl.col(_SONG).is_null())),
        _ARTIST,
        "semi",
        nulls_equal=True,
    )
    covered = (
        same_song.select("line", *_ITEM, "plays"),
        other_songs.select("line", *_ARTIST, "plays"),
    )
    frames = [pl.concat([rows, *covered], how="diagonal")]
    return Reading("listens", "table", frames, unit=records.get_unit(head))


def _pick_listen(record: Record) -> Record:
    return {name: record.get(name) for name in _KEYS}
