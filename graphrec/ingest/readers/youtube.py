"""The watch history of Google Takeout, in which YouTube Music's plays lie among other videos."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

import polars as pl

from graphrec.data.json_values import Record, dig, to_cell
from graphrec.data.names import loose_key
from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import Load, Reading, UnreadHistoryError
from graphrec.ingest.readers.text import Head

# How a title is worded in each language.
_WORDINGS = (
    "Watched …|Listened to …|… angesehen|Vous avez regardé …|Has visto …|Viste …|Hai guardato …|"
    "Je hebt … bekeken|… bekeken|Você assistiu a …|Assistiu a …|Obejrzano: …|Просмотрено видео …|"
    "… adlı videoyu izlediniz|Đã xem …|Pinanood ang …|…を視聴しました|…을(를) 시청했습니다.|"
    "…을(를) 시청했습니다|观看了…"
)
_TELLING_TITLES = 5
_TOPIC = re.compile(r"(?i)(.+) [-–] (?:topic|thema|tema|sujet|temat|тема|konu|トピック|주제)")
_CHANNEL_SUFFIX = re.compile(r"(?i)\s*(?:vevo|official)$")
_VIDEO_NOTE = re.compile(
    r"(?i)\s*[(\[](?:official )?(?:(?:music |lyric |hd )?video|audio|lyrics|visuali[sz]er|m/?v)"
    r"[)\]]|\s+(?:official )?m/?v$"
)
_ARTIST_AND_TITLE = re.compile(r"""(.+?) (?:[-–—] (.+)|['‘"“](.+)['’"”])""")


def refuse_html(head: Head) -> None:
    """Takeout writes the history as a web page unless it is told otherwise."""
    marks = ("content-cell mdl-cell", "youtube.com/watch")
    if head.text.startswith("<") and all(mark in head.text for mark in marks):
        raise UnreadHistoryError(
            f"{head.file.name} is a YouTube history as HTML, which is not read. Export it again "
            "from Takeout, with JSON as the format of the history."
        )


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is a Takeout history."""
    if not records.has_keys(head, "header", "title", "time"):
        return None
    return Reading("listens", "youtube", _read_plays(head), unit=records.get_unit(head))


def _read_plays(head: Head) -> Iterator[pl.DataFrame]:
    if not (blocks := list(records.read(head, _pick_view))):
        return
    views = pl.concat(blocks, how="diagonal")
    is_music = pl.col("skip").is_null() & pl.col("title").is_not_null()
    music = views.filter(is_music).select("channel", "title").unique()
    if music.height:
        titles = views.drop_nulls(["channel", "title"])["title"].unique()
        before, after = _find_wording(head.file.name, titles)
        named = [
            _name_play(channel, title.removeprefix(before).removesuffix(after).strip())
            if title.startswith(before) and title.endswith(after)
            else (None, None, "not a play")  # such as a like
            for channel, title in music.rows()
        ]
        schema = dict.fromkeys(["artist", "song", "unnamed"], pl.String)
        music = music.hstack(pl.DataFrame(named, schema, orient="row"))
        views = views.join(music, ["channel", "title"], "left", maintain_order="left")
    yield views.with_columns(skip=pl.coalesce("skip", pl.col("^unnamed$")))


def _pick_view(record: Record) -> Record:
    channel = dig(record, "subtitles", 0, "name")
    is_advert = "Google" in str(dig(record, "details", 0, "name"))
    is_music = str(record.get("header")).split() == ["YouTube", "Music"] and not is_advert
    return {
        "title": (to_cell(record.get("title")) or "").replace("\xa0", " ") or None,
        "channel": channel,
        "time": record.get("time"),
        # A video that was taken down has lost its channel.
        "skip": "not music" if not is_music else None if channel else "no artist",
    }


def _find_wording(file: str, titles: pl.Series) -> tuple[str, str]:
    """The words before and after each title: a known wording, or those that all titles share."""

    def count_fits(wording: list[str]) -> int:
        return int((titles.str.starts_with(wording[0]) & titles.str.ends_with(wording[1])).sum())

    best = max((wording.split("…") for wording in _WORDINGS.split("|")), key=count_fits)
    if 2 * count_fits(best) >= len(titles):
        return best[0], best[1]
    if len(titles) < _TELLING_TITLES:
        raise UnreadHistoryError(
            f"{file} is a YouTube history in a language that is not known, with too few titles to "
            "tell the songs from the words around them. Set your Google account to English, and "
            "export it again."
        )
    before = _find_shared_start(title.split(" ") for title in titles)
    after = _find_shared_start(title.split(" ")[::-1] for title in titles)
    return " ".join(before), " ".join(reversed(after))


def _find_shared_start(sentences: Iterable[list[str]]) -> list[str]:
    shared = takewhile(lambda words: len(set(words)) == 1, zip(*sentences, strict=False))
    return [words[0] for words in shared]


def _name_play(channel: str, title: str) -> tuple[str | None, str | None, str | None]:
    """The artist and the song, or else why there are none."""
    if topic := _TOPIC.fullmatch(channel):
        # YouTube files a track under "Release" until it knows the artist.
        return (None, None, "no artist") if topic[1] == "Release" else (topic[1], title, None)
    # A video's channel may be a label's or a fan's, so a title that names someone else is left out.
    owner, title = _CHANNEL_SUFFIX.sub("", channel) or channel, _VIDEO_NOTE.sub("", title)
    if not (named := _ARTIST_AND_TITLE.fullmatch(title)):
        return owner, title, None
    if loose_key(named[1]).startswith(loose_key(owner)) or loose_key(named[1]) in loose_key(owner):
        return named[1], named[2] or named[3], None
    return None, None, "video of an unknown artist"
