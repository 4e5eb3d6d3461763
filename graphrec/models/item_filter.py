"""Which items a list may hold, whoever it is for."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from graphrec.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class ItemFilter:
    """Admits the ids in `only`, or any if that is None, apart from those in `without`."""

    only: frozenset[str] | None = None
    without: frozenset[str] = frozenset()
    _masks: WeakKeyDictionary[Vocabulary, NDArray] = field(
        default_factory=WeakKeyDictionary, init=False, repr=False
    )

    def __contains__(self, item: str) -> bool:
        return (self.only is None or item in self.only) and item not in self.without

    def __and__(self, other: "ItemFilter") -> "ItemFilter":
        if self.admits_all or other.admits_all:
            return other if self.admits_all else self
        limits = [each.only for each in (self, other) if each.only is not None]
        without = self.without | other.without
        if not limits:
            return ItemFilter(None, without)
        return ItemFilter(frozenset.intersection(*limits) - without)

    def __reduce__(self) -> tuple[type, tuple]:
        return ItemFilter, (self.only, self.without)

    @property
    def admits_all(self) -> bool:
        """Whether it leaves nothing out."""
        return self.only is None and not self.without

    def mask(self, items: Vocabulary) -> NDArray:
        """For each row of `items`, whether it is admitted."""
        if (mask := self._masks.get(items)) is None:
            mask = np.full(len(items) + 1, self.only is None)  # unknown ids land in the last
            mask[items.rows([*(self.only or ())])] = True
            mask[items.rows([*self.without])] = False
            mask = self._masks[items] = mask[:-1]
        return mask


ANY_ITEM = ItemFilter()
