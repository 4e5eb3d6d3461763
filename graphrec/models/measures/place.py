"""What the similarities by place have in common: some users have no place."""

from abc import abstractmethod

from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.profile import Profile
from graphrec.models.measures.base import Measure
from graphrec.models.people import People

TasteFactor = tuple[csr_array, float, float]  # vectors, alpha, shrink


class PlaceMeasure(Measure):
    """The similarity is 0 where either user has no place."""

    @property
    @abstractmethod
    def unplaced(self) -> float:
        """In a product, the factor of an other who has no place: small, so they come last."""

    @abstractmethod
    def placed(self, people: People) -> NDArray:
        """Whether each user has a place."""

    @abstractmethod
    def lack(self, profile: Profile) -> str | None:
        """What this profile would need, if it has no place."""

    @abstractmethod
    def nearest(self, people: People, k: int, taste: TasteFactor | None = None) -> csr_array:
        """With `taste`, the nearest by the product, for those who have both."""

    def note(self, profile: Profile) -> str | None:
        if lack := self.lack(profile):
            return f"This listener has no {lack}, so this model finds nobody near them."
        return None
