"""Every failure as a status and `{"detail": "one sentence or two"}`."""

import re

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from graphrec.errors import GraphrecError, NoGraphError, NotBuiltError, NotFoundError, StoreError
from graphrec.runtime.progress import notice

# The library's messages name options as the command line spells them.
_DASHES = re.compile(r"--(?=(?:beta|country|date|discover|level|like|near|since|tag)\b)")


class Failure(BaseModel):
    """The body of every refusal or error."""

    detail: str


def failure(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """A response with this status and a `Failure` as its body."""
    return JSONResponse({"detail": detail}, status, headers)


def add_failures(app: FastAPI) -> None:
    """Make the app answer each kind of exception with its status and a `Failure`."""

    @app.exception_handler(RequestValidationError)
    async def refuse_parameter(request: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        cause = "There is no such parameter" if fault["type"] == "extra_forbidden" else fault["msg"]
        return failure(422, f"{str(fault['loc'][1])[:50]}: {cause}.")

    @app.exception_handler(GraphrecError)
    async def refuse(request: Request, error: GraphrecError) -> JSONResponse:
        if isinstance(error, NoGraphError):
            return failure(503, "There is no graph yet. Start with `graphrec load PATH`.")
        if isinstance(error, StoreError):  # its message has paths and addresses
            notice(str(error))
            return failure(503, "The graph cannot be read. The server's log says why.")
        if isinstance(error, NotBuiltError):
            return failure(409, str(error))
        if isinstance(error, NotFoundError):
            return failure(404, str(error))
        return failure(422, _DASHES.sub("", str(error)).replace("Try -m ", "Try model="))

    @app.exception_handler(Exception)
    async def report_crash(request: Request, error: Exception) -> JSONResponse:
        return failure(500, "The server failed. Its log says why.")
