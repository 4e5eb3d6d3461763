"""The arrays that a build of `auto` stores, as one request reads them.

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
from graphrec.models.auto.ranker import Ranker
from graphrec.models.fitted import unpack_matrix


class Artifacts:
    """The stored arrays as matrices and vocabularies. Older builds fix the arrays' keys."""

    def __init__(self, arrays: Mapping[str, NDArray]) -> None:
        self._arrays = arrays
        self.user_items = unpack_matrix("liked", arrays)  # users × items: strengths
        self.item_users = unpack_matrix("audiences", arrays)  # items × users
        self.cooccurrence = unpack_matrix("together", arrays)  # items × items: shared listeners
        self.listeners = arrays["listeners"]
        self.mean_strength = arrays["devotion"]  # among an item's listeners
        self.profile_sizes = np.diff(self.user_items.indptr)
        self.unseen_row = len(self.listeners) - 1

        # Each of these is there only if the data, the settings and the memory allowed.
        self.ease = self._find_matrix("ease")
        self.friendships = self._find_matrix("circles")  # users × users
        self.tags = self._find_matrix("tags")
        self.region_items = self._find_matrix("local")  # regions × items: residents who heard it
        self.residents = arrays.get("residents")
        self.mixtures = arrays.get("mixtures")
        self.tag_embeddings = arrays.get("styles")  # items × the SVD of their tags
        self.artists = arrays.get("artists")  # each song's artist, or -1
        self.factors = None
        if "factors" in arrays:
            self.factors = Factors(arrays["factors"], arrays["confidence"].item())
        self.ranker = Ranker.from_arrays(arrays)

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
    def centres(self) -> tuple[NDArray, NDArray]:
        """The users who have a mixture, and the mean position of each."""
        users = np.flatnonzero(np.isfinite(self._arrays["mixtures"][:, 0]))
        parts = components(self._arrays["mixtures"][users])
        return users, (parts[..., :1] * parts[..., 1:4]).sum(axis=1)

    def _find_matrix(self, name: str) -> csr_array | None:
        return unpack_matrix(name, self._arrays) if f"{name}.starts" in self._arrays else None
