"""The routes that read a member's listens and friends back, or delete a listen."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from graphrec.community.history import History, read_history, to_track
from graphrec.community.keys import make_key
from graphrec.community.viewing import as_seen_by
from graphrec.store.history import Track
from graphrec.web.members.history import LATEST_TIME, MOST_LISTED, delete_listen
from graphrec.web.scrobbling.players import OK, Players, read_token
from graphrec.web.scrobbling.submissions import parse_object, read_mbid, read_number

Number = Annotated[int, Query(ge=0, le=LATEST_TIME)]
Answer = dict[str, Any]


def describe_track(track: Track, album: str | None = None) -> Answer:
    """Its `track_metadata`. Players insist on both names."""
    names = {"artist_name": track.artist or "", "track_name": track.song or ""}
    ids = {"recording_msid": make_key(track)} | (
        {"recording_mbid": track.mbid} if track.mbid else {}
    )
    return names | ({"release_name": album} if album else {}) | {"additional_info": ids}


def add_listing(router: APIRouter, players: Players) -> None:
    """Add these routes to the router."""
    site, store = players.site, players.site.graph.store

    @router.get("/1/user/{name:path}/listens", response_model=Answer)
    async def listens(
        request: Request, name: str, count: Number = 25, min_ts: Number = 0, max_ts: Number = 0
    ) -> Response:
        """The latest listens between two times or, with `min_ts`, the earliest. Newest first."""
        user = players.admit_owner(request, name)

        def read(history: History) -> Answer:
            found = history.select(
                min(count, MOST_LISTED), max_ts or None, min_ts or None, cut=True
            )
            rows = [
                {"listened_at": time, "inserted_at": time, "user_name": user}
                | {
                    "recording_msid": make_key(track),
                    "track_metadata": describe_track(track, album),
                }
                for time, track, album in found
            ]
            oldest, latest = history.find_span()
            span = {"latest_listen_ts": latest, "oldest_listen_ts": oldest}
            return {"payload": {"count": len(rows), "user_id": user, **span, "listens": rows}}

        return await site.answer(lambda: read_history(store, user, read))

    @router.get("/1/user/{name:path}/listen-count", response_model=Answer)
    async def listen_count(request: Request, name: str) -> Response:
        """How many of the member's listens have a time."""
        user = players.admit_owner(request, name)
        return await site.answer(lambda: {"payload": {"count": read_history(store, user, len)}})

    @router.get("/1/user/{name:path}/playing-now")
    async def playing_now(request: Request, name: str) -> Answer:
        """The track that the member's player last began, until it is over."""
        user, rows = players.admit_owner(request, name), []
        if cells := players.playing.find(read_token(request)):
            track = describe_track(to_track(cells), cells.get("album"))
            rows.append({"playing_now": True, "track_metadata": track})
        payload = {"count": len(rows), "user_id": user, "playing_now": True, "listens": rows}
        return {"payload": payload}

    @router.get("/1/user/{name:path}/following", response_model=Answer)
    async def following(request: Request, name: str) -> Response:
        """The member's friends."""
        user = players.admit_owner(request, name)

        def read() -> Answer:
            live = as_seen_by(site.graph, user).live
            friends = live.read_live(lambda _, overlay: overlay.consent.list_friends(user))
            return {"user": user, "following": friends}

        return await site.answer(read)

    @router.post("/1/delete-listen")
    async def delete(request: Request) -> dict[str, str]:
        """Delete the listen with this `listened_at` and `recording_msid` for good."""
        user, body = players.admit(request), parse_object(await request.body())
        time, key = read_number(body.get("listened_at")), read_mbid(body.get("recording_msid"))
        if not (key and 0 <= time <= LATEST_TIME):
            raise HTTPException(400, "Give listened_at in Unix seconds, and recording_msid.")
        await delete_listen(site, user, int(time), key)
        return OK
