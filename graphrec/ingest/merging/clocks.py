"""When each reported listen ran, on one clock for all of a user's sources."""

from collections.abc import Iterator

import polars as pl

from graphrec.data import sources
from graphrec.data.sources import is_from

WINDOW = 15 * 60  # seconds: the longest play or pause that is assumed
SLACK = 65  # a dropped minute, and clocks that differ a little
CLOCK_ERROR = 5  # between two exact clocks
SHORTEST_SCROBBLE = 15  # half of the shortest track that scrobblers take
CROSSFADE = 12  # the longest that Spotify lets two plays overlap
_HALF_HOUR, _DAY = 1800, 86_400
_FARTHEST_ZONE = 28  # half hours
_TELLING_LISTENS, _TELLING_SONGS = 10, 5  # fewer may be music that was played again
_VOTES_A_DAY = 20  # of one song, so that a song on repeat makes few pairs
_SAMPLED_VOTES = 200


def add_times(reports: pl.DataFrame) -> pl.DataFrame:
    """The reports with these columns, whose times are corrected for a source in another zone.

    - `family`: the source, with Spotify's two forms as one. It is lower for a better clock.
    - `coarse`: whether the time lacks seconds. `kind` numbers each family's exact and coarse times.
    - `stamp`: the reported time. `start` and `end` bound the play, as far as its length tells.
    - `earliest` and `latest`: the range in which another source may have stamped it.
    - `earliest_paused` and `latest_paused`: that range, if the play was paused for long.
    """
    rows, spotify = add_stated_times(reports), is_from(*sources.SPOTIFY)
    # Another service holds no copies of Spotify's plays, so nothing tells its zone.
    copies = rows.filter(spotify | ~is_from(*sources.SERVICES))["kind"].unique()
    for kind in sorted(set(copies) - {rows["kind"].min()}):
        rows = _correct_zone(rows, kind)
    return _add_ranges(rows)


def add_stated_times(reports: pl.DataFrame) -> pl.DataFrame:
    """`add_times` without the ranges, and with each source's clock as it is."""
    time, start = pl.col("time"), pl.col("start")
    length = pl.col("seconds").cast(pl.Int64).fill_null(0)
    spotify = is_from(*sources.SPOTIFY)
    family = pl.when(spotify).then(0).otherwise(sources.rank_source((*sources.EXPORTS, "table")))
    return reports.with_columns(
        family=family,
        coarse=sources.IS_COARSE,
        start=pl.coalesce("began", time - length * spotify),
        stamp=time,
    ).with_columns(kind=2 * pl.col("family") + pl.col("coarse"), end=start + length)


def _add_ranges(rows: pl.DataFrame) -> pl.DataFrame:
    start, end = pl.col("start"), pl.col("end")
    # Spotify tells when a play ended. However long its pause, it began as the one before it ended,
    # or later. An offline play states its start.
    has_end = is_from(*sources.SPOTIFY) & pl.col("seconds").is_not_null()
    previous = pl.when(end.diff() > 0).then(end.shift() - CROSSFADE).forward_fill()
    previous = previous.over("user", "kind", order_by="end").fill_null(start - _DAY)
    first_start = pl.min_horizontal(start, pl.when(pl.col("began").is_null()).then(previous))
    # Other sources may stamp either end of a play, so only the reports around it bound a pause.
    starts = start.sort()
    before = starts.search_sorted(start - SLACK, "left").clip(1) - 1
    after = starts.search_sorted(start + SLACK, "right").clip(0, pl.len() - 1)
    before, after = (starts.gather(position).over("user") for position in (before, after))
    rows = rows.with_columns(
        earliest_paused=pl.when(has_end).then(first_start).otherwise(before) - SLACK,
        latest_paused=pl.when(~has_end).then(after + SLACK),
    )

    reach = pl.max_horizontal(WINDOW, end - start + SLACK)
    short_pause = pl.col("earliest_paused").clip(start - WINDOW - SLACK)
    last_end = end + SLACK + 59 * pl.col("coarse")
    return rows.with_columns(
        earliest=pl.when(has_end).then(short_pause).otherwise(start - reach),
        latest=pl.when(has_end).then(last_end).otherwise(start + reach),
    ).with_columns(
        pl.min_horizontal("earliest_paused", "earliest"),
        pl.max_horizontal("latest_paused", "latest"),
    )


def pair_nearby(rows: pl.DataFrame, others: pl.DataFrame, on: list[str], span: int) -> pl.DataFrame:
    """The join of two frames, with at least the pairs whose `start`s are within `span` seconds."""
    bucket = pl.col("start") // span
    around = pl.concat(others.with_columns(bucket=bucket + step) for step in (-1, 0, 1))
    return rows.with_columns(bucket=bucket).join(around, [*on, "bucket"], suffix="_other")


def select_voters(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that can show a zone, sorted by `start`. Each has its number in `voter`."""
    voters = rows.filter(pl.col("song").is_not_null(), ~sources.IS_DAY).sort("start")
    turn = pl.int_range(pl.len()).over("user", "kind", "song", pl.col("start") // _DAY)
    return voters.filter(turn < _VOTES_A_DAY).select(
        "voter", "user", "kind", "song", "start", "end"
    )


def vote_for_zones(own: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Each listen of `own` with each `zone`, in half hours, at which `others` have its song."""
    pairs = pair_nearby(own, others, ["user", "song"], _DAY)
    gaps = (pl.col("start") - pl.col(f"{edge}_other") + SLACK for edge in ("start", "end"))
    votes = pl.concat(
        pairs.filter(gap % _HALF_HOUR <= 2 * SLACK).select(
            "voter", "user", "song", "start", zone=gap // _HALF_HOUR
        )
        for gap in gaps
    )
    return votes.filter(pl.col("zone").abs() <= _FARTHEST_ZONE).unique()


def count_comparable(votes: pl.DataFrame, own: pl.DataFrame, others: pl.DataFrame) -> int:
    """The most listens that the two sides could share, against which to weigh a zone's votes."""
    times = [own["start"], others["start"]]
    # Votes from a single day may be one album, heard last on one source and first on the other.
    # They are weighed against a whole source, and not just the period that both cover.
    if votes.select(pl.col("start").max() - pl.col("start").min() < _DAY).item():
        return min(map(len, times))
    return min(count_within(*times, margin=_DAY), count_within(*times[::-1], margin=_DAY))


def _correct_zone(rows: pl.DataFrame, kind: int) -> pl.DataFrame:
    """Shift a user's times of one kind, if most are the same half hours off the better kinds."""
    if (rows["kind"] == kind).sum() < _TELLING_LISTENS:
        return rows
    rows = rows.with_row_index("voter")
    voters = select_voters(rows)
    own, better = voters.filter(pl.col("kind") == kind), voters.filter(pl.col("kind") < kind)
    votes = vote_for_zones(own, better)
    votes = votes.filter((pl.col("zone") != 0).sum().over("user") >= _TELLING_LISTENS)
    if not (found := list(_find_zones(votes, own, better))):
        return rows.drop("voter")
    nearest = (
        rows.filter(pl.col("kind") == kind)
        .select("voter", "user", "start")
        .sort("start")
        .join_asof(
            pl.concat(found).select("user", "start", "zone").sort("start", "zone"),
            on="start",
            by="user",
            strategy="nearest",
            check_sortedness=False,
        )
    )
    rows = rows.join(nearest.select("voter", "zone"), "voter", "left", maintain_order="left")
    shift = pl.col("zone").fill_null(0) * _HALF_HOUR
    return rows.with_columns(pl.col("stamp", "start", "end") - shift).drop("voter", "zone")


def _find_zones(
    votes: pl.DataFrame, own: pl.DataFrame, better: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """For each user whose votes show a zone, the votes for it and for its summer time."""
    zone = pl.col("zone")
    for (user,), theirs in votes.partition_by("user", as_dict=True).items():
        tally = dict(theirs["zone"].value_counts().iter_rows())
        best = max(tally, key=lambda key: (tally[key], -abs(key), key))
        if 4 * tally.get(0, 0) > tally[best]:  # a playlist on repeat agrees with itself at any lag
            best = 0
        sides = [side.filter(pl.col("user") == user) for side in (own, better)]
        chosen = theirs.filter(zone == best)
        if not _is_telling(chosen, *sides):
            continue
        rest = theirs.join(chosen, "voter", "anti")
        season = max((rest.filter(zone == best + hour) for hour in (-2, 2)), key=len)
        if 10 * season.height > chosen.height and _is_telling(season, *sides):
            chosen = pl.concat([chosen, season])
        if 2 * chosen.height > count_comparable(chosen, *sides):
            yield chosen


def _is_telling(votes: pl.DataFrame, own: pl.DataFrame, better: pl.DataFrame) -> bool:
    """Whether the votes for one zone are enough, and more than music played at set times.

    `own` and `better` are the two sides' listens, sorted by `start`.
    """
    if votes.height < _TELLING_LISTENS or votes["song"].n_unique() < _TELLING_SONGS:
        return False
    # If the two sides interleave, one holds copies: nobody changes devices every few songs.
    turns = better["start"].search_sorted(votes["start"]).n_unique()
    if not (shift := votes["zone"][0] * _HALF_HOUR) or 4 * turns > votes.height:
        return True
    sample = votes.sort("start", pl.col("song").cast(pl.String)).select("song", "start")
    sample = sample.gather_every(votes.height // _SAMPLED_VOTES + 1)
    shifted = sample.with_columns(pl.col("start") - shift)
    return not (_recurs(sample, own) or _recurs(shifted, better))


def _recurs(listens: pl.DataFrame, history: pl.DataFrame) -> bool:
    """Whether over a third of the listens come again at one lag: of hours, or of whole days."""
    pairs = listens.join(history, "song", suffix="_other")
    lag = pl.col("start") - pl.col("start_other")
    is_regular = (lag.abs() < _DAY) | ((lag + SLACK) % _DAY <= 2 * SLACK)
    lags = pairs.filter(is_regular, lag.abs() > WINDOW).select(lag.sort()).to_series()
    together = lags.search_sorted(lags + 2 * SLACK, "right") - lags.search_sorted(lags, "left")
    return bool((3 * together > listens.height).any())


def count_within(times: pl.Series, period: pl.Series, *, margin: int = 0) -> int:
    """How many of `times` lie between the first and the last of `period`."""
    return int(times.is_between((period - margin).min(), (period + margin).max()).sum())
