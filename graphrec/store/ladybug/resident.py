"""A quicker traversal of the embedded store, for a process that stays up.

Cypher sums over the file's own row numbers, and the items' ids and names are kept in memory.
Reading them all once would not pay in a command that makes one list.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from graphrec.models.view import Reached
from graphrec.similarity.ties import rounded
from graphrec.store import schema
from graphrec.store.queries import query
from graphrec.store.view import CypherView, seeds_of

Catalogue = dict[int, tuple[str, str, int]]  # offset → id, name, listeners


class ResidentWalk(CypherView):
    def _sum_in_cypher(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        items, barred, blanks = self._catalogue(), set(excluded), schema.blanks_of(self.level)
        most = 1 << (limit + len(barred)).bit_length()
        while True:
            text = query("ladybug/heard_by_offset", most=str(most), **blanks)
            rows = self.session.rows(text, seeds=seeds_of(weights))
            levels = rounded(np.array([score for _, score, _ in rows], float)).tolist()
            best = sorted(
                (-level, -listeners, key, name, score, via)
                for level, (offset, score, via) in zip(levels, rows, strict=True)
                for key, name, listeners in [items[offset]]
                if key not in barred
            )[:limit]
            # Cypher cut ties at random, so the cut must lie below the last item that we keep.
            if len(rows) < most or levels[-1] < -best[-1][0]:
                return [
                    Reached(key, name, -listeners, score, {user: weights[user] for user in via})
                    for _, listeners, key, name, score, via in best
                ]
            most *= 4

    def _catalogue(self) -> Catalogue:
        def read() -> tuple[object, Catalogue]:
            rows = self.session.rows(query("ladybug/item_offsets", **schema.blanks_of(self.level)))
            return state, {offset: (key, name or key, count) for offset, key, name, count in rows}

        # Offsets hold for one file, and each open file has its own state object. That is kept
        # with the catalogue, so that no other can get its id.
        state = self.session.state
        return self._cache.get(("offsets", self.level), id(state), read)[1]
