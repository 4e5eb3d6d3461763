"""Lists for many users at once, from the graph in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrec.data.dataset import Dataset
from graphrec.errors import SettingError
from graphrec.models import Candidate, Fitted, Model, Query
from graphrec.models.auto.batch import choose_batch_size
from graphrec.models.base import Ranked
from graphrec.models.fitted import take_row
from graphrec.models.fitting import data_for
from graphrec.models.memory_view import MemoryView
from graphrec.recommend import pipeline
from graphrec.recommend.novelty import Familiar
from graphrec.recommend.steering import Steering
from graphrec.results import Recommendation
from graphrec.runtime.blocks import row_blocks, run_blocks, run_one
from graphrec.runtime.progress import collect_notices, notice

_FIRST_USERS = 8


class Lists(NamedTuple):
    """users × n. A short row ends in item -1."""

    items: NDArray
    scores: NDArray
    fallback: NDArray


def recommend_each(
    model: Model, view: MemoryView, steering: Steering, query: Query
) -> Iterator[tuple[str, Sequence[Recommendation]]]:
    """Every user with their list, in order of their ids. With `since`, the recent ones only."""
    view = view.limit_to(steering.allowed)  # once, as a view keeps what it has worked out
    users = [key for key in view.data.users.ids if not steering.recent or key in steering.recent]
    if idle := len(view.data.users) - len(users):
        notice(f"Users with no listens since then, who get no list: {idle:,}.")
    shared = model, view, steering, query
    # A few lists fill the view's caches, so that the threads do not each fill them.
    first, rest = users[:_FIRST_USERS], users[_FIRST_USERS:]
    size = choose_batch_size(np.diff(view.data.plays.indptr))
    blocks = [rest[block] for block in row_blocks(len(rest), size)]
    lists = chain(
        [run_one(_recommend_block, shared, first)] if first else [],
        run_blocks(_recommend_block, shared, blocks, "Recommending"),
    )
    yield from zip(users, chain.from_iterable(lists), strict=True)


def _recommend_block(
    shared: tuple[Model, MemoryView, Steering, Query], users: Sequence[str]
) -> Sequence[Sequence[Recommendation]]:
    model, view, steering, query = shared
    with collect_notices():  # each is about one user
        requests = [
            pipeline.Request(_for_user(query, view, user), Familiar(view.known_names(user)))
            for user in users
        ]
        return pipeline.recommend_many(model, view, requests, steering)


def to_frame(lists: Iterable[tuple[str, Sequence[Recommendation]]]) -> pl.DataFrame:
    """One row for each item of each user's list, with its reasons as a list of structs."""
    reason = {"kind": pl.String, "id": pl.String, "name": pl.String, "contribution": pl.Float64}
    reason["when"] = pl.String
    schema = {"user": pl.String, "rank": pl.Int64, "id": pl.String, "name": pl.String}
    schema |= {"artist": pl.String, "score": pl.Float64, "fallback": pl.Boolean}
    rows: list[tuple] = []
    reasons: list[tuple] = []
    for user, found in lists:
        for item in found:
            reasons += (
                (len(rows), why.kind, why.id, why.name, why.contribution, why.when)
                for why in item.because
            )
            rows.append(
                (user, item.rank, item.id, item.name, item.artist, item.score, item.fallback)
            )
    because = pl.DataFrame(reasons, {"row": pl.UInt32, **reason}, orient="row")
    because = because.group_by("row").agg(because=pl.struct(*reason))
    frame = pl.DataFrame(rows, schema, orient="row").with_row_index("row")
    frame = frame.join(because, "row", "left", maintain_order="left").drop("row")
    return frame.with_columns(pl.col("because").fill_null([]))


def rank_lists(
    model: Model, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
) -> list[Lists]:
    """The lists of the users at `rows` as rows of items, without reasons: one `Lists` a size."""
    model.check(query)
    view, query = MemoryView(data, fitted, model.visibility), replace(query, explain=False)
    users = [data.users.ids[row] for row in rows.tolist()]
    pools = [pipeline.pool_size(model, data.level, replace(query, n=n)) for n in sizes]
    distinct = sorted(set(pools))
    ranked = model.score_block(data_for(model, data), fitted, rows, distinct, query)
    if ranked is None:
        longest = replace(query, n=max(pools))
        with collect_notices():
            found = [model.best_candidates(view, _for_user(longest, view, user)) for user in users]
        lists = _to_lists(found, data, longest.n)
        if (lists.items < 0).all() and (offered := next(filter(None, found), None)):
            raise SettingError(
                f"Model {model.name} offers only {data.level}s that the data lacks, such as "
                f"{offered[0].id!r:.60}. A Candidate takes an id, not a name or a row."
            )
        ranked = Ranked(*lists[:2]).cut(distinct)

    finished = {}
    for pool, block in zip(distinct, ranked, strict=True):
        lists = _mark_fallback(block)
        if pipeline.reorders(model, data.level, query):
            longest = replace(
                query, n=max(n for n, p in zip(sizes, pools, strict=True) if p == pool)
            )
            found = [
                pipeline.finish(
                    _to_candidates(Lists(*columns), data),
                    model,
                    view,
                    _for_user(longest, view, user),
                )
                for user, *columns in zip(users, *lists, strict=True)
            ]
            finished[pool] = _to_lists(found, data, longest.n)
        else:
            finished[pool] = _fill(lists, data, rows if query.fallback else rows[:0])
    return [
        Lists(*(array[:, :n] for array in finished[pool]))
        for n, pool in zip(sizes, pools, strict=True)
    ]


def _for_user(query: Query, view: MemoryView, user: str) -> Query:
    profile = view.profile(user)
    assert profile is not None
    return replace(query, user=user, level=view.level, profile=profile)


def _mark_fallback(ranked: Ranked) -> Lists:
    is_fallback = False if ranked.is_fallback is None else ranked.is_fallback[:, None]
    return Lists(ranked.items.copy(), ranked.scores, (ranked.items >= 0) & is_fallback)


def _fill(lists: Lists, data: Dataset, rows: NDArray) -> Lists:
    """`pipeline.finish` on arrays, where all it would do is fill the short lists of `rows`."""
    for at in np.flatnonzero(lists.items[: len(rows), -1] < 0).tolist():
        items = lists.items[at]
        length = int(np.count_nonzero(items >= 0))
        taken = np.concatenate([take_row(data.excluded, rows[at])[0], items[:length]])
        fill = data.most_heard(taken, len(items) - length)
        items[length : length + len(fill)] = fill
        lists.fallback[at, length : length + len(fill)] = True
    return lists


def _to_candidates(one: Lists, data: Dataset) -> list[Candidate]:
    rows = one.items[one.items >= 0]
    columns = (column.tolist() for column in (rows, one.scores, data.listeners[rows], one.fallback))
    return [
        Candidate(data.items.ids[row], score, [], listeners, fallback)
        for row, score, listeners, fallback in zip(*columns, strict=False)
    ]


def _to_lists(found: Sequence[list[Candidate]], data: Dataset, n: int) -> Lists:
    shape, rows = (len(found), n), data.items.row
    lists = Lists(np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape, bool))
    for listed, items, scores, fallback in zip(found, *lists, strict=True):
        listed = [item for item in listed if item.id in rows]
        items[: len(listed)] = [rows[item.id] for item in listed]
        scores[: len(listed)] = [item.score for item in listed]
        fallback[: len(listed)] = [item.fallback for item in listed]
    return lists
