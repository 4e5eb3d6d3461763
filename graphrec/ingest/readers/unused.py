"""Refusing a table whose artists, songs or times seem to be in columns that would not be used."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal

from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Frame, UnreadHistoryError, UnusableFileError

Content = Literal["time", "text", "number"]

_WORDS = {
    "artist": "artist artists artiste artista artisti interpret performer singer musician creator "
    "author band künstler wykonawca исполнитель",
    "song": "song songs track tracks title titel titre titolo titulo título tytuł content "
    "recording name canción cancion chanson lied brano faixa música трек песня название",
    "time": "timestamp unix epoch date datum fecha when at",
}
# These make a column one about something else, as in `track_genre` or `release_date`.
_OTHER_WORDS = {
    "artist": "genre tag tags type country url image",
    "song": "genre tag tags type country url image album playlist artist user first last full "
    "display real screen device platform city file",
    "time": "id last first added modified updated release released birth born signup registered "
    "joined exported",
}
_PLAYLIST_WORDS = {"added", "playlist"}
_TIME_WORDS = {"time", "start", "event", "local", "utc", "ms"}  # a `listening_time` is a length
_TIME = re.compile(
    r"(?i)1\d{9}(?:\d{3})*(?:\.\d+)?$|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|(?:\w+,? )?(?:\d\d?\.? \w{3,}\.?|\w{3,}\.? \d\d?),? \d{4}\b"
)


def guess_content(cells: Iterable[str | None]) -> Content | None:
    """What most of some cells hold, or None if they are empty."""
    kinds: list[Content] = [
        "time" if _TIME.match(cell) else "text" if re.search(r"[^\W\d_]", cell) else "number"
        for cell in cells
        if cell
    ]
    return max(kinds, key=kinds.count, default=None)


def advise_column(source: File | Frame, ours: str, theirs: str) -> str:
    """How to map a column, in the terms of whoever gave the source."""
    in_python = f"columns={{'{ours}': '{theirs}'}}"
    if isinstance(source, Frame):
        return in_python
    quoted = theirs if re.fullmatch(r"[\w.-]*", theirs) else f'"{theirs}"'
    return f"--column {ours}={quoted} (in Python, {in_python})"


def refuse_losses(
    source: File | Frame,
    table: str,
    names: Sequence[str],
    used: Mapping[str, int],
    waived: Collection[str],
    look: Callable[[int], Content | None],
) -> None:
    """`waived` are our columns that the caller says a table may lack."""
    has = {name.removesuffix("_id") for name in (*used, *waived)}
    has |= {"time"} if "date" in has else set()
    needed = {"listens": _WORDS, "songs": ["artist"], "homes": ["artist"]}.get(table, [])
    if not (lacking := [ours for ours in needed if ours not in has]):
        return
    unused = {
        name[:60]: look(at)
        for at, name in enumerate(names)
        if at not in used.values() and not re.fullmatch(r"(Unnamed: \d+|index)?", name)
    }
    is_list = table == "listens" and not has & {"plays", "time"}
    if is_list and any(_PLAYLIST_WORDS & _split_words(name) for name in unused):
        raise UnusableFileError(
            f"{source.name} is a playlist or a library, which is no history: it does not say what "
            f"was played. To count each row as a play, add {advise_column(source, 'plays', '')}."
        )
    for ours in lacking:
        for name, content in unused.items():
            if _suggests(ours, name, content):
                raise UnreadHistoryError(_explain_column(source, ours, name))
    if table != "listens":
        return
    # With nothing else to go by, any text may be the missing names, in words that we do not know.
    texts = [name for name, content in unused.items() if content == "text"]
    if "artist" in lacking and "song_id" not in used:
        if texts:
            raise UnusableFileError(_explain_column(source, "artist", texts[0]))
        if "user" not in used and _split_words(names[used["song"]]) == {"title"}:
            raise UnusableFileError(
                f"{source.name} has titles but no artists, and may not be music. To load it, add "
                f"{advise_column(source, 'artist', '')}."
            )
    if "song" in lacking and texts and not has & {"user", "plays"}:
        raise UnusableFileError(_explain_column(source, "song", texts[0]))
    if is_list and unused and "user" not in used:
        raise UnusableFileError(
            f"{source.name} has no column of users, counts or times, so it may be a list and no "
            f"history. Name one, as in {advise_column(source, 'plays', next(iter(unused)))}, or "
            f"count each row as a play with {advise_column(source, 'plays', '')}."
        )


def _split_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _suggests(ours: str, name: str, content: Content | None) -> bool:
    words = _split_words(name)
    if content is None or not words.isdisjoint(_OTHER_WORDS[ours].split()):
        return False
    is_named = not words.isdisjoint(_WORDS[ours].split())
    if ours != "time":
        return is_named and content == "text"
    return is_named or content == "time" or ("time" in words and words <= _TIME_WORDS)


def _explain_column(source: File | Frame, ours: str, theirs: str) -> str:
    return (
        f"{source.name} would load with no {ours}s, which its column '{theirs}' may hold. Map that "
        f"or another, as in {advise_column(source, ours, theirs)}. If it has none, say so with "
        f"{advise_column(source, ours, '')}."
    )
