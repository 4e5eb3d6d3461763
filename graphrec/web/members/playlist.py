"""The routes for a member's playlist of the week, and for sending it to their player."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import FastAPI, HTTPException, Query, Response
from pydantic import ConfigDict, Field

from graphrec.community.subsonic import explain_refusal, find_server
from graphrec.community.weekly import find_playlist
from graphrec.data.playlist_files import format_jspf, format_title
from graphrec.data.weeks import find_week
from graphrec.errors import NotFoundError, ServiceError, SettingError
from graphrec.playlists.subsonic import Login, RefusalError, Subsonic
from graphrec.results import PlaylistTrack
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store.inbox import logins
from graphrec.web.members.requests import Body, Member
from graphrec.web.parameters import Parameters
from graphrec.web.rates import RateLimit, spend_or_refuse
from graphrec.web.site import Site
from graphrec.web.workers import Workers

LOGINS_A_MEMBER = 10, 60  # in so many seconds, or this would be a way to guess passwords
_SECONDS_FOR_A_CHECK = 10


class DownloadParameters(Parameters):
    """An M3U8 would need the server's paths."""

    format: Literal["jspf"] = Field("jspf", description="The playlist format of ListenBrainz.")


class SubsonicLogin(Body):
    """The member's own login, or two nulls to stop."""

    model_config = ConfigDict(str_strip_whitespace=False)  # a password may end in a space

    username: str | None = Field(min_length=1, max_length=200)
    password: str | None = Field(min_length=1, max_length=1000, repr=False)


@dataclass(frozen=True)
class SubsonicStatus:
    """Whether the library has a server, and how sending to it has fared."""

    available: bool
    username: str | None
    state: str | None  # "waiting", "sent" or "failed"
    message: str
    formats: list[str]  # those of a download


def add_playlist(app: FastAPI, site: Site) -> None:
    """Add these routes to the app."""
    graph, inbox, attempts = site.graph, site.inbox, RateLimit(*LOGINS_A_MEMBER)
    callers = Workers(threads=2)  # a music server that hangs must hold up no list

    @app.get("/api/me/playlist", response_model=list[PlaylistTrack])
    async def my_playlist(user: Member) -> Response:
        """This week's playlist. It is a preview until the server has stored it."""
        return await site.answer(lambda: find_playlist(graph, user))

    @app.get("/api/me/playlist/download", response_class=Response)
    async def download_playlist(
        user: Member, query: Annotated[DownloadParameters, Query()]
    ) -> Response:
        """This week's playlist as a file."""

        def write() -> Response:
            week = find_week(None)
            with collect_notices():
                if not (tracks := find_playlist(graph, user, week)):
                    raise NotFoundError("There is no playlist yet.")
                text = format_jspf(tracks, f"{format_title([user])}, {week}")
            name = f'attachment; filename="weekly-mix-{week}.{query.format}"'
            return Response(text, 200, {"Content-Disposition": name}, "application/json")

        return await site.readers.run(write)

    @app.get("/api/me/subsonic", response_model=SubsonicStatus)
    async def describe_subsonic(user: Member) -> Response:
        """Whether playlists can be sent to a music server, and whether the last one was."""
        return await site.answer(
            lambda: SubsonicStatus(
                bool(find_server(graph)), *logins.describe_login(inbox, user), ["jspf"]
            )
        )

    @app.post("/api/me/subsonic", response_model=None)
    async def set_subsonic(user: Member, body: SubsonicLogin) -> Response:
        """Have the playlist sent to one's account on the library's server, now and each week."""
        if body.username is None and body.password is None:
            return await site.write(lambda: logins.drop_login(inbox, user))
        if not (body.username and body.username.strip() and body.password):
            raise SettingError("Give both a username and a password, or null for both to stop.")
        if not (url := await site.readers.run(lambda: find_server(graph))):
            raise SettingError("This server's library has no music server to send playlists to.")
        spend_or_refuse(attempts, user, "logins")
        login = Login(body.username.strip(), body.password)
        await callers.run(lambda: _check_login(url, login))
        return await site.write(
            lambda: logins.set_login(inbox, user, url, login.username, login.password)
        )


def _check_login(url: str, login: Login) -> None:
    try:
        with Subsonic(url, login, _SECONDS_FOR_A_CHECK) as server:
            server.call("ping")
    except RefusalError as error:
        raise SettingError(explain_refusal(error)) from None
    except ServiceError as error:
        notice(str(error))
        raise HTTPException(503, explain_refusal(error)) from None
