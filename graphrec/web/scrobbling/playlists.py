"""The routes for the week's playlist, as ListenBrainz serves those that it makes for a user."""

from datetime import date
from uuid import NAMESPACE_URL, uuid5

from fastapi import APIRouter, HTTPException, Request, Response

from graphrec.community.weekly import find_playlist
from graphrec.data.playlist_files import JSPF_EXTENSION, format_title, to_jspf
from graphrec.data.weeks import find_week
from graphrec.web.scrobbling.listing import Answer, Number
from graphrec.web.scrobbling.players import Players, simplify_name

_KIND = "weekly-jams"  # by default, Jellyfin takes no other


def add_playlists(router: APIRouter, players: Players) -> None:
    """Add these routes to the router."""
    site = players.site

    def describe(request: Request, name: str, week: date) -> Answer:
        about = {"public": False, "created_for": name, "creator": "graphrec"}
        kind = {"additional_metadata": {"algorithm_metadata": {"source_patch": _KIND}}}
        return {
            "title": format_title([name]),  # Jellyfin replaces the list of the same title
            "creator": "graphrec",
            "date": f"{week}T00:00:00+00:00",
            "annotation": f"New songs for the week of {week}.",
            "identifier": f"{site.format_url(request)}1/playlist/{_make_id(name, week)}",
            "extension": {JSPF_EXTENSION: about | kind},
            "track": [],
        }

    @router.get("/1/user/{name:path}/playlists/createdfor")
    async def created_for(
        request: Request, name: str, count: Number = 25, offset: Number = 0
    ) -> Answer:
        """This week's playlist, with no songs. Jellyfin sends no token, so any name has one."""
        players.identify(request, "")
        listed = [{"playlist": describe(request, name, find_week(None))}][offset : offset + count]
        # Jellyfin pages by `count`, so it is the one that was asked for.
        return {"playlists": listed, "playlist_count": 1, "count": count, "offset": offset}

    @router.get("/1/playlist/{playlist}", response_model=Answer)
    async def playlist(request: Request, playlist: str) -> Response:
        """The member's own playlist of this week, as JSPF."""
        user, week = players.admit(request), find_week(None)
        if playlist.lower() != _make_id(user, week):
            raise HTTPException(404, "That is not your playlist of this week.")

        def read() -> Answer:
            tracks: list[Answer] = [
                {"identifier": []} | to_jspf(t) for t in find_playlist(site.graph, user, week)
            ]
            return {"playlist": describe(request, user, week) | {"track": tracks}}

        return await site.answer(read)


def _make_id(name: str, week: date) -> str:
    return str(uuid5(NAMESPACE_URL, f"urn:graphrec:playlist:{week}:{simplify_name(name)}"))
