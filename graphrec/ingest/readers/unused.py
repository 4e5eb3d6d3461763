"""Refusing a table whose artists, songs or times seem to be in columns that would not be used."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal

from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Frame, UnreadHistoryError, UnusableFileError

Content = Literal["time", "text", "number"]

_WORDS = {
    "artist": "artist artists artiste artista artisti artiest interpret performer singer musician "
    "creator author band künstler wykonawca esittäjä előadó sanatçı исполнитель виконавець "
    "アーティスト 歌手 艺人 藝人 아티스트 가수",
    "song": "song songs track tracks title titel titre titolo titulo título tytuł content "
    "recording name canción cancion chanson morceau piste lied stück nummer brano canzone traccia "
    "faixa música canção utwór piosenka skladba kappale låt spår sang şarkı parça lagu трек песня "
    "пісня название 曲 歌名 タイトル トラック 곡 노래 제목",
    "time": "timestamp unix epoch date datum fecha when at",
    "plays": "play plays played listens scrobbles streams wiedergaben écoutes lectures ascolti "
    "reproducciones reproduções riproduzioni odtworzenia прослушивания 再生回数 播放次数",
    "user": "benutzer benutzername nutzer hörer utilisateur usuario usuário utente gebruiker "
    "användare käyttäjä użytkownik пользователь ユーザー 用户 사용자",
}
# These make a column one about something else, as in `track_genre` or `release_date`.
_ASIDES = (
    "genre genres tag tags type country city url image note notes comment comments rating mood "
    "label source device platform top"
)
_OTHER_WORDS = {
    "artist": _ASIDES,
    "song": f"{_ASIDES} album playlist artist user first last full display real screen file",
    "time": "id last first added modified updated release released birth birthday born signup "
    "registered joined since exported phone",
    "plays": "id last first date time at ms milliseconds seconds minutes hours duration percent",
    "user": "",
}
_PLAYLIST_WORDS = {"added", "playlist"}
_TIME_WORDS = {"time", "start", "event", "local", "utc", "ms"}  # a `listening_time` is a length
_TIME = re.compile(
    r"(?i)1\d{9}(?:\d{3})*(?:\.\d+)?$|\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|20[0-3]\d(?:0\d|1[012])[0-3]\d(?:\d{6})?$|4\d{4}[.,]\d{4,}$"  # 20240131, and Excel's days
    r"|(?:\w+,? )?(?:\d\d?\.? \w{3,}\.?|\w{3,}\.? \d\d?),? \d{4}\b"
)


def guess_content(cells: Iterable[str | None]) -> Content | None:
    """What most of some cells hold, or None if they are empty or flags."""
    kinds: list[Content] = [
        "time" if _TIME.match(cell) else "text" if re.search(r"[^\W\d_]", cell) else "number"
        for cell in cells
        if cell and cell.lower() not in ("true", "false")
    ]
    return max(kinds, key=kinds.count, default=None)


def advise_column(source: File | Frame, ours: str, theirs: str) -> str:
    """How to map a column, in the terms of whoever gave the source."""
    in_python = f"columns={{'{ours}': '{theirs}'}}"
    if isinstance(source, Frame):
        return in_python
    quoted = theirs if re.fullmatch(r"[\w.-]*", theirs) else f'"{theirs}"'
    return f"--column {ours}={quoted} (in Python, {in_python})"


def list_subjects(ours: Iterable[str]) -> set[str]:
    """What our columns give: an `artist_id` gives artists, and a `date` times."""
    return {"time" if name == "date" else name.removesuffix("_id") for name in ours}


def refuse_losses(
    source: File | Frame,
    table: str,
    names: Sequence[str],
    used: Mapping[str, int],
    waived: Collection[str],
    look: Callable[[int], Content | None],
) -> None:
    """`waived` are our columns that the caller says a table may lack."""
    has = list_subjects([*used, *waived])
    needed = {"listens": _WORDS, "songs": ["artist"], "homes": ["artist"]}.get(table, [])
    if not (lacking := [ours for ours in needed if ours not in has]):
        return
    unused = {
        name[:60]: look(at)
        for at, name in enumerate(names)
        if at not in used.values() and not re.fullmatch(r"(Unnamed: \d+|index)?", name)
    }
    is_list = table == "listens" and not has & {"plays", "time"}
    if "plays" in used:  # then it tells when the row was made, and is no time of a listen
        unused = {
            name: held for name, held in unused.items() if "created" not in _split_words(name)
        }
    if not is_list and "plays" in lacking:
        lacking.remove("plays")  # each row with a time is one play
    is_playlist = is_list and any(_PLAYLIST_WORDS & _split_words(name) for name in unused)
    if is_playlist and not any(_suggests("plays", *column) for column in unused.items()):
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
    if "time" in lacking and {"year", "month", "day"} <= {name.lower() for name in unused}:
        raise UnreadHistoryError(
            f"{source.name} has its dates in three columns. Join them into one called date, or "
            f"load it with no times by {advise_column(source, 'time', '')}."
        )
    # With nothing else to go by, any text may be the missing names, in words that we do not know.
    asides = {*_ASIDES.split(), "id"}
    texts = [name for name in unused if unused[name] == "text" and not asides & _split_words(name)]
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
        counts = next((name for name in unused if unused[name] == "number"), "HEADER")
        raise UnusableFileError(
            f"{source.name} has no column of users, counts or times, so it may be a list and no "
            f"history. Name one, as in {advise_column(source, 'plays', counts)}, or "
            f"count each row as a play with {advise_column(source, 'plays', '')}."
        )


def find_likely(ours: str, names: Iterable[str]) -> str | None:
    """The first of these columns whose name says that it may hold `ours`."""
    return next((name for name in names if _suggests(ours, name, "text")), None)


def _split_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _suggests(ours: str, name: str, content: Content | None) -> bool:
    words = _split_words(name)
    if content is None or not words.isdisjoint(_OTHER_WORDS[ours].split()):
        return False
    # Chinese, Japanese and Korean headers have no spaces between their words.
    is_named = any(word in (name if word >= "\u3040" else words) for word in _WORDS[ours].split())
    if ours != "time":
        return is_named and content == ("number" if ours == "plays" else "text")
    return is_named or content == "time" or ("time" in words and words <= _TIME_WORDS)


def _explain_column(source: File | Frame, ours: str, theirs: str) -> str:
    return (
        f"{source.name} would load with no {ours.removesuffix('s')}s, which its column '{theirs}' "
        f"may hold. Map that or another, as in {advise_column(source, ours, theirs)}. If it has "
        f"none, say so with {advise_column(source, ours, '')}."
    )
