"""The tables at one level as matrices, each made when a model first asks for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data import limits
from graphrec.data.categorical import ColumnVocabulary, count_codes, count_ids
from graphrec.data.matrices import binary, matrix
from graphrec.data.play_times import PlayTimes, find_horizon, pick_finds
from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a model is fitted on. Rows are in the order of `users`, and columns of `items`."""

    listening: Listening
    level: Level
    # The only users who will be ranked, where that is known. A fit may skip what they cannot need.
    test_users: ColumnVocabulary | None = None
    # What models have worked out from this data, and may share.
    derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def users(self) -> ColumnVocabulary:
        """Every user, also those with no plays."""
        return ColumnVocabulary.of(self.listening.users["id"])

    @cached_property
    def items(self) -> ColumnVocabulary:
        """Only what counts for somebody: an item in held-out rows alone stays unseen."""
        return ColumnVocabulary.of(self._pairs[0]["item"])

    @cached_property
    def plays(self) -> csr_array:
        """users × items: the plays that count, as `limits` says."""
        return matrix(self._pairs[0], self.users, self.items)

    @cached_property
    def _pairs(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows of plays that count, and the rest."""
        plays = self.listening.plays(self.level)
        heavy = np.flatnonzero(count_ids(plays["user"]) > limits.ITEMS_A_USER)
        if not len(heavy):
            return plays, plays.clear()
        is_heavy, listeners = plays["user"].to_physical().is_in(heavy.tolist()), pl.col("listeners")
        theirs = plays.filter(is_heavy)
        theirs = (
            theirs.with_columns(listeners=count_ids(plays["item"])[theirs["item"].to_physical()])
            .sort(
                [listeners > 1, "plays", listeners, pl.col("item").cast(pl.String)],
                descending=[True, True, True, False],
            )
            .select(plays.columns)
        )
        counts = pl.int_range(pl.len()).over("user") < limits.ITEMS_A_USER
        return pl.concat([plays.filter(~is_heavy), theirs.filter(counts)]), theirs.filter(~counts)

    @cached_property
    def _uncounted(self) -> csr_array:
        return matrix(self._pairs[1].select("user", "item"), self.users, self.items)

    @cached_property
    def play_times(self) -> PlayTimes | None:
        """When each entry of `plays` was heard, if any listen has a time."""
        time = pl.col("time")
        listens = self.listening.listens.select(
            "user", self.level, "plays", pl.when(time <= find_horizon()).then(time).otherwise(0)
        ).drop_nulls()
        if not (self.plays.nnz and (listens["time"] > 0).any()):
            return None
        pairs = listens.group_by("user", self.level).agg(
            pl.col("plays").sum(), first=time.min(), last=time.max()
        )
        users, items = self.users.encode(pairs["user"]), self.items.encode(pairs[self.level])
        heard = self.plays.tocoo()
        keys, wanted = (
            heard.row.astype(np.int64) << 32 | heard.col,
            users.astype(np.int64) << 32 | items,
        )
        at = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        pairs, at = pairs.filter(keys[at] == wanted), at[keys[at] == wanted]
        first, last = np.zeros((2, len(keys)), np.int64)
        first[at] = pairs["first"].to_numpy() * (pairs["plays"].to_numpy() >= heard.data[at])
        last[at] = pairs["last"].to_numpy()
        first, last = first.clip(0), last.clip(0)
        return PlayTimes(first, last, *pick_finds(heard.row, first, len(self.users)))

    @cached_property
    def heard(self) -> csr_array:
        """`plays` with ones for counts."""
        return binary(self.plays)

    @cached_property
    def heard_by(self) -> csr_array:
        """items × users"""
        return self.heard.T.tocsr()

    @cached_property
    def listeners(self) -> NDArray:
        """Of each item, as the graph has them: with those for whom it does not count."""
        uncounted = np.bincount(self._uncounted.indices, minlength=len(self.items))
        return self.counted_listeners + uncounted

    @cached_property
    def counted_listeners(self) -> NDArray:
        """The sums of the columns of `heard`."""
        return count_codes([self.plays.indices], len(self.items))

    @cached_property
    def by_popularity(self) -> NDArray:
        """Items in the order that breaks ties: more listeners, then the id."""
        return np.argsort(-self.listeners, kind="stable").astype(np.int32)

    @cached_property
    def tie_rank(self) -> NDArray:
        """Each item's index in `by_popularity`."""
        return np.argsort(self.by_popularity).astype(np.int32)

    @cached_property
    def excluded(self) -> csr_array:
        """users × items: what each knows or has hidden."""
        hides, songs = self.listening.hides, self.listening.song_hides
        known = self.heard + self._uncounted if self._uncounted.nnz else self.heard
        if self.level == "song":
            by_artist = hides.join(self.listening.songs, on="artist").select("user", song="id")
            hides = pl.concat([by_artist, songs])
        if hides.is_empty():
            return known
        return binary(known + matrix(hides, self.users, self.items))

    @cached_property
    def friends(self) -> csr_array:
        """users × users: the friends who count for each, as `limits` says."""
        one_way = matrix(self.listening.friendships, self.users, self.users)
        friends = binary(csr_array(one_way + one_way.T).sorted_indices())
        ranks = np.arange(friends.nnz) - np.repeat(friends.indptr[:-1], np.diff(friends.indptr))
        friends.data[ranks >= limits.FRIENDS_A_USER] = 0
        friends.eliminate_zeros()
        return friends

    @cached_property
    def artists(self) -> ColumnVocabulary:
        """Every artist, heard or not."""
        return ColumnVocabulary.of(self.listening.artists["id"])

    @cached_property
    def artist_of(self) -> NDArray:
        """Each item's row in `artists`; -1 for a song whose artist is unknown."""
        if self.level == "artist":
            return self.artists.rows(self.items.ids)
        songs = self.listening.songs
        rows = self.items.encode(songs["id"])
        artist_of = np.full(len(self.items), -1, np.int32)
        artist_of[rows[rows >= 0]] = self.artists.encode(songs["artist"])[rows >= 0]
        return artist_of

    @cached_property
    def tag_names(self) -> ColumnVocabulary:
        """The columns of `tags`."""
        return ColumnVocabulary.of(self.listening.tags()["tag"])

    @cached_property
    def tags(self) -> csr_array:
        """items × tags: how often each was given. A song has its artist's."""
        counts = self.listening.tags().select("artist", "tag", "count")
        if self.level == "song":
            counts = counts.join(self.listening.songs, on="artist").select("id", "tag", "count")
        return matrix(counts, self.items, self.tag_names)

    @cached_property
    def credits(self) -> dict[str, tuple[str, str]]:
        """The id and the name of each song's artist."""
        songs = self.listening.songs.join(self.listening.artists, left_on="artist", right_on="id")
        rows = songs.select("id", "artist", "name").iter_rows()
        return {song: (artist, name or artist) for song, artist, name in rows}

    def by_user(self, frame: pl.DataFrame) -> tuple[ColumnVocabulary, csr_array]:
        """The ids in a frame's second column, and the frame as a matrix of users × those."""
        columns = ColumnVocabulary.of(frame.to_series(1))
        return columns, matrix(frame, self.users, columns)

    def most_heard(self, excluded: NDArray, n: int) -> NDArray:
        """The rows of the n items with most listeners, apart from the `excluded` rows."""
        free = np.ones(min(n + len(excluded), len(self.items)), bool)
        ranks = self.tie_rank[excluded]
        free[ranks[ranks < len(free)]] = False
        return self.by_popularity[np.flatnonzero(free)[:n]]

    def share_plays_of(self, other: Self) -> Self:
        """This dataset, taking its matrices from one that has the same plays."""
        for name in ("users", "items", "_pairs", "plays", "heard"):
            self.__dict__[name] = getattr(other, name)
        return self
