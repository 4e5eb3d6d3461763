"""Refusing a table whose artists, songs or times seem to be in columns that would not be used."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import product

from graphrec.errors import InputError
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Frame, UnreadHistoryError, UnusableFileError
from graphrec.ingest.readers.samples import (
    Content,
    Sample,
    guess_content,
    holds_words,
    is_fixed_by,
    varies_within,
)

# Words in a header that suggest one of our columns.
_WORDS = {
    "artist": "artist artists artiste artista artisti artiest interpret performer singer musician "
    "creator author band künstler wykonawca esittäjä előadó sanatçı исполнитель виконавець "
    "アーティスト 歌手 艺人 藝人 아티스트 가수",
    "song": "song songs track tracks title titel titre titolo titulo título tytuł content "
    "recording canción cancion chanson morceau piste lied stück nummer brano canzone traccia "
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
    "label source device platform top favourite favorite fav"
)
_OTHER_WORDS = {
    "artist": _ASIDES,
    "song": f"{_ASIDES} album playlist artist user first last full display real screen file",
    "time": "id last first added modified updated release released birth birthday born signup "
    "registered joined since export exported import imported scraped crawled fetched retrieved "
    "synced snapshot as phone count playcount listeners followers views",
    "plays": "id last first date time at ms milliseconds seconds minutes hours duration percent",
    "user": "",
}
# A column with one of these words may hold any text without being taken for artists or songs.
_HARMLESS_WORDS = (
    f"{_OTHER_WORDS['song']} id uuid uri link path email gender sex nickname region town hometown "
    "location place origin continent venue language category style format era decade season month "
    "weekday day description review remark remarks memo bio composer producer publisher service "
    "app client browser os context session reason status group split set fold kommentar notiz "
    "commentaire comentario commento stadt ville ciudad land pays país género "
    "bemerkung anmerkung activity weather player quality sort disambiguation team "
    "station server host recommended occupation nationality subscription instrument"
)
_PLAYLIST_WORDS = {"added", "playlist"}
_TIME_WORDS = {"time", "start", "event", "local", "utc", "ms"}  # a `listening_time` is a length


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
    sample: Callable[[int], Sample],
) -> None:
    """Raise `InputError` if an unused column seems to hold something that the table lacks.

    `used` has the positions of our columns among `names`, and `sample` takes such a position.
    `waived` are our columns that the caller says a table may lack.
    """
    has = list_subjects([*used, *waived])
    needed = {"listens": _WORDS, "songs": ["artist"], "homes": ["artist"]}.get(table, [])
    if not (lacking := [ours for ours in needed if ours not in has]):
        return
    unused = {
        name[:60]: sample(at)
        for at, name in enumerate(names)
        if at not in used.values()
        and not re.fullmatch(r"(Unnamed: \d+|index)?", name)
        and not ("plays" in used and "created" in _split_words(name))  # when the row was made
    }
    contents = {name: guess_content(cells.values()) for name, cells in unused.items()}
    is_list = table == "listens" and not has & {"plays", "time"}
    if is_list:
        _refuse_playlist(source, contents)
    elif "plays" in lacking:
        lacking.remove("plays")  # each row with a time is one play

    # Listens with users are surely data, and stop the load even in a folder. Other tables may be
    # the odds and ends of an export.
    is_data = table == "listens" and "user" in used
    for ours, name in product(lacking, unused):
        if _suggests(ours, name, contents[name]):
            error = InputError if is_data else UnreadHistoryError
            raise error(_explain_column(source, ours, name))
    if unknown := [name for name in unused if _has_unknown_words(name, unused[name])]:
        known = {ours.removesuffix("_id"): sample(at) for ours, at in used.items()}
        for ours, name in product(lacking, unknown):
            if _behaves_as(ours, name, unused[name], known, table):
                odd = UnreadHistoryError if "name" in _split_words(name) else UnusableFileError
                raise (InputError if is_data else odd)(_explain_column(source, ours, name))
    if "time" in lacking and {"year", "month", "day"} <= {name.lower() for name in unused}:
        raise (InputError if is_data else UnreadHistoryError)(
            f"{source.name} has its dates in three columns. Join them into one called date, or "
            f"load it with no times by {advise_column(source, 'time', '')}."
        )
    if is_data or table != "listens":
        return

    has_only_titles = "artist" in lacking and "song_id" not in used
    if has_only_titles and _split_words(names[used["song"]]) == {"title"}:
        raise UnusableFileError(
            f"{source.name} has titles but no artists, and may not be music. To load it, add "
            f"{advise_column(source, 'artist', '')}."
        )
    if is_list and unused:
        numbers = (name for name in unused if contents[name] == "number")
        raise UnusableFileError(
            f"{source.name} has no column of users, counts or times, so it may be a list and no "
            f"history. Name one, as in {advise_column(source, 'plays', next(numbers, 'HEADER'))}, "
            f"or count each row as a play with {advise_column(source, 'plays', '')}."
        )


def _refuse_playlist(source: File | Frame, unused: Mapping[str, Content | None]) -> None:
    has_counts = any(_suggests("plays", name, content) for name, content in unused.items())
    if any(_PLAYLIST_WORDS & _split_words(name) for name in unused) and not has_counts:
        raise UnusableFileError(
            f"{source.name} is a playlist or a library, which is no history: it does not say what "
            f"was played. To count each row as a play, add {advise_column(source, 'plays', '')}."
        )


def _has_unknown_words(name: str, column: Sample) -> bool:
    words = _split_words(name)
    is_named = "name" in words and guess_content(column.values()) == "text"
    return words.isdisjoint(_HARMLESS_WORDS.split()) and (is_named or holds_words(column))


def _behaves_as(
    ours: str, name: str, column: Sample, known: Mapping[str, Sample], table: str
) -> bool:
    """Words are taken for the artists or songs, unless the rows show that they are not."""
    user, artist, song = (known.get(key, {}) for key in ("user", "artist", "song"))
    if ours not in ("artist", "song") or is_fixed_by(column, user):
        return False
    if table == "homes":  # a home takes one row, and a history many
        return varies_within(column, user)
    if ours == "artist":
        return not varies_within(column, song)
    if _split_words(name) == {"name"} and (not user or varies_within(column, user)):
        return True  # it is not the user's
    # Artists share genres and devices, but rarely titles. Each has one birthplace, but many songs.
    return not (varies_within(artist, column) or is_fixed_by(column, artist))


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
