"""Find one listen under two credits, and give all its reports the better one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from graphrec.data import sources
from graphrec.data.names import is_placeholder, loose_keys, name_key
from graphrec.data.sources import IS_DAY, IS_FORMAT_1, is_from
from graphrec.data.tables import Count, Id, Listening, Text
from graphrec.ingest.merging import timed
from graphrec.ingest.merging.clocks import CLOCK_ERROR, SLACK, pair_nearby
from graphrec.ingest.merging.frames import is_in, look_up, semi_join, stack
from graphrec.ingest.merging.matching import match_reports
from graphrec.ingest.merging.titles import name_keys, with_titles

_HOUR = 3600
# Added to a source's rank for a lead artist picked from a sorted list, and for another's credit.
_GUESSED, _BORROWED = 100, 1000
_BY_NAME = (*sources.SERVICES, "lastfm", "maloja", "pano")  # these give no id and no trusted MBID
_MOMENT = ["user", "source", "clock"]


class Joined(NamedTuple):
    """The outcome of `join_reports`."""

    reports: pl.DataFrame  # each once
    fresh: int  # how many of them were not known
    displaced: pl.DataFrame  # the users and items whose reports now have another artist or song


def join_reports(new: pl.DataFrame, known: pl.DataFrame, graph: Listening) -> Joined:
    """Add reports to the known ones, with one credit for each listen. Neither frame has repeats."""
    given = stack([new, known])
    followed = follow_earlier_loads(given, graph)
    fresh = timed.count_new(followed[: new.height], followed[new.height :])
    reports = timed.drop_repeats(followed) if known.height else followed
    settled = _settle_credits(reports, graph)
    displaced = stack([_list_changed(given, followed), _list_changed(reports, settled)])
    return Joined(timed.drop_repeats(settled) if displaced.height else settled, fresh, displaced)


def _list_changed(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    return old.select(timed.SAME_ITEM).filter(old["song"].ne_missing(new["song"])).unique()


def _is_nobody(name: str | None) -> bool:
    return name is None or is_placeholder(name)


@lru_cache(maxsize=4096)
def _list_words(name: str | None) -> str:
    """A name's words with a space around each, so that `in` finds only whole words."""
    return " ".join(["", *re.findall(r"\w+", name_key(name or "")), ""])


def _is_part_of(name: str | None, credit: str | None) -> bool:
    return _list_words(name) in _list_words(credit)


def are_related(one: str | None, other: str | None) -> bool:
    """Whether two credits may name one artist."""
    if any(_is_nobody(a) or _is_part_of(a, b) for a, b in ((one, other), (other, one))):
        return True
    return not loose_keys(one or "").isdisjoint(loose_keys(other or ""))


def follow_earlier_loads(reports: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """A report that was recredited keeps its new item when it is loaded again.

    So does one whose lead is a guess. The stored reports come last.
    """
    is_settled = pl.col("recredited").is_not_null() | pl.col("credit").is_not_null()
    if not reports.select(is_settled.any()).item():
        return reports
    rows = reports.select(*timed.SAME_ITEM, "source", "recredited", "credit", timed.CLOCK)
    rows = rows.with_row_index("at")
    settled = rows.filter(is_settled)
    rows = semi_join(rows.filter(pl.col("recredited").is_null()), settled, _MOMENT)
    rows, settled = (with_titles(side, graph.songs) for side in (rows, settled))
    pairs = rows.select("at", "title", *_MOMENT).join(settled, [*_MOMENT, "title"])
    latest_guess = pl.when(pl.col("recredited").is_null()).then(-pl.col("at_right").cast(Count))
    pairs = pairs.sort(latest_guess, "song").unique("at", keep="first")
    return _update(reports, pairs.select("at", "artist", "song"))


@dataclass
class _Listen:
    """Rows of `_describe_listens` that proved to be one listen, with the union of their `kinds`."""

    rows: list[dict[str, Any]]
    kinds: int


def _settle_credits(reports: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """The reports in their order, where those of one listen all have its best artist and song."""
    mixed = is_in("user", timed.find_mixed_users(reports))
    rows = reports.with_row_index("at").filter(mixed, ~IS_DAY).drop_nulls("song")
    if rows.is_empty():
        return reports
    names = look_up(rows["artist"], graph.artists["id"], graph.artists["name"])
    rows = with_titles(rows, graph.songs).with_columns(name=names)
    shared = rows.filter(pl.col("song").n_unique().over("user", "title") > 1)
    if shared.is_empty():
        return reports
    rows = semi_join(_match_by_name(rows), shared, ["user", "title"])
    listens = _follow_nearest_namesake(_describe_listens(rows))
    winners = listens.select("listen", "artist", "song").update(_choose_winners(listens), "listen")
    moved = rows.join(_follow_corrected_guesses(listens, winners), "listen", suffix="_other")
    moved = moved.filter(pl.col("song") != pl.col("song_other"))
    return _update(
        reports, moved.select("at", artist="artist_other", song="song_other", recredited=True)
    )


def _match_by_name(rows: pl.DataFrame) -> pl.DataFrame:
    """`match_reports`, as if namesakes were one artist and a song's editions were one song.

    Which namesake a bare name went to depends on the order of loading, so it must not count here.
    """
    titled = rows.with_columns(artist=pl.lit(None, Text), song="title")
    # Pauses are found by title alone, since they show only among plays that are matched.
    paused = match_reports(titled).filter("paused")["at"]
    names = name_keys(rows["name"]).fill_null(rows["artist"].cast(Text))
    matched = match_reports(titled.with_columns(artist=names), is_in("at", paused))
    return matched.drop("artist", "song").join(rows.select("at", "artist", "song"), "at")


def _describe_listens(rows: pl.DataFrame) -> pl.DataFrame:
    """Each listen with the times of its best-timed report, and the credit of its best-credited.

    A lower `rank` is a better credit, and `kinds` has a bit for the `kind` of each report.
    """
    guessed = pl.col("credit").is_not_null() | (is_from("maloja") & IS_FORMAT_1)
    borrowed = pl.col("recredited").fill_null(False)
    rank = sources.rank_source(sources.BY_CREDIT) + _GUESSED * guessed + _BORROWED * borrowed
    best_first = rows.with_columns(rank=rank).sort("rank", pl.col("song").cast(Text))
    facts = best_first.group_by("listen").agg(
        pl.col("artist", "song", "name", "rank").first(),
        kinds=(2 ** pl.col("kind").unique()).sum(),
        guessed=guessed.any(),
        by_name=is_from(*_BY_NAME).all(),
        albums=pl.col("album").cast(Text).str.to_lowercase().drop_nulls(),
    )
    leaders = rows.filter(pl.col("row") == pl.col("listen")).select(
        *("listen", "user", "title", "family", "kind", "coarse"),
        *("stamp", "start", "earliest", "latest"),
    )
    return leaders.join(facts, "listen")


def _follow_nearest_namesake(listens: pl.DataFrame) -> pl.DataFrame:
    """Where ListenBrainz has a title under two namesakes, a bare name takes the nearest in time."""
    key = ["user", "key", "title"]
    rows = listens.with_columns(name_keys(listens["name"])).sort("start", "listen")
    known = rows.filter(pl.col("rank") == sources.BY_CREDIT.index("listenbrainz"))
    known = known.filter(pl.col("artist").n_unique().over(key) > 1)
    bare = rows.filter("by_name").select("listen", "start", *key)
    nearest = bare.join_asof(
        known.select("start", "artist", "song", *key),
        on="start",
        by=key,
        strategy="nearest",
        check_sortedness=False,
    )
    return listens.update(nearest.select("listen", "artist", "song"), "listen")


def _follow_corrected_guesses(listens: pl.DataFrame, winners: pl.DataFrame) -> pl.DataFrame:
    """`winners`, where a lead that proved wrong in one listen of a song gives way in the others."""
    guesses = listens.filter(pl.col("rank") % _BORROWED >= _GUESSED)
    guesses = guesses.select("listen", "user", "name", guess="song").join(winners, "listen")
    is_kept = pl.col("song") == pl.col("guess")
    credits = listens.select("song", credit="name").unique("song")
    wrong = guesses.filter(~is_kept).join(credits, "song").sort(pl.col("song").cast(Text))
    # A joint credit that includes the guess does not show it to be wrong.
    is_joint = pl.Series(map(_is_part_of, wrong["name"], wrong["credit"]), dtype=pl.Boolean)
    wrong = wrong.filter(~is_joint).unique(["user", "guess"], keep="first")
    rest = guesses.filter(is_kept).select("listen", "user", "guess")
    followed = rest.join(wrong.select("user", "guess", "artist", "song"), ["user", "guess"])
    return winners.update(followed.select(winners.columns), "listen")


def _list_candidates(listens: pl.DataFrame) -> pl.DataFrame:
    """Pairs of listens with one title, two credits and matching times, the likeliest first."""
    start = pl.col("start_other")
    same_minute = pl.col("stamp") // 60 == pl.col("stamp_other") // 60
    times = listens.drop("name", "albums", "rank", "guessed")
    key, is_long = ["user", "title"], pl.col("latest") - pl.col("earliest") > _HOUR
    near = pair_nearby(times.filter(~is_long), times, key, _HOUR).drop("bucket")
    pairs = stack([near, times.filter(is_long).join(times, key, suffix="_other")]).filter(
        pl.col("kind") < pl.col("kind_other"),
        pl.col("song") != pl.col("song_other"),
        pl.col("kinds") & pl.col("kinds_other") == 0,
        pl.when(pl.col("family") == pl.col("family_other"))
        .then(same_minute)
        .otherwise(start.is_between("earliest", "latest")),
    )
    pairs = pairs.with_columns(gap=(start - pl.col("start")).abs())
    # The nearest song comes first. Its repeats then pair in their order and not by their gaps,
    # since one's end is the next one's start.
    nearest = pl.col("gap").min()
    detour = sum(
        nearest.over(listen, song) - nearest.over(listen)
        for listen, song in (("listen", "song_other"), ("listen_other", "song"))
    )
    return pairs.sort(detour, "kind", "kind_other", "start", start, "artist", "artist_other")


def _choose_winners(listens: pl.DataFrame) -> pl.DataFrame:
    """Columns `listen`, `artist` and `song`, for the listens that may prove to be one."""
    pairs = _list_candidates(listens)
    involved = pl.concat([pairs["listen"], pairs["listen_other"]]).implode()
    rows = {
        row["listen"]: row for row in listens.filter(pl.col("listen").is_in(involved)).to_dicts()
    }
    joined = {number: _Listen([row], row["kinds"]) for number, row in rows.items()}
    for first, second, gap in pairs.select("listen", "listen_other", "gap").iter_rows():
        one, other = joined[first], joined[second]
        if not one.kinds & other.kinds and _is_one_song(rows[first], rows[second], gap):
            both = _Listen(one.rows + other.rows, one.kinds | other.kinds)
            joined |= {row["listen"]: both for row in both.rows}
    winners = ((number, _choose_credit(listen.rows)) for number, listen in joined.items())
    return pl.DataFrame(
        [(number, row["artist"], row["song"]) for number, row in winners],
        {"listen": Count, "artist": Id, "song": Id},
        orient="row",
    )


def _is_one_song(one: dict[str, Any], other: dict[str, Any], gap: int) -> bool:
    """Unrelated artists may have songs of one title, but nobody begins two of them at once."""
    if one["guessed"] or other["guessed"] or are_related(one["name"], other["name"]):
        return True
    if one["albums"] and other["albums"]:
        return any(
            _is_part_of(a, b) or _is_part_of(b, a) for a in one["albums"] for b in other["albums"]
        )
    return gap <= (SLACK if one["coarse"] or other["coarse"] else CLOCK_ERROR)


def _choose_credit(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A name before a placeholder, an artist before their joint credit, then the better source."""
    named = [row for row in rows if not _is_nobody(row["name"])] or rows

    def is_joint(credit: str) -> bool:
        names = (row["name"] for row in named if row["rank"] < _GUESSED)
        return any(_is_part_of(name, credit) > _is_part_of(credit, name) for name in names)

    return min(named, key=lambda row: (is_joint(row["name"]), row["rank"], row["song"]))


def _update(reports: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    if changes.is_empty():
        return reports
    rows = reports.with_row_index("at").update(changes, on="at", include_nulls=True)
    return rows.drop("at")
