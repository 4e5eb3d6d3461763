"""The people, items, tags, places and trends behind recommendations, with their shares."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.data.play_times import MONTH
from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.listing import Stage
from graphrec.models.auto.rows import Rows, max_at, sum_at, to_sort_keys
from graphrec.models.auto.view_reader import ViewReader
from graphrec.models.fitted import Entries
from graphrec.models.popular import popular_reason
from graphrec.models.trends import rising_reason, to_when
from graphrec.models.view import Candidate
from graphrec.results import Reason, describe_strangers
from graphrec.similarity.ties import round_scores

_NAMED_NEIGHBOURS = 15
# What a reason names. `_NEW_FRIEND` is one whom the build never saw, and `_STRANGERS` is a count.
_USER, _NEW_FRIEND, _ITEM, _TAG, _REGION, _RISING, _STRANGER, _STRANGERS = range(8)


class _Causes(NamedTuple):
    """One kind's reasons: which of the chosen each is for, what it names, and its weight."""

    chosen: NDArray
    keys: NDArray  # from `_to_keys`
    weights: NDArray


class Explainer:
    """Explains some candidates of one stage. `today` is None unless the build has trends."""

    def __init__(
        self, stage: Stage, chosen: NDArray, reader: ViewReader, today: float | None
    ) -> None:
        self._stage, self._chosen, self._reader, self._today = stage, chosen, reader, today
        self._evidence: Evidence = stage.scoring.evidence
        self._index = np.full(self._evidence.count, -1)
        self._index[chosen] = np.arange(len(chosen))

    def explain(self, items: Sequence[Candidate], friends: Rows, name_strangers: bool) -> None:
        """Give each item its reasons, the largest first. They add up to its score.

        `items` are in the order of the chosen, which must rise. `friends` has a row for each
        listener of the stage.
        """
        keys, shares = self._share_out(np.array([item.score for item in items]))
        whens, at, named = self._date_finds(keys), keys >> 36, keys & (2**36 - 1)
        owners = self._evidence.owners[self._chosen[at]]
        # A friend's key has the friend's row, and no other kind of reason has so low a one.
        is_friend = friends.find(owners.searchsorted(np.arange(len(friends) + 1)), named) >= 0
        is_stranger = (named >> 32 == _USER) & ~is_friend
        if name_strangers:
            named[is_stranger] |= _STRANGER << 32
        else:
            counts = np.bincount(at[is_stranger], minlength=len(items))
            sums, counted = sum_at(at, shares * is_stranger, len(items)), np.flatnonzero(counts)
            undated = np.full(len(counted), "", object)
            more = counted, _to_keys(_STRANGERS, counts[counted]), sums[counted], undated
            at, named, shares, whens = (
                np.concatenate([column[~is_stranger], added])
                for column, added in zip((at, named, shares, whens), more, strict=True)
            )
        order = np.lexsort((-round_scores(shares), at))
        listed = named[order].tolist()
        labels = {key: self._label(key) for key in set(listed)}
        parts = zip(listed, shares[order].tolist(), whens[order].tolist(), strict=True)
        reasons = [Reason(*labels[key], share, when) for key, share, when in parts]
        ends = at[order].searchsorted(np.arange(len(items) + 1)).tolist()
        rows = self._evidence.rows[self._chosen].tolist()
        for item, row, (first, stop) in zip(items, rows, pairwise(ends), strict=True):
            item.because = reasons[first:stop] or [self._explain_fallback(item, row)]

    def _explain_fallback(self, item: Candidate, row: int) -> Reason:
        trends, listeners = self._evidence.artifacts.trends, item.listeners or 0
        if trends:
            return trends.explain_place(row, listeners, item.score)
        return popular_reason(listeners, item.score)

    def _share_out(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        """A sorted key for each chosen candidate's each reason, and its contribution."""
        # In the order of `scoring.KINDS`.
        kinds = (
            self._taste(),
            self._items(),
            self._tags(),
            self._friends(),
            self._places(),
            self._time(),
        )
        chosen, named, weights = map(np.concatenate, zip(*kinds, strict=True))
        cells = chosen + len(scores) * np.arange(len(kinds)).repeat([len(k.keys) for k in kinds])
        totals = sum_at(cells, weights, len(kinds) * len(scores)).reshape(len(kinds), -1)
        shares = self._stage.scoring.attribute(
            self._chosen, totals > 0, self._stage.boosts[self._chosen]
        )
        scales = shares * scores / np.maximum(totals, 1e-300)
        # A friend may be a neighbour too, and is then one reason.
        keys, at = np.unique(chosen << 36 | named, return_inverse=True)
        return keys, sum_at(at, weights * scales.take(cells), len(keys))

    def _label(self, key: int) -> tuple[str, str, str]:
        """The kind, id and name of a reason. The pipeline knows the names of items and places."""
        artifacts, what, row = self._evidence.artifacts, key >> 32, key & (2**32 - 1)
        if what == _ITEM:
            return self._reader.level, artifacts.items.ids[row], ""
        if what in (_USER, _NEW_FRIEND, _STRANGER):
            user = (self._reader.friends if what == _NEW_FRIEND else artifacts.users.ids)[row]
            return "neighbour" if what == _STRANGER else "friend", user, user
        if what == _STRANGERS:
            return "neighbour", "", describe_strangers(row)
        if what == _TAG:
            return "tag", artifacts.tag_names.ids[row], artifacts.tag_names.ids[row]
        if what == _REGION:
            return "place", artifacts.regions.ids[row], ""
        rising = rising_reason(0)
        return rising.kind, rising.id, rising.name

    def _select(self, links: Entries) -> tuple[NDArray, NDArray, NDArray]:
        """The links to the chosen: where each is among the links, its source, and its target."""
        targets = self._index[links.columns]
        at = np.flatnonzero(targets >= 0)
        return at, links.source[at], targets[at]

    def _taste(self) -> _Causes:
        """The close neighbours who heard it or, failing those, the closest who did."""
        neighbours = self._evidence.neighbours
        _, source, chosen = self._select(self._evidence.by_neighbours)
        places = source - neighbours.starts[neighbours.owners[source]]
        closeness = len(neighbours.columns) - source
        is_closest = closeness == max_at(chosen, closeness, len(self._chosen))[chosen]
        kept = (places < _NAMED_NEIGHBOURS) | is_closest
        users, weights = neighbours.columns[source[kept]], neighbours.values[source[kept]] ** 2
        return _Causes(chosen[kept], _to_keys(_USER, users), weights)

    def _items(self) -> _Causes:
        history = self._evidence.batch.history
        at, source, chosen = self._select(self._evidence.by_history)
        weights = self._evidence.cosines[at] * history.values[source]
        return _keep_largest(_Causes(chosen, _to_keys(_ITEM, history.columns[source]), weights), 3)

    def _tags(self) -> _Causes:
        """Tags that the candidate has in common with the user's items."""
        evidence, tags = self._evidence, self._evidence.artifacts.tags
        if tags is None:
            return _NONE
        sizes = np.bincount(evidence.owners[self._chosen], minlength=len(evidence.batch))
        offered = Rows.of_sizes(sizes, evidence.rows[self._chosen], self._chosen)
        taste = evidence.liked_tags
        chosen, at, weights = offered.link(tags, taste)
        keys = _to_keys(_TAG, taste.columns[at])
        return _keep_largest(_Causes(chosen, keys, weights * taste.values[at]), 2)

    def _friends(self) -> _Causes:
        batch = self._evidence.batch
        _, source, chosen = self._select(self._evidence.by_friends)
        friends = batch.friends.columns[source]
        users = batch.friend_users[friends]
        keys = np.where(users >= 0, _to_keys(_USER, users), _to_keys(_NEW_FRIEND, friends))
        return _Causes(chosen, keys, np.ones(len(keys)))

    def _places(self) -> _Causes:
        """The user's state or country, if others there heard it; else the people nearby who did."""
        evidence, batch = self._evidence, self._evidence.batch
        if not (len(batch.nearby.columns) or batch.regions.max() >= 0):
            return _NONE
        state, country = evidence.local_listeners[:, self._chosen] > 0
        local = np.flatnonzero(state | country)
        regions = batch.regions[evidence.owners[self._chosen[local]], 1 - state[local]]
        _, source, chosen = self._select(evidence.by_nearby)
        kept = ~(state | country)[chosen]
        users = batch.nearby.columns[source[kept]]
        keys = np.concatenate([_to_keys(_REGION, regions), _to_keys(_USER, users)])
        return _Causes(np.concatenate([local, chosen[kept]]), keys, np.ones(len(keys)))

    def _time(self) -> _Causes:
        trends = self._evidence.artifacts.trends
        if not (trends and self._today and trends.is_fresh(self._today)):
            return _NONE
        chosen = np.flatnonzero(trends.rising[self._evidence.rows[self._chosen]])
        return _Causes(chosen, _to_keys(_RISING, chosen * 0), np.ones(len(chosen)))

    def _date_finds(self, keys: NDArray) -> NDArray:
        """For each reason, its `when`: how lately that friend first heard the item."""
        evidence, whens = self._evidence, np.full(len(keys), "", object)
        if self._today and len(evidence.known_friends.columns):
            at, source, chosen = self._select(evidence.friends_finds)
            days, users = evidence.friends_finds.values[at], evidence.known_friends.columns[source]
            wanted = chosen.astype(np.int64) << 36 | _to_keys(_USER, users)
            is_find = (days >= evidence.artifacts.settled[users]) & (days > self._today - MONTH)
            finds = np.flatnonzero(is_find & np.isin(wanted, keys))
            items = evidence.rows[self._chosen[chosen[finds]]]
            finds = finds[self._reader.confirm_finds(users[finds], items, days[finds])]
            whens[keys.searchsorted(wanted[finds])] = to_when(self._today - days[finds])
        return whens


_NONE = _Causes(np.empty(0, int), np.empty(0, np.int64), np.empty(0))


def _to_keys(what: int, rows: NDArray) -> NDArray:
    return what << 32 | rows.astype(np.int64)


def _keep_largest(causes: _Causes, count: int) -> _Causes:
    chosen, rows = causes.chosen, causes.keys.astype(np.int32)
    left = to_sort_keys(causes.weights.astype(np.float32), rows)
    size = chosen.max(initial=0) + 1
    for _ in range(count):
        left *= left != max_at(chosen, left, size)[chosen]
    kept = np.flatnonzero(left == 0)
    return _Causes(*(column[kept] for column in causes))
