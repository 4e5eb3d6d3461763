"""Our own tables, as CSV, TSV or JSON, and what their columns say in any form."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.readers import cells, headers, records
from graphrec.ingest.readers.batch import COLUMNS
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Load, Reading, UnusableFileError
from graphrec.ingest.readers.text import UNREADABLE, EncodingError, Head, in_utf8, wrong_encoding

_THEIRS = "column:"  # keeps a JSON key such as `line` apart from our own columns


def recognise(head: Head, load: Load) -> Reading | None:
    if records.is_json(head):
        return _json(head, load)
    header = headers.find(head, load.columns)
    # One familiar word is too little to tell a table from the other files of a folder.
    if header is None or (len(header.found) < 2 and not head.file.direct):
        return None
    if UNREADABLE in header.line[1] and (
        head.file.direct or headers.table_of(header.found, has_owner=True)
    ):
        raise wrong_encoding(head.file, header.line[0])
    table = kind_of(head.file, header.names, load)
    positions = positions_of(head.file, header.names, table, load)
    width = len(header.names)
    # With one column there is nothing to separate, and a name may hold a comma.
    separator = header.separator if header.separator in header.line[1] else "\x1f"
    rows = cells.rows(
        head.file,
        positions,
        separator=separator,
        quoted=True,
        header=header.line,
        width=(width, width),
    )
    return Reading(table, "table", map(with_one_time, rows), separator=separator)


def _json(head: Head, load: Load) -> Reading | None:
    file, keys = head.file, _Keys(load.columns)
    if records.is_lines(head):
        frames: Iterator[pl.DataFrame] = map(keys.from_lines, records.lines(file))
    elif file.direct or file.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        frames = records.frames(head, keys.from_record)
    else:
        return None  # exports come with other JSON files that name artists or a user's country
    try:
        first = next((frame for frame in frames if frame.height), None)
    except EncodingError:
        if _json(Head(in_utf8(file)), load):  # only a table is worth stopping for
            raise
        return None
    if first is None:
        return None
    table = kind_of(file, list(keys.known), load)
    has_user = "user" in headers.match(list(keys.known), load.columns)

    def renamed() -> Iterator[pl.DataFrame]:
        for frame in chain([first], frames):
            names = list(keys.known)
            present = [name for name in names if _THEIRS + name in frame]
            columns = {"user": pl.lit(None, pl.String)} if has_user else {}
            for ours, position in positions_of(file, names, table, load).items():
                wanted = headers.plain(names[position])
                if spellings := [name for name in present if headers.plain(name) == wanted]:
                    columns[ours] = pl.coalesce(frame[_THEIRS + name] for name in spellings)
            yield with_one_time(frame.select(pl.col("^(line|fault)$"), **columns))

    return Reading(table, "table", renamed())


@dataclass
class _Keys:
    """Takes from JSON records only the keys that may be ours, however many others they have."""

    chosen: Mapping[str, str]
    known: dict[str, bool] = field(default_factory=dict)

    def from_record(self, record: records.Record) -> records.Record:
        return {_THEIRS + key: value for key, value in record.items() if self._is_ours(key)}

    def from_lines(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Polars reads a sound block quickly. Any other goes line by line."""
        with suppress(pl.exceptions.PolarsError):
            if lines["text"].str.starts_with("{").all():
                data = lines["text"].str.join("\n").item().encode()
                schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
                ours = [key for key in schema if self._is_ours(key)]
                if ours and not any(schema[key].is_nested() for key in ours):
                    frame = pl.read_ndjson(data, schema=dict.fromkeys(ours, pl.String))
                    if frame.height == lines.height:
                        return frame.rename(lambda key: _THEIRS + key).with_columns(lines["line"])
        return records.framed(records.parsed(lines), self.from_record)

    def _is_ours(self, key: str) -> bool:
        if key not in self.known:
            if key != records.cell(key):
                return False
            self.known[key] = bool(headers.match([key], self.chosen))
        return self.known[key]


def kind_of(file: File, names: Sequence[str], load: Load) -> str:
    """Which of our tables has these columns."""
    plain = set(map(headers.plain, names))
    if {"rank", "score", "fallback", "because"} <= plain:
        raise UnusableFileError(f"{file.name} is a list of recommendations, not of listens.")
    if "incognitomode" in plain:
        raise InputError(
            f"{file.name} has Spotify's incognito_mode column, and as a plain table its private "
            "plays would be stored. Load the JSON files of the extended history instead."
        )
    found = headers.match(names, load.columns)
    table = headers.table_of(found, has_owner=load.user is not None)
    if table is None or (table == "homes" and "user" not in found and not file.direct):
        listed = ", ".join(name[:30] for name in names[:12] if not any(map(str.isdigit, name)))
        raise UnusableFileError(
            f"{file.name}: none of its columns ({listed}) names an artist, a song or a friend. "
            "Say which does, as in --column artist=HEADER."
        )
    return table


def positions_of(file: File, names: Sequence[str], table: str, load: Load) -> Mapping[str, int]:
    """Where the columns of `table` are among `names`."""
    found = headers.match(names, load.columns)
    wanted = {*COLUMNS[table], "date"} if table == "listens" else set(COLUMNS[table])
    if table == "tags" and "plays" in found:
        found.setdefault("count", found["plays"])
    positions = {ours: position for ours, position in found.items() if ours in wanted}
    for position in positions.values():
        if list(names).count(names[position]) > 1:
            raise InputError(f"{file.name} has two columns called '{names[position]}'.")
    present = set(map(headers.plain, names))
    load.columns_found |= {o for o, t in load.columns.items() if headers.plain(t) in present}
    used = set(positions.values())
    load.columns_ignored |= {name: None for at, name in enumerate(names) if name and at not in used}
    return positions


def with_one_time(frame: pl.DataFrame) -> pl.DataFrame:
    """A `date` column is the time, or the first half of it where `time` holds only a clock."""
    if "date" not in frame:
        return frame
    if "time" not in frame:
        return frame.rename({"date": "time"})
    if frame.schema["time"] != pl.String and not frame["time"].has_nulls():
        return frame
    time = pl.col("time").cast(pl.String).fill_null("")
    clock_only = time.str.contains(r"^\s*(?:\d{1,2}:\d\d|$)")
    return frame.with_columns(
        time=pl.when(clock_only).then(pl.col("date") + " " + time).otherwise(time)
    )
