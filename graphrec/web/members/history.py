"""The routes for a member's listens, and for a copy of all their data."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import FastAPI, Query, Response
from pydantic import Field

from graphrec.community.history import delete_listens, read_history
from graphrec.community.keys import make_key
from graphrec.community.viewing import as_seen_by
from graphrec.web.members.requests import Body, Member
from graphrec.web.site import Site
from graphrec.web.workers import Workers

MOST_LISTED = 1000
LATEST_TIME = 10**15


@dataclass(frozen=True)
class Heard:
    """One listen. Its `time` and `key` name it."""

    time: int
    artist: str
    song: str | None
    album: str | None
    key: str


class Unwanted(Body):
    """A listen to delete."""

    time: int = Field(ge=0, le=LATEST_TIME)
    key: str = Field(max_length=100)


async def delete_listen(site: Site, user: str, time: int, key: str) -> None:
    """One that is gone already is no error, so that a retry does no harm."""
    store = site.graph.store
    if found := await site.readers.run(
        lambda: read_history(store, user, lambda h: h.find(time, key))
    ):
        await site.writers.run(lambda: delete_listens(store, user, found))


def add_history(app: FastAPI, site: Site) -> None:
    """Add these routes to the app."""
    packers = Workers(threads=1)  # a download holds a whole history in memory

    @app.get("/api/me/listens", response_model=list[Heard])
    async def listens(
        user: Member,
        n: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 50,
        before: Annotated[int | None, Query(ge=0, le=LATEST_TIME)] = None,
    ) -> Response:
        """The latest listens before a Unix time, newest first. No page ends within a second."""

        def read() -> list[Heard]:
            found = read_history(site.graph.store, user, lambda history: history.select(n, before))
            return [
                Heard(time, track.artist or "", track.song, album, make_key(track))
                for time, track, album in found
            ]

        return await site.answer(read)

    @app.post("/api/me/listens/delete", response_model=None)
    async def delete(user: Member, body: Unwanted) -> None:
        """Delete a listen for good. No later export brings it back."""
        await delete_listen(site, user, body.time, body.key)

    @app.get(
        "/api/me/download",
        response_class=Response,
        responses={200: {"content": {"application/zip": {}}}},
    )
    async def download(user: Member) -> Response:
        """All that is kept of the member, as a zip."""

        def pack() -> bytes:
            from graphrec.community.download import pack_data  # the door to Polars

            return pack_data(as_seen_by(site.graph, user), user)

        attached = {"Content-Disposition": 'attachment; filename="graphrec-my-data.zip"'}
        return Response(await packers.run(pack), headers=attached, media_type="application/zip")
