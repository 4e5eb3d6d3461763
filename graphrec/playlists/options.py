"""From the options of `playlist` to the delivery that serves them."""

import datetime
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from graphrec import models
from graphrec.data.weeks import find_week
from graphrec.models import DEFAULT_MODEL, Model, ModelLike, Query
from graphrec.playlists.delivering import Delivery, Remember, Target
from graphrec.playlists.weekly import Planner
from graphrec.results import Recommendation, ResultList
from graphrec.runtime.arguments import as_moment, as_path, as_text, check_call
from graphrec.runtime.cache import Cache
from graphrec.store.base import Reader


@check_call
def plan_delivery(
    store: Reader,
    cache: Cache,
    score: Callable[[Model, Sequence[str], Query], ResultList[Recommendation]],
    default_model: Callable[[str], Model],
    remember: Remember | None,
    /,
    *,
    push: bool | None,
    n: int = 30,
    date: str | datetime.date | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    server: str | None = None,
    public: bool = False,
    model: ModelLike | None = None,
    beta: float = 0.0,
    discover: float = 0.0,
    like: Iterable[str] = (),
    unlike: Iterable[str] = (),
    tag: Iterable[str] = (),
    not_tag: Iterable[str] = (),
    since: str | datetime.date | datetime.timedelta | None = None,
    in_library: bool = False,
) -> Delivery:
    """Check the options. `score` gives a model's list, and `default_model` a level's model."""
    lists: dict[str, Any] = {"like": like, "unlike": unlike, "tag": tag, "not_tag": not_tag}
    moment = None if since is None else as_moment(since, "--since")
    query = Query(
        level="song",
        n=n,
        beta=beta,
        discover=discover,
        since=moment,
        in_library=in_library,
        **lists,
    )
    # A server answers with whichever model is built, but still finds the default's playlist.
    named = models.resolve(model or DEFAULT_MODEL)
    wanted = named if model else default_model("song")
    wanted.check(query)
    planner = Planner(store, cache, query, find_week(date), (named.spec, str(since)))
    path = None if out is None else as_path(out, "out")
    server = None if server is None else as_text(server, "server")
    target = Target(path, force, push, server, public)
    return Delivery(planner, partial(score, wanted), remember, target)
