"""From a model's scores to finished lists: discovery, the popular fill and variety of artists.

`rank_lists` (matrices) and `serve_list` (graph) take the same steps through the same functions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.models.base import Fitted, Model, Ranked
from graphrec.models.popular import most_heard, popularity
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from graphrec.data.dataset import Dataset

# Reordering steps choose from at least this many of the model's best.
POOL = 200


class Lists(NamedTuple):
    """users × n. A short row ends in item -1."""

    items: NDArray
    scores: NDArray
    fallback: NDArray


def rank_lists(
    model: Model, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
) -> list[Lists]:
    """For a block of users, one `Lists` a size."""
    model.check(query)
    pools = [_pool(model, data.level, n, query) for n in sizes]
    distinct = sorted(set(pools))
    finished = {
        pool: _finished(model, data, rows, ranked, query)
        for pool, ranked in zip(
            distinct, model.rank_each(data, fitted, rows, distinct, query.beta), strict=True
        )
    }
    return [
        Lists(*(array[:, :n] for array in finished[pool]))
        for n, pool in zip(sizes, pools, strict=True)
    ]


def serve_list(
    model: Model, view: GraphView, profile: Profile, n: int, query: Query
) -> list[Candidate]:
    model.check(query)
    pool = _pool(model, view.level, n, query)
    found = model.serve(view, profile, pool, query.beta)
    if query.discover and found:
        listeners = [item.listeners for item in found]
        order, factors = _discovery([item.score for item in found], listeners, query.discover)
        for item, factor in zip(found, factors.tolist(), strict=True):
            item.score *= factor
            for reason in item.because:
                reason.contribution *= factor
        found = [found[place] for place in order]
    if query.fallback and len(found) < pool:
        taken = [*profile.excluded, *(item.id for item in found)]
        found += [
            Candidate(
                item.id, item.name, item.listeners, 0.0, [popularity(item.listeners, 0.0)], True
            )
            for item in view.popular(taken, pool - len(found))
        ]
    if per_artist := _per_artist(model, view.level):
        artists = view.artists_of([item.id for item in found])
        order = _varied([artists.get(item.id) for item in found], per_artist)
        found = [found[place] for place in order]
    found = found[:n]
    for item in found:
        # Sums differ in their last digits from store to store.
        item.because.sort(key=lambda reason: (-float(f"{reason.contribution:.9g}"), reason.id))
    return found


def _per_artist(model: Model, level: Level) -> int:
    return model.settings.per_artist if level == "song" else 0


def _pool(model: Model, level: Level, n: int, query: Query) -> int:
    return max(n, POOL) if query.discover or _per_artist(model, level) else n


def _finished(model: Model, data: Dataset, rows: NDArray, ranked: Ranked, query: Query) -> Lists:
    import numpy as np

    lists = Lists(ranked.items.copy(), ranked.scores.copy(), np.zeros(ranked.items.shape, bool))
    items, scores, fallback = lists
    pool = items.shape[1]
    per_artist = _per_artist(model, data.level) if data.listening.artists.height else 0
    for place, length in enumerate((items >= 0).sum(axis=1).tolist()):
        found = items[place, :length]
        if query.discover and length:
            order, factors = _discovery(
                scores[place, :length], data.listeners[found], query.discover
            )
            scores[place, :length] = (scores[place, :length] * factors)[order]
            found[:] = found[order]
        if query.fallback and length < pool:
            fill = most_heard(data, rows[place], pool - length, found)
            items[place, length : length + len(fill)] = fill
            fallback[place, length : length + len(fill)] = True
            length += len(fill)
        if per_artist:
            artists = data.artist_of[items[place, :length]].tolist()
            order = _varied([None if row < 0 else row for row in artists], per_artist)
            for array in lists:
                array[place, :length] = array[place, order]
    return lists


def _discovery(
    scores: Sequence[float] | NDArray, listeners: Sequence[int] | NDArray, discover: float
) -> tuple[list[int], NDArray]:
    """The new order, and what each score is multiplied by."""
    import numpy as np

    from graphrec.similarity.ties import rounded

    factors = np.maximum(listeners, 1) ** -float(discover)
    return np.argsort(-rounded(np.asarray(scores) * factors), kind="stable").tolist(), factors


def _varied(artists: Sequence[Hashable | None], per_artist: int) -> list[int]:
    """An order in which every ten places admit `per_artist` songs by one artist."""
    waiting = list(range(len(artists)))
    order: list[int] = []
    while waiting:
        placed: Counter[Hashable] = Counter()
        ten: list[int] = []
        passed: list[int] = []
        for song in waiting:
            if len(ten) == 10:
                break
            placed[artists[song]] += 1
            admitted = artists[song] is None or placed[artists[song]] <= per_artist
            (ten if admitted else passed).append(song)
        order += ten
        waiting = passed + waiting[len(ten) + len(passed) :]
    return order
