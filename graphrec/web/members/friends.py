"""The routes for a member's friends."""

from typing import Annotated

from fastapi import FastAPI, Query, Response

from graphrec.community import friends
from graphrec.community.viewing import as_seen_by
from graphrec.web import parameters as params
from graphrec.web.members.requests import Body, Member, Name
from graphrec.web.site import Site


class Somebody(Body):
    """A name as it was typed. Letter case does not matter."""

    name: Name


class FindParameters(params.Parameters):
    """How many finds to give."""

    n: params.Length = 10


def add_friends(app: FastAPI, site: Site) -> None:
    """Add these routes to the app."""

    @app.get("/api/me/friends", response_model=friends.Circle)
    async def circle(user: Member) -> Response:
        """Friends, open requests, and suggestions among those who share with everyone here."""
        return await site.answer(lambda: friends.read_circle(as_seen_by(site.graph, user), user))

    @app.post("/api/me/friends", response_model=dict[str, bool])
    async def ask(user: Member, body: Somebody) -> Response:
        """Ask somebody, or accept their request. The answer does not tell whether they exist."""
        seen = as_seen_by(site.graph, user)
        return await site.answer(lambda: {"friends": friends.ask_friend(seen, user, body.name)})

    @app.post("/api/me/friends/remove", response_model=None)
    async def remove(user: Member, body: Somebody) -> Response:
        """End a friendship, withdraw a request or decline one."""
        seen = as_seen_by(site.graph, user)
        return await site.answer(lambda: friends.drop_friend(seen, user, body.name))

    @app.get("/api/me/friends/lately", response_model=list[friends.Find])
    async def lately(user: Member, query: Annotated[FindParameters, Query()]) -> Response:
        """The artists whom friends began to play most lately."""
        seen = as_seen_by(site.graph, user)
        return await site.answer(lambda: friends.list_finds(seen, user, query.n))
