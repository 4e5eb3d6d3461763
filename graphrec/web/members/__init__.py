"""The routes under /api/me, one file an area, and the one for joining."""

from fastapi import FastAPI

from graphrec.web.members.account import add_account
from graphrec.web.members.friends import add_friends
from graphrec.web.members.history import add_history
from graphrec.web.members.music import add_music
from graphrec.web.members.playlist import add_playlist
from graphrec.web.members.sources import add_sources
from graphrec.web.site import Site


def add_members(app: FastAPI, site: Site) -> None:
    """Add these routes to the app."""
    for add in (add_account, add_music, add_friends, add_history, add_sources, add_playlist):
        add(app, site)
