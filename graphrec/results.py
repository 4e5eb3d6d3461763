"""What the library returns. `dataclasses.asdict` of each is the CLI's JSON."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from html import escape
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar, get_args, get_origin, get_type_hints

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
_ROWS_SHOWN = 50
_LEADS = {
    "friend": "friends",
    "neighbour": "neighbours",
    "artist": "close to",
    "song": "close to",
    "tag": "tagged",
    "place": "heard in",
    "rising": "rising",
    "popular": "popular:",
    "member": "for",
}
REASON_KINDS = tuple(_LEADS)[:-1]  # those that a model may give
# How each text of `Recommendation.explanation` starts, and started in the files of 0.1.0.
EXPLANATION = re.compile(
    r"$|(friend|neighbour|\d+ similar|you play|a favourite|more by"
    rf"|{'|'.join(_LEADS.values())})([ ;]|$)"
)


class ResultList(list[T]):
    """A plain list of results that also converts to a frame, and shows as a table in a notebook."""

    def __init__(self, results: Iterable[T] = (), of: type[T] | None = None) -> None:
        """`of` is the results' dataclass, which gives even an empty list its columns."""
        super().__init__(results)
        self._of = of

    def __getitem__(self, index: Any) -> Any:
        """A slice, such as the top three, is a `ResultList` too."""
        found = super().__getitem__(index)
        return ResultList(found, self._of) if isinstance(index, slice) else found

    def to_frame(self) -> "pl.DataFrame":
        """A Polars frame with a row a result and a column a field."""
        import polars as pl

        schema = _choose_dtype(self._of).to_schema() if self._of else None
        frame = pl.DataFrame(list(map(_to_dict, self)), schema, infer_schema_length=None)
        return frame.cast({pl.Null: pl.String})

    def _repr_html_(self) -> str:
        rows = list(map(_format_row, self[:_ROWS_SHOWN]))
        names = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
        head = "".join(f"<th>{escape(name)}</th>" for name in names)
        cells = ("".join(f"<td>{escape(row[name][:200])}</td>" for name in names) for row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        is_whole = 0 < len(rows) == len(self)
        caption = "" if is_whole else f"<caption>{len(rows)} of {len(self):,} rows</caption>"
        # These classes stop a notebook from reading a name with dollar signs as TeX.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore">{caption}<tr>{head}</tr>{body}</table>'
        )


def _choose_dtype(annotation: Any) -> Any:
    """The Polars type of a field, or of a whole result."""
    import polars as pl

    if is_dataclass(annotation):
        hints = get_type_hints(annotation)
        return pl.Struct({name: _choose_dtype(hint) for name, hint in hints.items()})
    if get_origin(annotation) is list:
        return pl.List(_choose_dtype(get_args(annotation)[0]))
    return annotation


def _to_dict(result: Any) -> dict[str, Any]:
    return result if isinstance(result, dict) else asdict(result)


def _format_row(result: Any) -> dict[str, str]:
    row = {name: _format_cell(value) for name, value in _to_dict(result).items()}
    return row | {"because": result.explanation()} if isinstance(result, Recommendation) else row


def _format_cell(value: Any) -> str:
    """A list is shown by the names of its members, such as a community's typical artists."""
    if isinstance(value, list):
        members = (each.get("name", each) if isinstance(each, dict) else each for each in value)
        return ", ".join(map(_format_cell, members))
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


@dataclass(slots=True)
class Reason:
    """One cause of a recommendation, and its share of the score.

    People are "friend" or "neighbour" (anyone else: never named to other listeners). The other
    kinds are "artist", "song", "tag", "place", "rising", "popular" and, in a blend, "member". A
    model may leave `name` empty.
    """

    kind: str
    id: str
    name: str
    contribution: float
    when: str = ""  # for a friend who first heard it lately: "this week", "last week", "this month"


def describe_strangers(count: int) -> str:
    """The name of the one reason that stands for neighbours who are not friends."""
    return f"{count} similar listener{'s' * (count > 1)}"


def _name(reason: Reason) -> str:
    return f"{reason.name} (found it {reason.when})" if reason.when else reason.name


@dataclass(frozen=True, slots=True)
class Recommendation:
    """One item of a list."""

    rank: int
    id: str
    name: str
    score: float
    fallback: bool  # a popular item that fills a short list
    because: list[Reason]  # the largest contribution first
    artist: str | None = None  # a song's

    def without_strangers(self) -> Self:
        """Fit to show to the listener: neighbours who are not friends become one count."""
        strangers = [why.contribution for why in self.because if why.kind == "neighbour" and why.id]
        if not strangers:
            return self
        because = [reason for reason in self.because if reason.kind != "neighbour"]
        because.append(Reason("neighbour", "", describe_strangers(len(strangers)), sum(strangers)))
        because.sort(key=attrgetter("contribution"), reverse=True)
        return replace(self, because=because)

    def explanation(self, names: int = 3) -> str:
        """The reasons in a few words, with at most so many names of each kind."""
        kinds: dict[str, list[Reason]] = {}
        for reason in self.because:
            kinds.setdefault(reason.kind, []).append(reason)
        phrases = []
        for kind, reasons in kinds.items():
            lead, first = _LEADS[kind], reasons[0]
            if len(reasons) > 1:
                most = len(reasons) if kind == "member" else names
                more = f" and {len(reasons) - most} more" if len(reasons) > most else ""
                phrases.append(f"{lead} {', '.join(map(_name, reasons[:most]))}{more}")
                continue
            if kind in ("friend", "neighbour"):
                lead = kind if first.id else ""
            elif lead == "close to" and (first.id, first.name) == (self.id, self.name):
                phrases.append("a favourite")
                continue
            elif (kind, first.name) == ("artist", self.artist):
                lead = "more by"
            phrases.append(f"{lead} {_name(first)}".strip())
        return "; ".join(phrases)


@dataclass(frozen=True, slots=True)
class PlaylistTrack(Recommendation):
    """A song of a list, with what a player needs to find it."""

    album: str | None = None
    seconds: int | None = None
    mbid: str | None = None  # of the recording
    location: str | None = None  # a file's path or URI, or an address with no login in it


@dataclass(frozen=True)
class PlaylistReport:
    """How one user's playlist fared, among everyone's."""

    user: str
    tracks: list[PlaylistTrack]
    error: str | None


@dataclass(frozen=True, slots=True)
class Match:
    """A user, an artist or a song, and how well it matches."""

    id: str
    name: str
    score: float


@dataclass(frozen=True, slots=True)
class SimilarItem(Match):
    """An artist or a song that is like another."""

    fallback: bool  # a popular item, as nothing is known to be alike


@dataclass(frozen=True)
class MarkedItem:
    """An artist or a song that a user loves or hides."""

    kind: str  # "artist" or "song"
    id: str
    name: str
    artist: str | None  # a song's


@dataclass(frozen=True)
class LikelyMatch:
    """An artist whom others have heard, and who may be one of a listener's unmatched ones."""

    id: str
    name: str
    listeners: int
    spelling: float  # how alike the names are, from 0 to 1
    shared_songs: int  # titles that both have
    sure: bool


@dataclass(frozen=True)
class UnmatchedArtist:
    """An artist whom only one listener has heard, or whom only the library has."""

    id: str
    name: str
    plays: int
    matches: list[LikelyMatch]  # the likeliest first


@dataclass(frozen=True)
class MatchReport:
    """How much of a listener's music others have heard, and the artists whom they have not."""

    user: str
    plays: int
    known_plays: int  # those on artists that other people have heard
    share: float
    unmatched: list[UnmatchedArtist]  # the most played first
    merged: list[UnmatchedArtist] = field(default_factory=list)  # each into its first match


@dataclass(frozen=True)
class Person:
    """A suggested friend."""

    id: str
    name: str
    score: float
    taste: float
    mutual_friends: list[str]
    shared: list[str]  # names of a few items that both play


@dataclass(frozen=True)
class Invitation:
    """A link that signs a member in, once."""

    url: str
    code: str


@dataclass(frozen=True)
class MemberStatus:
    """Somebody who was invited."""

    user: str
    joined: str | None  # the day on which they first spent an invitation
    invited: bool  # whether one is open
    has_token: bool
    sharing: str


@dataclass(frozen=True)
class Community:
    """A group of friends, named by their typical items."""

    name: str
    size: int
    typical: list[Match]
    members: list[str]


@dataclass(frozen=True)
class CountChange:
    """A stored count of plays or tags, before and after a load."""

    user: str | None  # a tag may have none
    item: str
    before: int
    after: int

    def __str__(self) -> str:
        owner = f"{self.user}, " if self.user else ""
        return f"{owner}{self.item}: {self.before:,} to {self.after:,}"


@dataclass(frozen=True)
class LoadReport:
    """`read` equals `stored` plus all that were `skipped`."""

    read: int
    stored: int
    skipped: dict[str, int]
    bad_rows: list[dict[str, str | int]] = field(default_factory=list)  # file, unit, line, reason
    # For the owner of each personal file: how many of its `artists` were `known` to the graph, and
    # the `plays`, `known_plays` and `share` of a `MatchReport`.
    matched: dict[str, dict[str, float]] = field(default_factory=dict)
    counts_raised: int = 0
    counts_lowered: int = 0
    count_examples: list[CountChange] = field(default_factory=list)  # the largest changes
    private_removed: int = 0  # stored listens that fall in a private session


@dataclass(frozen=True)
class ScanReport:
    """`tracks` equals those `added`, `changed`, `unchanged` and `out_of_reach`."""

    source: str  # the folder or the server
    tracks: int
    added: int
    changed: int
    removed: int
    unchanged: int
    out_of_reach: int  # kept, though their files could not be looked at
    known: int  # tracks whose song the graph has apart from the library
    by_known_artists: int
    skipped: dict[str, int]  # files and folders, by reason
    bad_files: list[dict[str, str]]  # the `file` and `reason` of the first few


@dataclass(frozen=True)
class LibrarySource:
    """A folder or a server in the library. The last two counts are those of a `ScanReport`."""

    source: str
    kind: str  # "folder" or "subsonic"
    tracks: int
    artists: int
    known: int
    by_known_artists: int


@dataclass(frozen=True)
class CheckReport:
    """`whole` is true if there are no `problems`."""

    whole: bool
    problems: list[str]


@dataclass(frozen=True)
class ModelStatus:
    """One stored build."""

    model: str
    level: str
    settings: dict[str, object]
    behind: float  # the share of its data that is newer than the build


@dataclass(frozen=True)
class Stats:
    """What a graph holds."""

    users: int
    artists: int
    songs: int
    locations: int
    friendships: int
    plays: int
    models: list[ModelStatus]
    unfinished: str | None  # a command that was cut short
