"""Who is asking: read from the graph for a stored user, or typed in for a newcomer."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Profile:
    """One listener, as a model sees them."""

    id: str  # empty for a newcomer
    plays: dict[str, int] = field(default_factory=dict)  # item id → plays
    friends: Sequence[str] = ()
    hidden: Sequence[str] = ()  # item ids
    mixture: Sequence[float] | None = None  # one row of `People.mixtures`
    regions: dict[str, int] = field(default_factory=dict)  # Location id → plays
    # Whether the stored edges that leave this user were built from this very profile.
    built: bool = False
    loved: Sequence[str] = ()  # item ids. The pipeline adds them to the plays.

    @property
    def excluded(self) -> list[str]:
        """The items that must not be recommended to them."""
        return [*self.plays, *self.hidden]
