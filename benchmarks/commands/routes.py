"""Each route of a server in this process, and each job that those requests make due."""

import resource
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx

import graphrec
from benchmarks.commands.inputs import MEMBERS
from graphrec.community import schedule
from graphrec.community.child import Fault
from graphrec.community.history import read_history
from graphrec.community.jobs import Job
from graphrec.community.keys import make_key
from graphrec.community.public import PublicGraph
from graphrec.data.events import Settings
from graphrec.data.weeks import find_week
from graphrec.graph import Graph
from graphrec.store.inbox import members, secrets
from graphrec.store.ladybug.worker import Worker
from graphrec.web.access import Access
from graphrec.web.app import create_app
from graphrec.web.guard import COOKIE
from graphrec.web.scrobbling.playlists import _make_id
from tests.subsonic_servers import PASSWORDS
from tests.web.serving import TOKEN, served

ME, ARTIST = MEMBERS[0], "Artist 000001"
_LISTEN = {"track_metadata": {"artist_name": ARTIST, "track_name": "Title 000000005"}}

# A GET's query, a POST's body, or what makes a job. A word in capitals is one of `_find_values`.
# The other jobs are `build`, and the fold of a departure, which is `forget`.
CASES: list[tuple[str, Any]] = [
    ("POST /api/join", {"code": "CODE"}),
    *((f"GET {path}", "") for path in ("/", "/me", "/docs", "/openapi.json", "/land.json")),
    *((f"GET /api/{path}", "") for path in ("health", "graph", "regions")),
    *(
        (f"GET /api/users/{{id}}/{path}", "")
        for path in ("recommendations", "playlist", "hidden", "loved")
    ),
    ("GET /api/recommendations", f"?like={ARTIST}&country=DE"),
    ("GET /api/playlist", "?user=user-1&user=user-2"),
    ("GET /api/artists/{id}/similar", ""),
    ("GET /api/similar", "?kind=song&id=Title 000000001"),
    *(("GET /api/search", f"?kind={kind}&q=12") for kind in ("artist", "song", "user")),
    ("GET /api/listener", f"?user={ME}"),
    ("GET /api/typical", "?region=DE"),
    *(
        (f"GET /api/me{path}", "")
        for path in (
            *("", "/overview", "/recommendations", "/marks", "/friends", "/friends/lately"),
            *("/listens", "/download", "/sources", "/playlist", "/playlist/download", "/subsonic"),
        )
    ),
    ("GET /api/me/recommendations", "?level=song&since=2025-10-01"),
    ("GET /api/me/search", "?q=Artsit 000012"),
    ("GET /1/validate-token", ""),
    *(
        (f"GET /1/user/{{name}}/{path}", "")
        for path in ("listens", "listen-count", "playing-now", "following", "playlists/createdfor")
    ),
    ("GET /1/playlist/{playlist}", ""),
    ("POST /api/me/subsonic", {"username": "ann", "password": PASSWORDS["ann"]}),
    ("job playlist", lambda store: schedule.Choosing(store, schedule.Building(store))),
    ("job send", schedule.Sending),
    (
        "POST /1/submit-listens",
        {"listen_type": "single", "payload": [_LISTEN | {"listened_at": 1_761_000_000}]},
    ),
    ("job fold, of a listen", schedule.Folding),
    ("POST /1/feedback/recording-feedback", {"score": 1, "recording_msid": "KEY"}),
    ("GET /1/feedback/user/{name}/get-feedback", ""),
    ("POST /api/me/settings", {"beta": 0.1}),
    (
        "POST /api/me/favourites",
        {"artists": [f"{a} {at:06}" for a in ("Artist", "New") for at in range(25)]},
    ),
    ("POST /api/me/marks", {"level": "artist", "id": "ARTIST", "mark": "love"}),
    ("POST /api/me/known", {"level": "artist", "id": "ARTIST", "known": True}),
    ("POST /api/me/friends", {"name": "user-24"}),
    ("POST /api/me/friends/remove", {"name": "user-24"}),
    ("job fold, of those edits", schedule.Folding),
    ("POST /api/me/uploads", None),
    ("job upload", schedule.Uploading),
    ("POST /api/me/accounts", {"service": "listenbrainz", "account": "long"}),
    ("job follow", schedule.Following),
    ("POST /1/delete-listen", {"listened_at": "TIME", "recording_msid": "KEY"}),
    ("POST /api/me/listens/delete", {"time": "OTHER_TIME", "key": "OTHER_KEY"}),
    ("job fold, of deletions", schedule.Folding),
    ("POST /api/me/invitation", {}),
    ("POST /api/me/token", {}),
    ("POST /api/me/sign-out", {}),
    ("POST /api/me/leave", {"confirm": "delete me"}),
]


def list_missing(folder: Path) -> list[str]:
    """The app's routes that have no case."""
    with PublicGraph(folder) as graph:
        routes = create_app(graph, Access()).app.routes
    found = {f"{m} {route.path_format}" for route in routes for m in route.methods - {"HEAD"}}
    return sorted(route for route in found - dict(CASES).keys() if " /static/" not in route)


def time_routes(folder: Path, db: Path) -> Iterator[tuple[str, float]]:
    """Each case with its CPU seconds, the client's included. A GET is then sent again."""
    with graphrec.open(db) as graph:
        inbox = graph.store.inbox
        for user in MEMBERS:
            members.add_member(inbox, user, Settings())
        values = _find_values(graph)
        tokens = {"1": f"Token {secrets.issue(inbox, 'token', ME)}", "api": f"Bearer {TOKEN}"}
        with served(db, Access(token=TOKEN)) as client:
            for route, asked in CASES:
                if callable(asked):
                    yield route, _time_job(asked(graph.store))
                    continue
                method, path = route.split()
                about = ARTIST if "/artists/" in path else ME
                url = path.format(id=about, name=ME, playlist=_make_id(ME, find_week(None)))
                session = secrets.issue(inbox, "session", ME)
                headers = {"Cookie": f"{COOKIE}={session}"}
                headers["Authorization"] = tokens.get(path.split("/")[1], "")
                if method == "GET":
                    request = client.build_request(method, url + asked, headers=headers)
                    yield f"{route}{asked}", _time_request(client, request)
                    yield f"{route}{asked}, again", _time_request(client, request)
                    continue
                if asked is None:
                    url, body = f"{url}?name=a.csv", {"content": (folder / "more.csv").read_bytes()}
                else:
                    body = {"json": {name: values.get(str(v), v) for name, v in asked.items()}}
                request = client.build_request(method, url, headers=headers, **body)
                yield route, _time_request(client, request)


def _find_values(graph: Graph) -> dict[str, Any]:
    last, other = read_history(graph.store, ME, lambda history: history.select(2))
    return {
        "CODE": secrets.issue(graph.store.inbox, "code", ME),
        "ARTIST": graph.search("artist", ARTIST)[0].id,
        "TIME": last.time,
        "KEY": make_key(last.track),
        "OTHER_TIME": other.time,
        "OTHER_KEY": make_key(other.track),
    }


def _time_request(client: httpx.Client, request: httpx.Request) -> float:
    start = time.process_time()
    response = client.send(request)
    if response.status_code != 200:
        raise SystemExit(f"{request.url.path}: {response.status_code}: {response.text}")
    return time.process_time() - start


def _time_job(job: Job) -> float:
    """The CPU seconds of the process that does its first task."""
    task, start = next(iter(job.list_due())), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with closing(Worker()) as worker:
        call = job.store.name, task.function, *task.arguments
        if isinstance(outcome := worker.call("graphrec.community.child:run_task", *call), Fault):
            raise SystemExit(f"The job {job.name} failed: {outcome.detail}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
