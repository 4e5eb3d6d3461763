"""Tables as JSON Lines or a JSON array, whose records' keys are the columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from graphrec.data.json_values import to_cell
from graphrec.ingest.readers import columns, records
from graphrec.ingest.readers.headers import Matcher, simplify
from graphrec.ingest.readers.reading import Load, Reading, UnreadHistoryError, UnusableFileError
from graphrec.ingest.readers.samples import SAMPLE_ROWS, choose_rows
from graphrec.ingest.readers.text import UNREADABLE, EncodingError, Head, assume_utf8
from graphrec.ingest.readers.unused import advise_column, find_likely, list_subjects

_LAYOUT_KEYS = {simplify(key) for layout in columns.LAYOUTS for key in layout.columns.values()}
_THEIRS = "column:"  # keeps a JSON key such as `line` apart from our own columns


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read a JSON file, if its keys show a table."""
    file, keys = head.file, _Keys(load.columns)
    if records.is_lines(head):
        frames: Iterator[pl.DataFrame] = map(keys.pick_from_lines, records.read_lines(file))
    # A folder's other documents are not worth parsing, nor stopping for if they are damaged.
    elif file.direct or keys.may_be_table(re.findall(r'"([^"\n]{1,60})"\s*:', head.text)):
        frames = records.read(head, keys.note_and_pick)
    else:
        return None
    try:
        first = next((frame for frame in frames if frame.height), None)
    except EncodingError:
        if recognise(Head(assume_utf8(file)), load):  # only a table is worth stopping for
            raise
        return None
    if first is None:
        return None
    plan = _plan_records(head, keys, first, load)

    def rename_keys() -> Iterator[pl.DataFrame]:
        """Later records may bring new keys, so the columns are located for each frame."""
        for frame in chain([first], frames):
            names = list(keys.known)
            present = [name for name in names if _THEIRS + name in frame]
            found = {n: pl.lit(None, pl.String) for n in ("user", "length") if n in plan.positions}
            positions = columns.locate_columns(file, names, plan.table, plan.layout, load)
            if not plan.layout:
                columns.note_unused(names, positions, load)
            for ours, position in positions.items():
                wanted = simplify(names[position])
                if spellings := [name for name in present if simplify(name) == wanted]:
                    found[ours] = pl.coalesce(frame[_THEIRS + name] for name in spellings)
            yield frame.select(pl.col("^(line|fault)$"), **found)

    return plan.read(rename_keys(), unit=records.get_unit(head))


def _plan_records(head: Head, keys: "_Keys", first: pl.DataFrame, load: Load) -> columns.Plan:
    file, names = head.file, list(keys.known)
    found = load.columns.match(names)
    table = load.columns.classify(found, has_owner=True)
    nested = [name[:60] for name in names if UNREADABLE in keys.sample[name].values()]
    layout = columns.find_layout(names, load.columns)
    if nested and not (table or layout):
        raise UnusableFileError(
            f"{file.name} is JSON in a layout that is not known, with objects or lists under "
            f"{', '.join(nested[:5])}. A table is an array of records that have keys such as "
            "user, artist and plays."
        )
    is_one_object = head.text.lstrip()[0] == "{" and first.height == 1
    if table == "homes" and is_one_object and len(found) < len(names):
        raise UnusableFileError(f"{file.name} is an account's profile, not a table.")
    nested = [name for name in names if set(keys.sample[name].values()) == {UNREADABLE}]
    if table == "listens" and not layout:
        used = {names[at] for at in found.values()}
        _refuse_nested_losses(head, keys, [name for name in nested if name not in used])
    plan = columns.plan_table(file, names, load, lambda at: keys.sample[names[at]])
    for ours, at in plan.positions.items():
        if ours != "album" and names[at] in nested:
            raise _explain_nested(head, names[at])
    return plan


def _refuse_nested_losses(head: Head, keys: "_Keys", unused: list[str]) -> None:
    """Stop if what the table lacks is in an object or a list, where `--column` cannot reach."""
    has = list_subjects([*keys.matcher.match(list(keys.known)), *keys.matcher.chosen])
    for name in unused:
        inside = list_subjects(keys.matcher.match(list(keys.inner[name])))
        for ours in ("artist", "song", "time"):
            if ours not in has and (ours in inside or find_likely(ours, [name])):
                waiver = advise_column(head.file, ours, "")
                raise _explain_nested(head, name, f" To load it with no {ours}s, add {waiver}.")


def _explain_nested(head: Head, key: str, advice: str = "") -> UnreadHistoryError:
    return UnreadHistoryError(
        f"{head.file.name} is JSON in a layout that is not known: '{key[:60]}' holds objects or "
        f"lists, where a table has one value.{advice}"
    )


@dataclass
class _Keys:
    """Takes from JSON records only the keys that may be ours, however many others they have."""

    matcher: Matcher
    known: dict[str, bool] = field(default_factory=dict)  # each key met, and whether it is ours
    sample: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    inner: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # objects' keys
    noted: int = 0  # records sampled so far

    def may_be_table(self, keys: list[str]) -> bool:
        names = list(set(keys))
        layout = columns.find_layout(names, self.matcher)
        # Keys at any depth are among them, so those of a deeper table must not rule it out.
        found = self.matcher.match(names)
        return bool(layout or self.matcher.classify(found, True) or "user" in found)

    def note_and_pick(self, record: records.Record) -> records.Record:
        """Add the record to the sample, in which objects and lists are `UNREADABLE`."""
        self.noted += 1
        for key, value in record.items():
            if value not in (None, "") and len(self.sample[key]) < SAMPLE_ROWS:
                self.sample[key][self.noted] = to_cell(value) or ""
                self.inner[key].update(value if isinstance(value, dict) else ())
        return self.pick(record)

    def pick(self, record: records.Record) -> records.Record:
        return {_THEIRS + key: value for key, value in record.items() if self._is_ours(key)}

    def pick_from_lines(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Polars reads a sound block quickly. Any other goes line by line."""
        records.to_frame(records.parse_lines(lines[choose_rows(lines.height)]), self.note_and_pick)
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
            if key != to_cell(key) or key == records.PAGE:
                return False
            self.known[key] = bool(self.matcher.match([key])) or simplify(key) in _LAYOUT_KEYS
        return self.known[key]
