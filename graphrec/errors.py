"""Every failure that a user can mend. The message names the cause."""


class GraphrecError(Exception):
    """The root of graphrec's exceptions."""


class InputError(GraphrecError):
    """A file cannot be read, is ambiguous or is past a limit."""


class SettingError(GraphrecError):
    """A model spec or an option has a value that makes no sense."""


class DataError(GraphrecError):
    """The data lacks what the job needs."""


class NotFoundError(GraphrecError):
    """No such user, artist or song."""


class NotMemberError(GraphrecError):
    """The session or token is nobody's, or its owner has left."""

    def __init__(self, *_: object) -> None:
        super().__init__("You are not signed in. Open an invitation link.")


class ServiceError(GraphrecError):
    """Last.fm, ListenBrainz or a music server cannot be reached, or refuses a request."""


class StoreError(GraphrecError):
    """The database cannot be reached, read or written."""


class NoGraphError(StoreError):
    """Nothing has been loaded yet."""

    def __init__(self, where: object) -> None:
        super().__init__(f"There is no graph at {where}. Start with `graphrec load PATH`.")


class NotBuiltError(GraphrecError):
    """The model is missing from a graph that was opened read-only."""


class TooLargeError(GraphrecError):
    """The job would not fit, and was refused before it started."""
