"""Whose rows a file holds, and keeping `--user` from making one person of several."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import NoReturn

import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.readers.batch import Part
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import DAY, Frame, Load, Reading, add_columns
from graphrec.ingest.readers.text import UNREADABLE

# The sources whose exports carry usernames. One person has another name on each service.
SERVICES = {
    "spotify-extended": "Spotify",
    "spotify-account": "Spotify",
    "listenbrainz": "ListenBrainz",
    "lastfm": "Last.fm",
    "koito": "Koito",
}
# How far back from its last play a whole download is sure to reach.
_REACH = {"spotify-extended": 100 * 365 * DAY, "spotify-account": 330 * DAY}
_SPOTIFY_FILE = re.compile(r"Streaming_?History|endsong")
_COPY = re.compile(r" ?\(\d+\)|[ _-]+copy( \d+)?", re.IGNORECASE)  # as in "name (1).json"
_TELLING_PLAYS = 20  # fewer on either side are too few to compare


def normalise_username(text: pl.Expr) -> pl.Expr:
    """Trimmed and composed, since a Mac may save é as two characters."""
    text = text.str.strip_chars()
    beyond_ascii = pl.when(text.str.len_bytes() != text.str.len_chars()).then(text)  # for speed
    return beyond_ascii.str.normalize("NFC").fill_null(text)


def get_sole_user(file: File | Frame, reading: Reading, load: Load) -> str:
    """The user of a file whose rows name nobody."""
    load.user_was_needed = True
    if user := load.user or reading.owner:
        return user
    if isinstance(file, Frame):
        raise InputError(
            f"{file.name} does not say whose it is. Pass user='NAME', or name its user column "
            "with columns={'user': 'HEADER'}."
        )
    advice = ", or name its user column with --column user=HEADER"
    raise InputError(
        f"{file.name} does not say whose it is. Add --user NAME"
        f"{advice if reading.tabular else ''}. Load one person's files at a time."
    )


def add_users(file: File | Frame, reading: Reading, load: Load) -> list[pl.DataFrame]:
    """The frames of a service's export. `user` is null where it could be one of several."""
    owner = normalise_username(pl.col("owner"))
    owner = pl.when(owner != "", ~owner.str.contains(UNREADABLE, literal=True)).then(owner)
    frames = [
        frame.with_columns(owner=owner if "owner" in frame else pl.lit(None, pl.String))
        for frame in reading.frames
        if frame.height
    ]
    if not frames:
        return []
    if "user" in frames[0]:  # someone has joined several people's exports into one table
        named = normalise_username(pl.col("user"))
        return list(add_columns(frames, user=pl.when(named != "").then(named)))
    names = pl.concat(frame["owner"] for frame in frames).drop_nulls().unique().sort().to_list()
    if load.user:
        for name in names or filter(None, [reading.owner or reading.account]):
            _note_account(SERVICES[reading.source], name, file, load)
    if load.user or not names:
        user = pl.lit(get_sole_user(file, reading, load))
    else:
        user = pl.lit(names[0]) if len(names) == 1 else pl.col("owner")
    if load.user:
        load.renamed |= set(names or filter(None, [reading.owner])) - {load.user}
    return list(add_columns(frames, user=normalise_username(user)))


def _note_account(service: str, name: str, file: File | Frame, load: Load) -> None:
    first, first_file = load.accounts.setdefault(service, (name, file.name))
    if first.casefold() != name.casefold():
        _refuse(
            load,
            f"the {service} accounts '{first[:60]}' ({first_file}) and '{name[:60]}' ({file.name})",
        )
    load.files_with_account.add(file.name)


@dataclass
class _Download:
    """The dated plays of what a service gave out at one time."""

    name: str
    source: str
    files: list[str]
    plays: pl.DataFrame

    @classmethod
    def of(cls, name: str, parts: Sequence[Part]) -> "_Download":
        plays = pl.concat(part.rows.select("time", "song") for part in parts).drop_nulls()
        to_the_minute = plays.with_columns(pl.col("time") // 60 * 60).unique()
        return cls(name, parts[0].source, [part.file for part in parts], to_the_minute.sort("time"))

    def spotify_names(self) -> set[str]:
        names = (_COPY.sub("", PurePath(file).name) for file in self.files)
        return set(filter(_SPOTIFY_FILE.match, names))


def _download_of(part: Part) -> tuple[str, str]:
    """A name for the download that a part came in, and its source.

    Spotify's files in one folder are one download. Copies such as "name (1).json" are another.
    """
    path = PurePath(part.file)
    if not _SPOTIFY_FILE.match(path.name):
        return part.file, part.source
    copy = _COPY.search(path.name)
    return f"{path.parent}/…{copy[0]}" if copy else str(path.parent), part.source


def refuse_unlike_histories(parts: Sequence[Part], load: Load) -> None:
    """Stop if two downloads differ about a period that both cover, and so are two people's."""
    grouped: dict[str, dict[tuple[str, str], list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        if part.source in SERVICES and {"time", "song"} <= set(part.rows.columns):
            grouped[SERVICES[part.source]][_download_of(part)].append(part)
    for service, groups in grouped.items():
        if len(groups) < 2:
            continue
        downloads = (_Download.of(name, group) for (name, _), group in groups.items())
        dated = [download for download in downloads if download.plays.height]
        for older, newer in pairwise(sorted(dated, key=lambda one: one.plays["time"][-1])):
            known = load.files_with_account.issuperset(older.files + newer.files)
            if not known and _disagree(older, newer):
                _refuse(
                    load,
                    f"{older.name} and {newer.name}, which are {service} histories with "
                    "different plays for the same period",
                )


def _disagree(older: _Download, newer: _Download) -> bool:
    """Whether they share under a quarter of their plays in the period that both cover."""
    start = max(older.plays["time"][0], newer.plays["time"][0])
    # Spotify names each file of a download once, so a repeated name shows two downloads.
    twins = newer.source in _REACH and bool(older.spotify_names() & newer.spotify_names())
    if twins:
        start = min(start, newer.plays["time"][-1] - _REACH[newer.source])
    shared = pl.col("time").is_between(start, older.plays["time"][-1])
    one, other = older.plays.filter(shared), newer.plays.filter(shared)
    fewest = min(one.height, other.height)
    if not (one.height if twins else fewest >= _TELLING_PLAYS):
        return False
    return 4 * one.join(other, on=["time", "song"]).height < max(fewest, 1)


def _refuse(load: Load, what: str) -> NoReturn:
    raise InputError(
        f"--user {load.user} would merge the listens of different people: {what}. Load each "
        "person's export by itself, with their own --user. Without --user, exports that carry "
        "usernames keep them."
    )
