"""What the graph holds, counted from the graph itself."""

from graphrec.results import ModelStatus, Stats
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.builds import share_behind, stored_model
from graphrec.store.queries import read_query
from graphrec.store.state import State


def count_contents(session: Session) -> tuple[int, int, int, int, int]:
    """The numbers of users, artists, songs, locations and friendships."""
    users, artists, songs, locations = (
        session.value(read_query("read/count_nodes", Label=nodes.name))
        for nodes in (schema.USER, schema.ARTIST, schema.SONG, schema.LOCATION)
    )
    return users, artists, songs, locations, session.value(read_query("read/friendships"))


def read_stats(session: Session) -> Stats:
    """The graph's counts, its builds and any unfinished write."""
    plays = sum(
        int(session.value(read_query(f"read/{level}_plays")) or 0) for level in schema.HEARD
    )
    built = model_statuses(session.state)
    return Stats(*count_contents(session), plays, built, session.unfinished)


def model_statuses(state: State) -> list[ModelStatus]:
    """Each stored build, with how far it is behind the data."""
    return [
        ModelStatus(
            built.name, built.level, built.settings, share_behind(built, state, stored_model(built))
        )
        for _, built in sorted(state.models.items())
    ]
