"""Every failure as a status and `{"detail": "one sentence or two"}`, or as ListenBrainz puts it."""

import re

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from graphrec.errors import (
    GraphrecError,
    NoGraphError,
    NotBuiltError,
    NotFoundError,
    NotMemberError,
    StoreError,
)
from graphrec.runtime.progress import notice
from graphrec.store.inbox.database import InboxError

# The library's messages name options as the command line spells them.
_DASHES = re.compile(r"--(?=(?:beta|country|date|discover|level|like|near|since|tag)\b)")
_STATUSES = {NotMemberError: 401, NotFoundError: 404, NotBuiltError: 409}


class Failure(BaseModel):
    """The body of a refusal or an error under /api/."""

    detail: str


class PlayerFailure(BaseModel):
    """The same under /1/, as ListenBrainz gives it."""

    code: int
    error: str


def add_failures(app: FastAPI) -> None:
    """Make the app answer each kind of exception with its status and a `Failure`."""

    async def answer(request: Request, error: Exception) -> JSONResponse:
        return to_failure(request, error)

    for kind in (HTTPException, RequestValidationError, GraphrecError, Exception):
        app.add_exception_handler(kind, answer)


def to_failure(request: Request, error: Exception) -> JSONResponse:
    """The response that tells of an exception, in the form that this route's callers read."""
    status, text = _describe(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if f"{request.scope['path']}/".startswith("/1/"):
        status = 400 if status == 422 else status
        return JSONResponse({"code": status, "error": text}, status, headers)
    return JSONResponse({"detail": text}, status, headers)


def _describe(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        cause = "There is no such parameter" if fault["type"] == "extra_forbidden" else fault["msg"]
        name = next((key for key in fault["loc"][1:] if isinstance(key, str)), fault["loc"][0])
        return 422, f"{name[:50]}: {cause}."
    if isinstance(error, NoGraphError):
        return 503, "There is no graph yet. Start with `graphrec load PATH`."
    if isinstance(error, StoreError):  # its message has paths and addresses
        notice(str(error))
        if isinstance(error, InboxError):
            return 503, "The server cannot store this now, and has not. Try again later."
        return 503, "The graph cannot be read. The server's log says why."
    if status := _STATUSES.get(type(error)):  # type: ignore[arg-type]
        return status, str(error)
    if isinstance(error, GraphrecError):
        return 422, _DASHES.sub("", str(error)).replace("Try -m ", "Try model=")
    return 500, "The server failed. Its log says why."
