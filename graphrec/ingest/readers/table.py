"""Our own tables, as CSV, TSV or JSON, and what their columns say in any form."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.readers import cells, records
from graphrec.ingest.readers.batch import COLUMNS
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.headers import Matcher, simplify
from graphrec.ingest.readers.reading import Frame, Load, Reading, UnusableFileError
from graphrec.ingest.readers.text import (
    UNREADABLE,
    EncodingError,
    Head,
    assume_utf8,
    explain_encoding,
)

SEPARATORS = ",;\t|"
_LIST_COLUMNS = {"rank", "score", "fallback", "because"}  # of the lists that graphrec saves
_THEIRS = "column:"  # keeps a JSON key such as `line` apart from our own columns


@dataclass(frozen=True)
class Header:
    """A table's header line, its cells, and the positions of our columns among them."""

    line: tuple[int, str]
    separator: str
    names: list[str]
    found: dict[str, int]


def find_header(head: Head, matcher: Matcher) -> Header | None:
    """The early line that names most of our columns. Titles and notes may stand above it."""
    best, best_score = None, (False, 0, 0)
    for line in head.lines:
        for separator in SEPARATORS:
            if separator != "," and separator not in line[1]:
                continue
            names = cells.split(line[1][:100_000], separator)
            while names and not names[-1]:
                names.pop()
            found = matcher.match(names)
            score = (matcher.classify(found, True) is not None, len(set(found.values())), -line[0])
            if found and (best is None or score > best_score):
                best, best_score = Header(line, separator, names, found), score
    return best


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read a table in text, if the file's header or keys show one."""
    if records.is_json(head):
        return _recognise_json(head, load)
    header = find_header(head, load.columns)
    # One familiar word is too little to tell a table from the other files of a folder.
    if header is None or (len(header.found) < 2 and not head.file.direct):
        return None
    if UNREADABLE in header.line[1] and (
        head.file.direct or load.columns.classify(header.found, has_owner=True)
    ):
        raise explain_encoding(head.file, header.line[0])
    table = classify_columns(head.file, header.names, load)
    positions = locate_columns(head.file, header.names, table, load)
    width = len(header.names)
    # With one column there is nothing to separate, and a name may hold a comma.
    separator = header.separator if header.separator in header.line[1] else "\x1f"
    rows = cells.read_rows(
        head.file,
        positions,
        separator=separator,
        quoted=True,
        header=header.line,
        width=(width, width),
    )
    if set(header.names) >= _LIST_COLUMNS:
        rows = map(_unescape_formulas, rows)
    return Reading(table, "table", map(merge_date_and_time, rows), separator=separator)


def _unescape_formulas(rows: pl.DataFrame) -> pl.DataFrame:
    """A saved list has an apostrophe wherever a spreadsheet would see a formula."""
    return rows.with_columns(pl.col(pl.String).str.replace_all(r"(^|[;\t\n])'( *[=+\-@])", "$1$2"))


def _recognise_json(head: Head, load: Load) -> Reading | None:
    file, keys = head.file, _Keys(load.columns)
    if records.is_lines(head):
        frames: Iterator[pl.DataFrame] = map(keys.pick_from_lines, records.read_lines(file))
    elif file.direct or file.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        frames = records.read(head, keys.pick)
    else:
        return None  # exports come with other JSON files that name artists or a user's country
    try:
        first = next((frame for frame in frames if frame.height), None)
    except EncodingError:
        if _recognise_json(Head(assume_utf8(file)), load):  # only a table is worth stopping for
            raise
        return None
    if first is None:
        return None
    table = classify_columns(file, list(keys.known), load)
    has_user = "user" in load.columns.match(list(keys.known))

    def rename_keys() -> Iterator[pl.DataFrame]:
        for frame in chain([first], frames):
            names = list(keys.known)
            present = [name for name in names if _THEIRS + name in frame]
            columns = {"user": pl.lit(None, pl.String)} if has_user else {}
            for ours, position in locate_columns(file, names, table, load).items():
                wanted = simplify(names[position])
                if spellings := [name for name in present if simplify(name) == wanted]:
                    columns[ours] = pl.coalesce(frame[_THEIRS + name] for name in spellings)
            yield merge_date_and_time(frame.select(pl.col("^(line|fault)$"), **columns))

    return Reading(table, "table", rename_keys(), unit=records.get_unit(head))


@dataclass
class _Keys:
    """Takes from JSON records only the keys that may be ours, however many others they have."""

    matcher: Matcher
    known: dict[str, bool] = field(default_factory=dict)

    def pick(self, record: records.Record) -> records.Record:
        return {_THEIRS + key: value for key, value in record.items() if self._is_ours(key)}

    def pick_from_lines(self, lines: pl.DataFrame) -> pl.DataFrame:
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
        return records.to_frame(records.parse_lines(lines), self.pick)

    def _is_ours(self, key: str) -> bool:
        if key not in self.known:
            if key != records.to_cell(key):
                return False
            self.known[key] = bool(self.matcher.match([key]))
        return self.known[key]


def classify_columns(source: File | Frame, names: Sequence[str], load: Load) -> str:
    """Which of our tables has these columns. Raises `UnusableFileError` if none does."""
    simple = set(map(simplify, names))
    if simple >= _LIST_COLUMNS and not load.columns.predictions:
        raise UnusableFileError(f"{source.name} is a list of recommendations, not of listens.")
    if "incognitomode" in simple:
        raise InputError(
            f"{source.name} has Spotify's incognito_mode column, and as a plain table its private "
            "plays would be stored. Load the JSON files of the extended history instead."
        )
    found = load.columns.match(names)
    table = load.columns.classify(found, has_owner=load.user is not None)
    if table is None or (table == "homes" and "user" not in found and not source.direct):
        raise _explain_columns(source, names, load.columns)
    return table


def _explain_columns(source: File | Frame, names: Sequence[str], matcher: Matcher) -> InputError:
    lacking, ours, theirs = "an artist, a song or a friend", "artist", "HEADER"
    if matcher.predictions:
        ordered = matcher.match(names).keys() & {"score", "rank"}
        lacking, ours = ("an item", "item") if ordered else ("a score or a rank", "score")
    elif items := [name for name in names if simplify(name) in ("item", "itemid")]:
        ours, theirs = "artist_id", items[0]
    advice = f"columns={{'{ours}': '{theirs}'}}"
    if matcher.predictions:
        advice = f"read_options={{'columns': {{'{ours}': '{theirs}'}}}}"
    if isinstance(source, File):
        advice = f"--column {ours}={theirs} (in Python, {advice})"
        names = [name for name in names if not any(map(str.isdigit, name))]  # maybe a row's cells
    return UnusableFileError(
        f"{source.name}: none of its columns ({', '.join(name[:30] for name in names[:12])}) names "
        f"{lacking}. Say which does, as in {advice}{', or song_id' * (ours == 'artist_id')}."
    )


def locate_columns(
    source: File | Frame, names: Sequence[str], table: str, load: Load
) -> Mapping[str, int]:
    """Where the columns of `table` are among `names`. Those left over are noted in `load`."""
    found, chosen = load.columns.match(names), load.columns.chosen
    wanted = {*COLUMNS[table], "date"} if table == "listens" else set(COLUMNS[table])
    if table == "tags" and "plays" in found:
        found.setdefault("count", found["plays"])
    positions = {ours: position for ours, position in found.items() if ours in wanted}
    for position in positions.values():
        if list(names).count(names[position]) > 1:
            raise InputError(f"{source.name} has two columns called '{names[position]}'.")
    present, used = set(map(simplify, names)), set(positions.values())
    load.columns_found |= {ours for ours, theirs in chosen.items() if simplify(theirs) in present}
    if not present >= _LIST_COLUMNS:
        unused = (name for at, name in enumerate(names) if name and at not in used)
        load.columns_ignored |= dict.fromkeys(unused)
    if "rank" in positions and "score" in positions:
        # The rank is the order that was meant: scores tie, and a fallback's have another scale.
        del positions["rank" if "score" in chosen and "rank" not in chosen else "score"]
    return positions


def merge_date_and_time(frame: pl.DataFrame) -> pl.DataFrame:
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
