"""Which private data reaches a model. It follows from what the model declares, never its name."""

from dataclasses import dataclass, replace

import numpy as np

from graphrec.data.profile import Profile
from graphrec.geo.coarsening import coarsen_mixtures

# Rounding a model's answers would not hide a position. Whoever varies β or a newcomer's place sees
# where a rounded score or an order flips, and works out the exact distance from that. So models are
# given coarse positions, and no series of answers can hold more than they were given.


@dataclass(frozen=True)
class Visibility:
    """Which places and times a model may see. By default, none."""

    regions: bool = False
    coordinates: bool = False  # to a cell about 11 km wide
    exact: bool = False  # coordinates as they were loaded
    time: bool = False
    hidden_regions: frozenset[str] = frozenset()

    def limit_profile(self, profile: Profile) -> Profile:
        """The profile with only what may be seen of its places."""
        if not (profile.mixture or profile.regions):
            return profile
        mixture = profile.mixture if self.coordinates else None
        if mixture and not self.exact:
            mixture = coarsen_mixtures(np.array(mixture)).tolist()
        regions = profile.regions if self.regions else {}
        regions = {key: plays for key, plays in regions.items() if key not in self.hidden_regions}
        return replace(profile, mixture=mixture, regions=regions)


EVERYTHING = Visibility(regions=True, coordinates=True, exact=True, time=True)
