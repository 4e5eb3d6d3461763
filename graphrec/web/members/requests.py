"""What the requests of members share: who is asking, and the rules for a body."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    """A request's JSON. An unknown key is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$")]


async def _find_member(request: Request) -> str:
    return request.scope["member"]


# The guard lets nobody else reach /api/me.
Member = Annotated[str, Depends(_find_member)]
