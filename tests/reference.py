"""The formulas, plainly and slowly, with nothing of graphrec's in them."""

import math
from collections import Counter, defaultdict


def _key(value):
    return -float(f"{value:.9g}")


def _nearest(similarities, k):
    ranked = sorted((-_key(w), other) for other, w in similarities.items() if w > 0)
    ranked.sort(key=lambda pair: (-pair[0], pair[1]))
    return {other: similarities[other] for _, other in ranked[: None if k == "all" else k]}


class Reference:
    def __init__(self, plays, friendships=()):
        """`plays` is {user: {item: count}}."""
        self.plays = defaultdict(dict, plays)
        self.listeners = defaultdict(set)
        for user, items in plays.items():
            for item in items:
                self.listeners[item].add(user)
        self.friends = defaultdict(set)
        for one, other in friendships:
            self.friends[one].add(other)
            self.friends[other].add(one)

    @classmethod
    def of(cls, listening, level):
        plays = defaultdict(dict)
        for user, item, count in listening.plays(level).iter_rows():
            plays[user][item] = count
        return cls(plays, listening.friendships.iter_rows())

    def taste(self, u, v, alpha=0.5, counts=False, shrink=0):
        one, other = (
            {item: count if counts else 1 for item, count in self.plays[user].items()}
            for user in (u, v)
        )
        shared = sum(count * other.get(item, 0) for item, count in one.items())
        own, theirs = (sum(count**2 for count in row.values()) for row in (one, other))
        return shared and shared / (own**alpha * theirs ** (1 - alpha) + shrink)

    def user(self, u, n, beta=0, q=3, neighbours=100, score="sum", friends="default", **taste):
        others = (set(self.plays) | self.friends[u]) - {u}
        alike = {v: self.taste(u, v, **taste) for v in others}
        weights = _nearest(alike, neighbours)
        k = 10 * math.log((1 + beta) / (1 - beta))
        if k > 1 or friends == "paper":
            positive = [w for w in (*weights.values(), *map(alike.get, self.friends[u])) if w > 0]
            floor = min(positive) / 2 if positive and friends != "paper" else 1
            weights |= {v: k * (alike[v] or floor) for v in self.friends[u]}
        scores = Counter()
        for v, weight in _nearest(weights, "all").items():
            if score == "grow" and len(scores) >= n:
                break
            for item in self.plays[v].keys() - self.plays[u].keys():
                scores[item] += 1 if score == "grow" else weight**q
        return self._list(u, scores, n)

    def item(self, u, n, alpha=0.5, q=1, neighbours=100, shrink=0):
        scores = Counter()
        for known in self.plays[u]:
            theirs = self.listeners[known]
            alike = {
                item: len(theirs & mine)
                / (len(mine) ** alpha * len(theirs) ** (1 - alpha) + shrink)
                for item, mine in self.listeners.items()
                if item != known
            }
            for item, weight in _nearest(alike, neighbours).items():
                scores[item] += weight**q
        return self._list(u, scores, n)

    def popular(self, u, n):
        return self._list(u, {item: len(users) for item, users in self.listeners.items()}, n)

    def _list(self, u, scores, n):
        """(item, score) pairs. Items that scored nothing fill the list, the most heard first."""
        unknown = self.listeners.keys() - self.plays[u].keys()
        order = sorted(unknown, key=lambda i: (_key(scores.get(i, 0)), -len(self.listeners[i]), i))
        return [(item, scores.get(item, 0)) for item in order[:n]]
