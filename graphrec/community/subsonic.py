"""The one Subsonic server to which members' playlists go."""

from graphrec.errors import NoGraphError, ServiceError
from graphrec.graph import Graph
from graphrec.playlists.subsonic import RefusalError
from graphrec.store.base import Session
from graphrec.store.library import read_sources

_WRONG_LOGIN = 40


def find_server(graph: Graph) -> str | None:
    """The address of the library's server, if it has just one."""

    def read(session: Session) -> list[str]:
        sources = graph.cache.get("sources", session.state.token, lambda: read_sources(session))
        return [source.source for source in sources if source.kind == "subsonic"]

    try:
        servers = graph.store.read(read)
    except NoGraphError:
        return None
    return servers[0] if len(servers) == 1 else None


def explain_refusal(error: ServiceError) -> str:
    """For a member, who is not told the server's address."""
    if not isinstance(error, RefusalError):
        return "The music server cannot be reached."
    if error.code == _WRONG_LOGIN:
        return "The music server says that the username or password is wrong."
    return f"The music server refused, with error {error.code}."
