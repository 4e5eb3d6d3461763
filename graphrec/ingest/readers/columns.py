"""What a table's columns say, whether it is text, JSON, Parquet or a frame."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.readers import apple, deezer, itunes, pano, spotify
from graphrec.ingest.readers.batch import COLUMNS
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.headers import Matcher, simplify
from graphrec.ingest.readers.layout import Layout, measure_plays
from graphrec.ingest.readers.reading import (
    Frame,
    Frames,
    Load,
    Reading,
    UnreadHistoryError,
    UnusableFileError,
    Zone,
)
from graphrec.ingest.readers.samples import Sample
from graphrec.ingest.readers.unused import advise_column, find_likely, refuse_losses

LAYOUTS = (
    spotify.EXTENDED,
    spotify.ACCOUNT,
    apple.PLAY_ACTIVITY,
    deezer.HISTORY,
    pano.SCROBBLES,
    itunes.LIBRARY,
)
LIST_COLUMNS = {"rank", "score", "fallback", "because"}  # of the lists that graphrec saves


@dataclass(frozen=True)
class Plan:
    """How to read a table: which of ours it is, and where our columns are among its own."""

    table: str
    layout: Layout | None
    positions: Mapping[str, int]
    zone: Zone

    def read(self, frames: Frames, **details: Any) -> Reading:
        """The reading of frames that hold `line` and the columns of `positions`."""
        frames, source = map(_merge_date_and_time, frames), "table"
        if layout := self.layout:
            frames, source = layout.convert(frames), layout.source
            details |= {"private_spans": layout.private_spans, "join_events": layout.join_events}
        elif "length" in self.positions:
            frames = measure_plays(frames)
        return Reading(self.table, source, frames, tabular=True, zone=self.zone, **details)


def find_layout(names: Sequence[str], matcher: Matcher) -> Layout | None:
    """The export that has these columns, if any does."""
    return None if matcher.predictions else next((one for one in LAYOUTS if one.fits(names)), None)


def plan_table(
    source: File | Frame, names: Sequence[str], load: Load, sample: Callable[[int], Sample]
) -> Plan:
    """How to read a table with these columns. `sample` gives some cells of the one at a position.

    Raises `InputError` if it is no table of ours, or would lose something.
    """
    if not names:
        raise UnusableFileError(f"{source.name} is empty.")
    layout = find_layout(names, load.columns)
    table = "listens" if layout else _classify_columns(source, names, load)
    positions = locate_columns(source, names, table, layout, load)
    if layout and "artist" not in positions:
        raise UnreadHistoryError(
            f"{source.name} is {layout.title} in a layout that names no artists, so its plays "
            "cannot be counted for any."
        )
    waived = [ours for ours, theirs in load.columns.chosen.items() if not theirs]
    refuse_losses(source, table, names, positions, waived, sample)
    if not layout:
        note_unused(names, positions, load)
    times = simplify(" ".join(names[positions[n]] for n in ("date", "time") if n in positions))
    is_utc = "utc" in times or "gmt" in times
    return Plan(table, layout, positions, "utc" if is_utc else layout.zone if layout else "stated")


def _classify_columns(source: File | Frame, names: Sequence[str], load: Load) -> str:
    simple = set(map(simplify, names))
    if simple >= LIST_COLUMNS and not load.columns.predictions:
        raise UnusableFileError(f"{source.name} is a list of recommendations, not of listens.")
    found = load.columns.match(names)
    if "albumid" in simple and found.keys() <= {"album", "artist", "artist_id"} and found:
        raise UnusableFileError(f"{source.name} is a list of albums, not of listens.")
    table = load.columns.classify(found, has_owner=load.user is not None)
    # Exports come with an address or a profile, which is not the home of whoever loads them.
    is_profile = table == "homes" and "user" not in found and len(found) < len(simple)
    if table is None or is_profile:
        raise explain_columns(source, names, load.columns)
    return table


def explain_columns(source: File | Frame, names: Sequence[str], matcher: Matcher) -> InputError:
    """The error for a header that is that of no table of ours."""
    likely = None if matcher.predictions else find_likely("artist", (name[:60] for name in names))
    lacking, ours, theirs = "an artist, a song or a friend", "artist", likely or "HEADER"
    if matcher.predictions:
        ordered = matcher.match(names).keys() & {"score", "rank"}
        lacking, ours = ("an item", "item") if ordered else ("a score or a rank", "score")
    elif items := [name for name in names if simplify(name) in ("item", "itemid")]:
        ours, theirs = "artist_id", items[0]
    advice = advise_column(source, ours, theirs)
    if matcher.predictions:
        advice = re.sub(r"columns=(\{.*\})", r"read_options={'columns': \1}", advice)
    if isinstance(source, File):
        names = [name for name in names if not any(map(str.isdigit, name))]  # maybe a row's cells
    return (UnreadHistoryError if likely else UnusableFileError)(
        f"{source.name}: none of its columns ({', '.join(name[:30] for name in names[:12])}) is "
        f"known to name {lacking}. Say which does, as in {advice}"
        f"{', or song_id' * (ours == 'artist_id')}."
    )


def locate_columns(
    source: File | Frame, names: Sequence[str], table: str, layout: Layout | None, load: Load
) -> Mapping[str, int]:
    """Where the columns of `table`, and those that its layout needs, are among `names`."""
    chosen = {ours: theirs for ours, theirs in load.columns.chosen.items() if theirs}
    present = set(map(simplify, names))
    mapped = {ours: theirs for ours, theirs in chosen.items() if simplify(theirs) in present}
    load.columns_found |= mapped.keys()
    matcher = replace(load.columns, chosen={**layout.columns, **mapped}) if layout else load.columns
    found = matcher.match(names)
    wanted = {*COLUMNS[table], *(layout.columns if layout else ())}
    if table == "listens":
        wanted.add("date")
        if found.keys() & {"date", "time"} and "plays" not in found:
            wanted.add("length")
    if table == "tags" and "plays" in found:
        found.setdefault("count", found["plays"])
    positions = {ours: position for ours, position in found.items() if ours in wanted}
    for position in positions.values():
        if list(names).count(names[position]) > 1:
            raise InputError(f"{source.name} has two columns called '{names[position]}'.")
    if "rank" in positions and "score" in positions:
        # The rank is the order that was meant: scores tie, and a fallback's have another scale.
        del positions["rank" if "score" in chosen and "rank" not in chosen else "score"]
    return positions


def note_unused(names: Sequence[str], positions: Mapping[str, int], load: Load) -> None:
    """Keep the names of a plain table's other columns, for one notice at the end of the load."""
    if not set(map(simplify, names)) >= LIST_COLUMNS:
        unused = (name for at, name in enumerate(names) if name and at not in positions.values())
        load.columns_ignored |= dict.fromkeys(unused)


def _merge_date_and_time(frame: pl.DataFrame) -> pl.DataFrame:
    """A `date` column is the time, or the first half of it where `time` holds only a clock."""
    if "date" not in frame:
        return frame
    if "time" not in frame:
        return frame.rename({"date": "time"})
    if frame.schema["time"] != pl.String and not frame["time"].has_nulls():
        return frame
    time = pl.col("time").cast(pl.String).fill_null("")
    clock_only = time.str.contains(r"^\s*(?:\d{1,2}:\d\d|$)")
    # pandas holds a date as its midnight, whose place the clock takes.
    day = pl.col("date").str.replace(r"[ T]00:00:00(?:\.0+)?(?:Z|[-+][\d:]+)?\s*$", "")
    zone = pl.col("date").str.extract(r"[ T]00:00:00(?:\.0+)?(Z|[-+][\d:]+)\s*$").fill_null("")
    joined = pl.when(time.str.contains(":")).then(day + " " + time + zone).otherwise("date")
    return frame.with_columns(time=pl.when(clock_only).then(joined).otherwise(time))
