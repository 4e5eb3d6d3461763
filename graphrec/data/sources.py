"""What each kind of export can be trusted for."""

from collections.abc import Sequence

import polars as pl

SPOTIFY = EXTENDED, ACCOUNT = ("spotify-extended", "spotify-account")
# Each records its own plays. Any other source may hold copies of theirs.
SERVICES = (*SPOTIFY, "apple", "youtube", "deezer")
# Those that time a play best come first.
EXPORTS = (*SERVICES, "listenbrainz", "lastfm", "maloja", "pano", "koito", "rockbox")
# Those that credit it best come first. Spotify names the album's artist, and YouTube a channel.
BY_CREDIT = (
    *("listenbrainz", "koito", "lastfm", "pano", "rockbox", "apple", "deezer", "maloja", "table"),
    *(ACCOUNT, EXTENDED, "youtube"),
)

# A table's count for a whole day, which may have a row for each place.
IS_DAY = (pl.col("source").eq_missing("table")) & (pl.col("time") % 86_400 == 0)
IS_FORMAT_1 = pl.col("has_seconds").is_null()


def is_from(*sources: str) -> pl.Expr:
    """Whether a row is from one of these sources."""
    return pl.col("source").is_in(sources).fill_null(False)


def rank_source(order: Sequence[str]) -> pl.Expr:
    """The position of a row's source in `order`. All others come last."""
    ranks = {source: rank for rank, source in enumerate(order)}
    return pl.col("source").replace_strict(ranks, default=len(order), return_dtype=pl.Int64)


# The time may be up to 59 seconds early.
IS_COARSE = is_from(ACCOUNT) | (
    (pl.col("time") % 60 == 0)
    & is_from("lastfm", "deezer", "table")
    & ~pl.col("has_seconds").fill_null(~is_from("lastfm"))
    & pl.col("song").is_not_null()
    & ~IS_DAY
)
