"""All that a request for a list can say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

from graphrec.data.profile import Profile
from graphrec.errors import SettingError
from graphrec.models.item_filter import ANY_ITEM, ItemFilter
from graphrec.runtime.arguments import as_flag, as_texts

LONGEST_LIST = 100_000


@dataclass(frozen=True, kw_only=True)
class Query:
    """Who asks for a list, and how they want it. Making one checks its values."""

    user: str | None = None  # a stored user, or else a newcomer with likes, a place or tags
    group: Sequence[str] = ()  # all whom the list is for, if it is a blend
    like: Sequence[str] = ()  # names or ids, as they were typed
    near: tuple[float, float] | None = None
    country: str | None = None
    unlike: Sequence[str] = ()
    tag: Sequence[str] = ()  # an item needs any one of these
    not_tag: Sequence[str] = ()
    since: int | None = None  # Unix seconds: taste comes from the listens after this
    in_library: bool = False
    # Item ids. The view applies `allowed`, and `exclude` joins what the profile hides.
    allowed: ItemFilter = ANY_ITEM
    exclude: Collection[str] = ()
    level: str | None = None  # by default, the graph's
    n: int = 10
    beta: float = 0.0  # how much friends count
    discover: float = 0.0  # how far to lean toward the long tail
    fallback: bool = True  # whether popular items fill a short list
    explain: bool = True  # False where nobody will read the reasons, so a model may skip them
    # False where neighbours who are not friends will be shown as a count, so a model may give that.
    name_strangers: bool = True
    # What the graph knows of that user or newcomer. The pipeline fills it in for the model.
    profile: Profile = field(default=Profile(""))

    def __post_init__(self) -> None:
        # It runs for every copy too, so each check tries the plain type first.
        if not (isinstance(self.beta, (float, Real)) and 0 <= self.beta < 1):
            raise SettingError(f"β (--beta) must be at least 0 and below 1, not {self.beta!r}.")
        if not (isinstance(self.discover, (float, Real)) and 0 <= self.discover <= 1):
            raise SettingError(f"--discover must be from 0 to 1, not {self.discover!r}.")
        if not isinstance(self.level, str | None):
            raise SettingError(f"The level must be artist or song, not {self.level!r:.60}.")
        for name in ("fallback", "in_library"):
            if not isinstance(flag := getattr(self, name), bool):
                vars(self)[name] = as_flag(flag, name)
        for name in ("like", "unlike", "tag", "not_tag"):
            if not isinstance(texts := getattr(self, name), list) or texts:
                vars(self)[name] = as_texts(texts, name)
        # A store takes no NumPy numbers.
        vars(self).update(n=as_length(self.n), beta=float(self.beta), discover=float(self.discover))


def as_length(n: int) -> int:
    """`n` as a plain int. Raises `SettingError` unless it can be the length of a list."""
    if not (isinstance(n, (int, Integral)) and 1 <= n <= LONGEST_LIST):
        raise SettingError(f"The length of a list must be from 1 to {LONGEST_LIST:,}, not {n!r}.")
    return int(n)
