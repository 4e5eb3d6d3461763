"""From a model's scores to finished lists: discovery, the popular fill and variety of artists.

`rank_lists` (matrices) and `serve_list` (graph) take the same steps through the same functions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from graphrec.errors import SettingError
from graphrec.models.base import Fitted, Model, Ranked
from graphrec.models.popular import most_heard, popularity
from graphrec.models.rescaling import friend_factor
from graphrec.models.walk import Candidate, Walk
from graphrec.profile import Profile
from graphrec.vocabulary import Level

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from graphrec.models.dataset import Dataset

LONGEST_LIST = 100_000
# Reordering steps choose from at least this many of the model's best.
POOL = 200


@dataclass(frozen=True)
class Ask:
    """What a listener chooses at query time."""

    beta: float = 0.0
    discover: float = 0.0
    fallback: bool = True

    def check(self, model: Model, n: int) -> None:
        friend_factor(self.beta)
        if self.beta and not model.takes_beta:
            raise SettingError(
                f"Model {model.name} has no place for friends, so β must be 0. "
                "Use auto or a user-based model."
            )
        if not 0 <= self.discover <= 1:
            raise SettingError(f"--discover must be from 0 to 1, not {self.discover:g}.")
        check_length(n)


class Lists(NamedTuple):
    """users × n. A short row ends in item -1."""

    items: NDArray
    scores: NDArray
    fallback: NDArray


def check_length(n: int) -> None:
    if not 1 <= n <= LONGEST_LIST:
        raise SettingError(f"The length of a list must be from 1 to {LONGEST_LIST:,}, not {n}.")


def rank_lists(
    model: Model, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], ask: Ask
) -> list[Lists]:
    """For a block of users, one `Lists` a size."""
    ask.check(model, max(sizes))
    pools = [_pool(model, data.level, n, ask) for n in sizes]
    distinct = sorted(set(pools))
    finished = {
        pool: _finished(model, data, rows, ranked, ask)
        for pool, ranked in zip(
            distinct, model.rank_each(data, fitted, rows, distinct, ask.beta), strict=True
        )
    }
    return [
        Lists(*(array[:, :n] for array in finished[pool]))
        for n, pool in zip(sizes, pools, strict=True)
    ]


def serve_list(model: Model, walk: Walk, profile: Profile, n: int, ask: Ask) -> list[Candidate]:
    ask.check(model, n)
    pool = _pool(model, walk.level, n, ask)
    found = model.serve(walk, profile, pool, ask.beta)
    if ask.discover and found:
        listeners = [item.listeners for item in found]
        order, factors = _discovery([item.score for item in found], listeners, ask.discover)
        for item, factor in zip(found, factors.tolist(), strict=True):
            item.score *= factor
            for reason in item.because:
                reason.contribution *= factor
        found = [found[place] for place in order]
    if ask.fallback and len(found) < pool:
        taken = [*profile.excluded, *(item.id for item in found)]
        found += [
            Candidate(
                item.id, item.name, item.listeners, 0.0, [popularity(item.listeners, 0.0)], True
            )
            for item in walk.popular(taken, pool - len(found))
        ]
    if per_artist := _per_artist(model, walk.level):
        artists = walk.artists_of([item.id for item in found])
        order = _varied([artists.get(item.id) for item in found], per_artist)
        found = [found[place] for place in order]
    found = found[:n]
    for item in found:
        # Sums differ in their last digits from store to store.
        item.because.sort(key=lambda reason: (-float(f"{reason.contribution:.9g}"), reason.id))
    return found


def _per_artist(model: Model, level: Level) -> int:
    return model.settings.per_artist if level == "song" else 0


def _pool(model: Model, level: Level, n: int, ask: Ask) -> int:
    return max(n, POOL) if ask.discover or _per_artist(model, level) else n


def _finished(model: Model, data: Dataset, rows: NDArray, ranked: Ranked, ask: Ask) -> Lists:
    import numpy as np

    lists = Lists(ranked.items.copy(), ranked.scores.copy(), np.zeros(ranked.items.shape, bool))
    items, scores, fallback = lists
    pool = items.shape[1]
    per_artist = _per_artist(model, data.level) if data.listening.artists.height else 0
    for place, length in enumerate((items >= 0).sum(axis=1).tolist()):
        found = items[place, :length]
        if ask.discover and length:
            order, factors = _discovery(scores[place, :length], data.listeners[found], ask.discover)
            scores[place, :length] = (scores[place, :length] * factors)[order]
            found[:] = found[order]
        if ask.fallback and length < pool:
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
