"""The routes for loving and hating a song. A hated song is a hidden one."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from graphrec.community.feedback import find_track, list_feedback
from graphrec.community.history import to_item, to_track
from graphrec.community.keys import make_key
from graphrec.community.viewing import as_seen_by
from graphrec.store.history import Track
from graphrec.web.members.history import MOST_LISTED
from graphrec.web.scrobbling.listing import Answer, Number, describe_track
from graphrec.web.scrobbling.players import OK, Players, read_token
from graphrec.web.scrobbling.submissions import parse_object, read_mbid, read_number

_SCORES = {"love": 1, "hide": -1, None: 0}


def add_feedback(router: APIRouter, players: Players) -> None:
    """Add these routes to the router."""
    site = players.site

    @router.post("/1/feedback/recording-feedback", response_model=dict[str, str])
    async def give_feedback(request: Request) -> Response:
        """Give a `score` of 1, -1 or 0 to the song with a `recording_msid` or `recording_mbid`."""
        user, body = players.admit(request), parse_object(await request.body())
        key, mbid = read_mbid(body.get("recording_msid")), read_mbid(body.get("recording_mbid"))
        marks = [mark for mark, score in _SCORES.items() if score == read_number(body.get("score"))]
        if not (marks and (key or mbid)):
            detail = "Give a score of 1, 0 or -1, and a recording_msid or a recording_mbid."
            raise HTTPException(400, detail)

        def keep(track: Track, is_new: bool) -> dict[str, str]:
            with site.inbox.writing():
                if is_new and marks[0]:  # its listen comes later, and a mark needs a song
                    players.keep(user, "know", to_item(track) | {"known": True})
                players.keep(user, "mark", to_item(track) | {"mark": marks[0]})
            return OK

        seen = as_seen_by(site.graph, user)
        if found := await site.readers.run(lambda: find_track(seen, user, key, mbid)):
            return await site.write(lambda: keep(found, False))
        if cells := players.playing.find(read_token(request)):
            playing = to_track(cells)
            if make_key(playing) == key or (mbid and playing.mbid == mbid):
                return await site.write(lambda: keep(playing, True))
        raise HTTPException(404, "There is no such recording among the songs that you can see.")

    @router.get("/1/feedback/user/{name:path}/get-feedback", response_model=Answer)
    async def get_feedback(
        request: Request,
        name: str,
        score: Annotated[int | None, Query(ge=-1, le=1)] = None,
        count: Number = 25,
        offset: Number = 0,
        metadata: bool = False,
    ) -> Response:
        """The songs that the member loves or hides. The graph does not keep since when."""
        user = players.admit_owner(request, name)

        def read() -> Answer:
            found = list_feedback(site.graph, user)
            found = [one for one in found if not score or _SCORES[one.mark] == score]
            rows = [
                {"created": 0, "user_id": user, "score": _SCORES[mark]}
                | {"recording_msid": make_key(track), "recording_mbid": track.mbid}
                | {"track_metadata": describe_track(track) if metadata else None}
                for track, mark in found[offset : offset + min(count, MOST_LISTED)]
            ]
            return {
                "feedback": rows,
                "count": len(rows),
                "total_count": len(found),
                "offset": offset,
            }

        return await site.answer(read)
