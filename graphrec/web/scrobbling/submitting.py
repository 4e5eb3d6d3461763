"""The routes that take listens. None of them needs the graph."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from graphrec.community.history import to_track
from graphrec.community.keys import make_key
from graphrec.data.json_values import Record
from graphrec.web.scrobbling.players import OK, Players, read_token
from graphrec.web.scrobbling.submissions import read_submission


def add_submitting(router: APIRouter, players: Players) -> None:
    """Add these routes to the router."""

    @router.get("/1/validate-token")
    async def validate_token(request: Request, token: str = "") -> dict[str, Any]:
        """Whether a token is valid, and whose it is."""
        token = read_token(request) or token.strip()
        if user := players.identify(request, token):
            return {"code": 200, "message": "Token valid.", "valid": True, "user_name": user}
        if not token:
            raise HTTPException(400, "Give a token, as `Authorization: Token TOKEN`.")
        return {"code": 200, "message": "Token invalid.", "valid": False}

    @router.post("/1/submit-listens", response_model=dict[str, str])
    async def submit_listens(request: Request) -> Response:
        """Keep listens, all or none, or note what is playing now, and maybe `return_msid`."""
        user, body = players.admit(request, submits=True), await request.body()

        def keep() -> Record | None:
            kind, listens = read_submission(body)
            if kind == "playing_now":
                return listens[0]
            players.keep(user, "listens", {"listens": listens})
            return None

        if playing := await players.site.writers.run(keep):
            players.playing.start(read_token(request), playing)
            if request.query_params.get("return_msid", "").lower() == "true":
                return JSONResponse(OK | {"recording_msid": make_key(to_track(playing))})
        return JSONResponse(OK)
