"""Results as JSON, with their notices in a header."""

import json
from collections.abc import Callable
from typing import Any

from fastapi import Response
from pydantic import TypeAdapter
from pydantic_core import to_json

from graphrec.results import Recommendation
from graphrec.runtime.progress import collect_notices

NOTES_HEADER = "Graphrec-Notes"
_LONGEST_NOTES = 3000  # proxies refuse long headers
_LIST = TypeAdapter(list[Recommendation])  # five times as fast as finding each value's type


def to_response(work: Callable[[], Any]) -> Response:
    """The result of `work`. It skips FastAPI's validation."""
    with collect_notices() as notices:
        result = work()
    is_list = isinstance(result, list) and {*map(type, result)} == {Recommendation}
    body = _LIST.dump_json(result) if is_list else to_json(result)
    response = Response(body, media_type="application/json")
    notes = list(dict.fromkeys(notices))
    while len(json.dumps(notes)) > _LONGEST_NOTES:
        notes.pop()
    if notes:
        response.headers[NOTES_HEADER] = json.dumps(notes)  # printable ASCII, whatever the names
    return response
