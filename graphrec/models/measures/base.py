"""The interface of a similarity between users."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec.data.profile import Profile
from graphrec.models.people import People
from graphrec.runtime.blocks import row_blocks, run_blocks
from graphrec.similarity.ties import round_scores

_CELLS_IN_A_BLOCK = 2_000_000


class Measure(ABC):
    """A similarity for given `pairs`, for whole `rows`, or as the k `nearest`. All three agree.

    A pair's value depends on those two users alone.
    """

    reads: Collection[str] = frozenset()  # what it compares beside plays, as in `Model.reads`
    users_in_a_block: ClassVar[int | None] = None  # by default, as many as memory allows

    def check(self, people: People) -> None:  # noqa: B027
        """Raise DataError if the data lacks what this compares."""

    def note(self, profile: Profile) -> str | None:
        """What to tell a user whose list could not be made in the usual way."""
        return None

    @abstractmethod
    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        """The similarity of `users[i]` to `others[i]`, for each i."""

    @abstractmethod
    def rows(self, people: People, users: NDArray) -> NDArray:
        """A new dense users × everyone array. A user's value for themselves is ignored."""

    def rows_for_nearest(self, people: People, users: NDArray, k: int) -> NDArray:
        """`rows`, which may leave 0 for those who cannot be among the k nearest."""
        return self.rows(people, users)

    def tie_keys(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        """Among equally similar others, the lower key is nearer. The arguments broadcast."""
        return np.broadcast_arrays(users, others)[1]

    def nearest(self, people: People, k: int) -> csr_array:
        """Everyone's k nearest with a similarity above 0."""
        count = len(people.users)
        blocks = row_blocks(count, self.users_in_a_block or max(1, _CELLS_IN_A_BLOCK // count))
        parts = run_blocks(_nearest_in_block, (self, people, k), blocks, "Comparing users")
        return vstack(list(parts), format="csr")

    def nearest_to(self, people: People, users: NDArray, k: int) -> csr_array:
        """The k nearest of these users only, found by brute force."""
        scores = self.rows_for_nearest(people, users, k)
        scores[np.arange(len(users)), users] = 0
        if k < scores.shape[1]:
            keys = round_scores(scores)
            last = np.partition(keys, -k, axis=1)[:, -k]
            scores[keys < last[:, None]] = 0
            for row in np.flatnonzero((scores > 0).sum(axis=1) > k):
                tied = np.flatnonzero(keys[row] == last[row])
                order = np.argsort(self.tie_keys(people, users[[row]], tied), kind="stable")
                room = k - np.count_nonzero(keys[row] > last[row])
                scores[row, tied[order[room:]]] = 0
        return csr_array(scores)


def _nearest_in_block(shared: tuple[Measure, People, int], block: slice) -> csr_array:
    measure, people, k = shared
    return measure.nearest_to(people, np.arange(block.start, block.stop), k)
