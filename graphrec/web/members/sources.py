"""The routes by which a member's older listens come in: uploads and followed accounts."""

import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from graphrec.errors import SettingError
from graphrec.runtime.overwriting import sync_path
from graphrec.store.inbox import accounts, uploads
from graphrec.store.inbox.database import InboxError
from graphrec.web.guard import UPLOADS
from graphrec.web.members.requests import Body, Member
from graphrec.web.parameters import Parameters
from graphrec.web.rates import RateLimit, spend_or_refuse
from graphrec.web.site import Site

ACCOUNTS_A_MEMBER = 10, 60  # in so many seconds: each starts a pull in the server's name
_RAW_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
_UNFIT_FOR_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"|?*]')
_LONGEST_FILE_NAME = 200  # bytes


class UploadParameters(Parameters):
    """A file's name, and how to read it."""

    name: str = Field(max_length=1000, description="Such as my_spotify_data.zip.")
    timezone: str | None = Field(None, max_length=60, description="Of times that state none.")
    encoding: str | None = Field(None, max_length=30, description="Of a table not in Unicode.")
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="Of dates like 03/04/2027.")
    counts: Literal["add", "replace"] | None = Field(
        None, description="Whether counts are those of a new period, or new totals."
    )


class Following(Body):
    """An account to follow, or null to stop."""

    service: Literal["lastfm", "listenbrainz"]
    account: str | None = Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")


@dataclass(frozen=True)
class UploadStatus:
    """A file that a member sent."""

    id: str
    name: str
    state: Literal["waiting", "loaded", "failed"]
    message: str


@dataclass(frozen=True)
class AccountStatus:
    """An account that a member follows. It is waiting until all of its past has come."""

    service: str
    account: str
    state: Literal["waiting", "following", "failed"]
    message: str


@dataclass(frozen=True)
class Sources:
    """A member's uploads and accounts, and the services that this server can follow."""

    uploads: list[UploadStatus]
    accounts: list[AccountStatus]
    services: list[str]


def add_sources(app: FastAPI, site: Site) -> None:
    """Add these routes to the app. None of them needs the graph."""
    inbox, changes = site.inbox, RateLimit(*ACCOUNTS_A_MEMBER)

    @app.post(UPLOADS, response_model=dict[str, str], openapi_extra={"requestBody": _RAW_BODY})
    async def upload(
        request: Request, user: Member, query: Annotated[UploadParameters, Query()]
    ) -> Response:
        """Send an export of one's own listens, as the raw body. It is loaded in the background."""
        name = _to_file_name(query.name)
        options = query.model_dump(exclude={"name"}, exclude_none=True)
        key = await site.writers.run(lambda: uploads.begin_upload(inbox, user, name, options))
        if not key:
            raise HTTPException(
                429,
                f"At most {uploads.MOST_OF_A_MEMBER} of your uploads can wait, and "
                f"{uploads.MOST_OF_ALL} of everybody's. Try again when some are loaded.",
                {"Retry-After": "60"},
            )
        path = uploads.locate_upload(inbox, key, name)

        def accept() -> dict[str, str]:
            if not uploads.accept_upload(inbox, key):
                raise InboxError("An upload was given up while it arrived.")
            return {"id": key}

        try:
            await _save(request.stream(), path)
            return await site.write(accept)
        except Exception:
            shutil.rmtree(path.parent, ignore_errors=True)  # a full disk has no room for the next
            with suppress(InboxError):
                await run_in_threadpool(uploads.drop_arriving, inbox, key)
            raise

    @app.get("/api/me/sources", response_model=Sources)
    async def list_sources(user: Member) -> Response:
        """How the member's uploads and followed accounts have fared."""
        return await site.answer(
            lambda: Sources(
                [UploadStatus(*row) for row in uploads.list_uploads(inbox, user)],  # type: ignore[arg-type]
                [AccountStatus(*row) for row in accounts.list_accounts(inbox, user)],  # type: ignore[arg-type]
                _list_services(),
            )
        )

    @app.post("/api/me/accounts", response_model=None)
    async def follow(user: Member, body: Following) -> Response:
        """Follow a public account, or stop. The listens that came from it stay."""
        if body.account is not None:
            if body.service not in _list_services():
                raise SettingError("This server has no key for Last.fm. Upload an export instead.")
            spend_or_refuse(changes, user, "accounts")
        return await site.write(
            lambda: accounts.set_account(inbox, user, body.service, body.account)
        )


def _list_services() -> list[str]:
    return ["lastfm"] * bool(os.environ.get("LASTFM_API_KEY", "").strip()) + ["listenbrainz"]


def _to_file_name(given: str) -> str:
    """The last step of a path, in a form that any disk takes. The suffix is at the end."""
    name = _UNFIT_FOR_A_NAME.sub("_", re.split(r"[/\\]", given)[-1])
    name = name.encode(errors="replace")[-_LONGEST_FILE_NAME:].decode(errors="ignore")
    return name.rstrip(". ") or "upload"


async def _save(blocks: AsyncIterator[bytes], path: Path) -> None:
    """Write a file that only the owner can read, and that outlasts a loss of power."""
    try:
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(0o700, exist_ok=True)
        path.touch(0o600)
        with path.open("wb") as file:
            async for block in blocks:
                await run_in_threadpool(file.write, block)
            if not file.tell():
                raise SettingError("The file is empty.")
        for each in (path, *path.parents[:3]):
            await run_in_threadpool(sync_path, each)
    except ClientDisconnect:
        raise HTTPException(400, "The file did not arrive whole.") from None
    except OSError as error:
        raise InboxError(f"{path.parent} cannot be written: {error.strerror}.") from error
