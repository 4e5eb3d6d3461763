"""Bringing stored builds up to date cheaply: new arrays, with their edges and rankers kept."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import attrgetter
from uuid import uuid4

from graphrec.data.dataset import Dataset
from graphrec.models.base import Model
from graphrec.models.fitting import refresh_model
from graphrec.runtime.progress import task
from graphrec.store import blobs
from graphrec.store.base import Session, Store
from graphrec.store.builds import (
    REFRESHED_SIGNALS,
    can_refresh,
    find_build,
    is_current,
    share_behind,
)
from graphrec.store.change import Change
from graphrec.store.contents import Contents
from graphrec.store.fitted import add_arrays
from graphrec.store.state import BuildInfo, model_key
from graphrec.writes.building import build, make_plan, require_graph


def refresh(store: Store, wanted: Sequence[Model], level: str | None) -> None:
    """As `build`, but refresh each build that allows it, and leave those that lack nothing."""
    require_graph(store)
    with store.writing() as writer:
        state, due, others = writer.session.state, [], []
        for model, at in make_plan(wanted, level, state):
            built = find_build(model, state, at)
            if not (built and model.can_refresh and is_current(model, state, at)):
                if not built or share_behind(built, state, model):
                    others.append((model, at))
            elif can_refresh(built, state, model):  # new tags and places wait for a full build
                due.append((model, built))
        if due:
            writer.prepare()
            writer.commit(_refresh_builds(writer.session, due))
    for model, at in others:
        build(store, [model], at)


def _refresh_builds(session: Session, due: Sequence[tuple[Model, BuildInfo]]) -> Change:
    state, levels = session.state, {built.level for _, built in due}
    change = Change("build", state)
    with task("Reading the graph"):
        listening = Contents(
            session, wanted=["listens"], levels=levels, only_if_timed=True
        ).listening
    for model, built in due:
        with task(f"Refreshing {model.name}"), ThreadPoolExecutor(1) as beside:
            data = Dataset(listening, built.level)
            counting = beside.submit(attrgetter("plays"), data)
            old = blobs.read_arrays(session, built)
            counting.result()
            arrays = refresh_model(model, data, old)
        counted = {name: state.changes.get(name, 0) for name in (built.level, *REFRESHED_SIGNALS)}
        fresh = replace(built, token=uuid4().hex, arrays=[], refreshed=counted)
        add_arrays(change, fresh, arrays)
        models = change.state.models | {model_key(model.name, built.level): fresh}
        change.state = replace(change.state, models=models)
    return change
