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
    def no_place_factor(self) -> float:
        """In a product, the similarity to a user with no place: small, so that they come last."""

    @abstractmethod
    def has_place(self, people: People) -> NDArray:
        """Whether each user has a place."""

    @abstractmethod
    def find_missing(self, profile: Profile) -> str | None:
        """What the profile lacks, such as "location"; None if it has a place."""

    @abstractmethod
    def nearest(self, people: People, k: int, taste: TasteFactor | None = None) -> csr_array:
        """Everyone's k nearest. With `taste`, by the product of place and cosine similarity."""

    def note(self, profile: Profile) -> str | None:
        if missing := self.find_missing(profile):
            return f"This listener has no {missing}, so this model finds nobody near them."
        return None
