"""What a list lays over the stored graph: pending events, and the limits of who is looking."""

from collections.abc import Collection, Mapping, Sequence

from graphrec.data.vocabulary import Level
from graphrec.models.view import KnownNames, Marks


class Overlay:
    """This one changes nothing. `recommend/live.py` has that of a graph with members."""

    viewer: str | None = None  # the member who is looking, or None for the operator

    def has_user(self, user: str, is_stored: bool) -> bool:
        """Whether the viewer may know of this user."""
        return is_stored

    def has_edits(self, user: str) -> bool:
        """Whether any of a user's marks or deletions are pending."""
        return False

    def update_plays(self, user: str, level: Level, plays: dict[str, int]) -> dict[str, int]:
        """A user's plays with the pending ones. It is the same object if nothing changes."""
        return plays

    def count_since(self, user: str, level: Level, moment: int) -> dict[str, int]:
        """A user's pending listens from that moment on."""
        return {}

    def list_new_names(self, user: str) -> KnownNames | None:
        """The names in a user's pending plays, whether the graph knows them or not."""
        return None

    def update_marks(self, user: str, marks: Marks) -> Marks:
        """A user's marks with the pending ones."""
        return marks

    def update_friends(self, user: str, friends: Sequence[str]) -> Sequence[str]:
        """A user's friends with the pending changes, as far as they share with the viewer."""
        return friends

    def list_sources(self, users: Sequence[str], friends: Collection[str]) -> Collection[str]:
        """Whose music may reach these users, given the friends that they have in common."""
        return friends

    def select_visible(
        self, level: Level, listeners: Mapping[str, int], users: Sequence[str] = ()
    ) -> Collection[str]:
        """The items that the viewer may see. With none, those that members among `users` may."""
        return listeners


NO_OVERLAY = Overlay()
