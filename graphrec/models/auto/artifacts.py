"""The arrays that a build of `auto` stores, as requests read them.

Arrays about items end in one extra row, which stands for any item that the build never saw.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.vocabulary import Vocabulary
from graphrec.geo.mixtures import components
from graphrec.models.als import Factors
from graphrec.models.auto.batch import choose_batch_size
from graphrec.models.auto.ranker import Ranker
from graphrec.models.fitted import take_row, unpack_matrix
from graphrec.models.trends import Trends

_FEWEST_IN_A_CHART = 2  # listeners: one would make it a statement about that person


class Artifacts:
    """The stored arrays as matrices and vocabularies. Older builds fix the arrays' keys."""

    def __init__(self, arrays: Mapping[str, NDArray]) -> None:
        self._arrays = arrays
        self.user_items = unpack_matrix("liked", arrays)  # users × items: strengths
        self.cooccurrence = unpack_matrix("together", arrays)  # items × items: shared listeners
        self.listeners = arrays["listeners"].astype(np.float32)
        self.mean_strength = arrays["devotion"]  # among an item's listeners
        self.profile_sizes = np.diff(self.user_items.indptr).astype(np.float32)
        self.unseen_row = len(self.listeners) - 1

        # Each of these is there only if the data, the settings and the memory allowed.
        self.closest = self._find_matrix("closest")  # items × items: the largest cosines
        self.surroundings = arrays.get("surroundings")  # see `summarise_closest`
        self.ease = self._find_matrix("ease")
        self.friendships = self._find_matrix("circles")  # users × users
        self.tags = self._find_matrix("tags")
        self.region_items = self._find_matrix("local")  # regions × items: residents who heard it
        self.residents = arrays.get("residents")
        self.pooling = arrays["pooling"].item() if "pooling" in arrays else 1.0
        self.homes = arrays.get("homes")  # users × (state, country)
        self.mixtures = arrays.get("mixtures")
        self.tag_embeddings = arrays.get("styles")  # items × the SVD of their tags
        self.artists = arrays.get("artists")  # each song's artist, or -1
        self.factors = None
        self.slots = arrays.get("als.slots", np.empty(0, np.int32))  # each item's row of factors
        if "als.vectors" in arrays:
            self.factors = Factors(arrays["als.vectors"], arrays["als.confidence"])
        self.trends = Trends.from_arrays(arrays)
        self.settled = arrays.get("settled", np.empty(0))  # as in `PlayTimes`
        self.uptake = arrays.get("uptake")
        self.ranker = Ranker.from_arrays(arrays)
        self._charts: dict[int, NDArray] = {}

    @cached_property
    def users(self) -> Vocabulary:
        """The rows of `user_items`."""
        return Vocabulary.from_array(self._arrays["users"])

    @cached_property
    def items(self) -> Vocabulary:
        """The columns of `user_items`."""
        return Vocabulary.from_array(self._arrays["items"])

    @cached_property
    def regions(self) -> Vocabulary:
        """The rows of `region_items`."""
        return Vocabulary.from_array(self._arrays["regions"])

    @cached_property
    def tag_names(self) -> Vocabulary:
        """The columns of `tags`."""
        return Vocabulary.from_array(self._arrays["tag_names"])

    @cached_property
    def item_users(self) -> csr_array:
        """items × users: strengths. Transposing is as quick as reading it would be."""
        matrix = self.user_items.T.tocsr()
        matrix.resize((self.unseen_row, matrix.shape[1]))
        return matrix

    @cached_property
    def first_played(self) -> csr_array:
        """users × items: the day, or 0 where it is unknown. It is negative if it was no find."""
        return self._like_user_items(self._arrays["first_played"])

    @cached_property
    def last_played(self) -> csr_array:
        """users × items: the day, or 0 where it is unknown."""
        return self._like_user_items(self._arrays["last_played"])

    @cached_property
    def place_components(self) -> NDArray:
        """The `components` of each user's mixture."""
        return components(self._arrays["mixtures"])

    @cached_property
    def centres(self) -> tuple[NDArray, NDArray]:
        """The users who have a mixture, and the mean position of each."""
        users = np.flatnonzero(np.isfinite(self._arrays["mixtures"][:, 0]))
        parts = self.place_components[users]
        return users, (parts[..., :1] * parts[..., 1:4]).sum(axis=1)

    @cached_property
    def batch_size(self) -> int:
        """How many listeners to score at once."""
        return choose_batch_size(self.profile_sizes)

    def chart(self, region: int) -> NDArray:
        """The items that most residents heard, or with -1 those that are trending, best first."""
        if region not in self._charts:
            if region >= 0 and self.region_items is not None:
                items, counts = take_row(self.region_items, region)
                items, scores = (column[counts >= _FEWEST_IN_A_CHART] for column in (items, counts))
            else:
                assert self.trends
                items = np.flatnonzero(self.trends.monthly)
                scores = self.trends.monthly[items]
            self._charts[region] = items[np.lexsort((-self.listeners[items], -scores))]
        return self._charts[region]

    def count_locals(self, regions: NDArray, items: NDArray) -> NDArray:
        """How many residents of each region heard each item; 0 where that is only one."""
        keys, counts = self._local_counts
        wanted = regions.astype(np.int64) << 32 | items
        at = keys.searchsorted(wanted)
        return counts[at] * (keys[at] == wanted)

    @cached_property
    def _local_counts(self) -> tuple[NDArray, NDArray]:
        assert self.region_items is not None
        local = self.region_items.tocoo()
        kept = local.data >= _FEWEST_IN_A_CHART
        keys = local.row[kept].astype(np.int64) << 32 | local.col[kept]
        return np.append(keys, np.iinfo(np.int64).max), np.append(local.data[kept], np.float32(0))

    def _like_user_items(self, values: NDArray) -> csr_array:
        liked = self.user_items
        return csr_array((values, liked.indices, liked.indptr), shape=liked.shape)

    def _find_matrix(self, name: str) -> csr_array | None:
        return unpack_matrix(name, self._arrays) if f"{name}.starts" in self._arrays else None
