"""The ListenBrainz protocol under /1/, for players that scrobble."""

from fastapi import APIRouter, FastAPI

from graphrec.web.failures import PlayerFailure
from graphrec.web.scrobbling.feedback import add_feedback
from graphrec.web.scrobbling.listing import add_listing
from graphrec.web.scrobbling.players import Players
from graphrec.web.scrobbling.playlists import add_playlists
from graphrec.web.scrobbling.submitting import add_submitting
from graphrec.web.site import Site


def add_scrobbling(app: FastAPI, site: Site) -> None:
    """Add these routes to the app."""
    players = Players(site)
    router = APIRouter(responses={"4XX": {"model": PlayerFailure, "description": "A refusal"}})
    for add in (add_submitting, add_listing, add_feedback, add_playlists):
        add(router, players)
    app.routes.extend(router.routes)
