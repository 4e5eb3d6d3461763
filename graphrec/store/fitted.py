"""A fitted model as edges and array nodes."""

import time
from dataclasses import replace
from uuid import uuid4

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from graphrec.data.dataset import Dataset
from graphrec.data.matrices import matrix
from graphrec.data.tables import Id
from graphrec.data.vocabulary import Level, Vocabulary
from graphrec.models import Fitted, Model
from graphrec.models.fingerprint import fingerprint
from graphrec.models.fitted import Arrays
from graphrec.models.memory_view import MemoryView
from graphrec.models.visibility import Visibility
from graphrec.runtime.blocks import run_on_threads
from graphrec.similarity.ties import round_scores
from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Change, EdgeSet, name_edges
from graphrec.store.contents import Contents
from graphrec.store.state import BuildInfo, model_key


def add_model(change: Change, model: Model, data: Dataset, fitted: Fitted) -> None:
    """Put the model in service when `change` is committed, in place of its last build."""
    state = change.state
    built = BuildInfo(
        model.name,
        data.level,
        model.settings.for_build(),
        state.revision,
        dict(state.changes),
        uuid4().hex,
        fingerprint=fingerprint(model),
        time=int(time.time()),
    )
    build = state.last_build
    for parts, builds, nodes, ids in (
        (fitted.user_edges, built.user_edges, schema.USER, data.users),
        (fitted.item_edges, built.item_edges, schema.HEARD[data.level].target, data.items),
    ):
        for part, edges in parts.items():
            build = builds[part] = build + 1
            name = name_edges(model.name, part)
            change.similar.append(EdgeSet(nodes, name, data.level, build, _rank_edges(edges, ids)))
    add_arrays(change, built, fitted.arrays)
    models = state.models | {model_key(model.name, data.level): built}
    change.state = replace(state, last_build=build, models=models)


def add_arrays(change: Change, built: BuildInfo, arrays: Arrays) -> None:
    """Store these as the arrays of a build that is being made."""

    def split(token: str, name: str) -> dict[str, bytes]:
        return blobs.split_array(f"{token}/{name}", arrays[name])

    for pieces in run_on_threads(split, built.token, list(arrays)):
        change.arrays |= pieces
        built.arrays.extend(pieces)


def load_view(
    session: Session,
    level: Level,
    built: BuildInfo | None,
    visibility: Visibility,
    changed: list[str],
) -> MemoryView:
    """The graph as it is now, with a stored build read back as the fitted model."""
    wanted = [] if visibility == Visibility() else ["listens"]  # for their places and times
    data, fitted = Dataset(Contents(session, wanted=wanted).listening, level), Fitted()
    if built:
        fitted.arrays = blobs.read_arrays(session, built)
        for parts, builds, nodes, ids in (
            (fitted.user_edges, built.user_edges, schema.USER, data.users),
            (fitted.item_edges, built.item_edges, schema.HEARD[level].target, data.items),
        ):
            for part, build in builds.items():
                # The names of the model and the level, on every edge, would take half of the time.
                table = schema.SIMILAR[nodes]
                numbers = {name: table.properties[name] for name in ("score", "rank")}
                rows = session.similar(replace(table, properties=numbers), build)
                rows = rows.select(pl.col("source", "target").cast(Id), "score")
                parts[part] = matrix(rows, ids, ids)
    user, artist = pl.col("source").cast(Id), pl.col("target").cast(Id)
    skips = session.edges(schema.SKIPPED).select("skips", user=user, artist=artist)
    return MemoryView(data, fitted, visibility, changed, skips)


def _rank_edges(edges: csr_array, ids: Vocabulary) -> pl.DataFrame:
    """The rows of an `EdgeSet`. Its ids are codes, which take a quarter of the room of text."""
    rows = edges.sorted_indices().tocoo(copy=False)  # so that a tie goes to the lower id
    # Complex numbers sort by one part and then the other, twice as fast as two keys do.
    order = np.argsort(rows.row - 1j * round_scores(rows.data), kind="stable")
    names = pl.Series(ids.ids, dtype=Id)
    return pl.DataFrame(
        {
            "source": names.gather(rows.row),
            "target": names.gather(rows.col[order]),
            "score": pl.Series(rows.data[order], dtype=pl.Float64),
            "rank": np.arange(1, edges.nnz + 1) - edges.indptr[rows.row],
        }
    )
