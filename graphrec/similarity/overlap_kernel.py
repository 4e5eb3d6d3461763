"""The compiled search for nearest rows.

A row's dot products with all others are summed in an array by place. Places ascend by size, so the
k-th best similarity so far says how large a dot product must be from some place on, and most are
dismissed without a division. A row that meets many others scans the whole array, 64 places at a
time; one that meets few walks its columns again.
"""

import numpy as np

from graphrec.similarity.lanes import LANES, add_bits, at_least, clear, lowest_bit, prefetch
from graphrec.similarity.overlap_index import BITMAP_SHARE, TILE, Index, Values
from graphrec.similarity.shortlist import Shortlist, keep_best, kernel, step

SLOT_BITS = 32
_SCAN_BYTES = 64  # scanning this many bytes of sums costs as much as walking one entry again
_STRIDE = 64  # entries of a column between two looks at the floor
_AHEAD = 4  # columns between a prefetch and its use
_PREFETCHED = 96  # entries of a column; from there the processor keeps ahead by itself
_TINY = np.finfo(np.float64).tiny


@kernel
def search(
    index: Index,
    values: Values,
    sums: np.ndarray,
    largest_sum: float,
    rows: np.ndarray,
    chosen: np.ndarray,
    shortlist: Shortlist,
    found: np.ndarray,
    found_scores: np.ndarray,
) -> None:
    """For each i in `chosen`, fill line i of `found` and `found_scores` for `rows[i]`.

    An entry of `found` is the neighbour, shifted up by SLOT_BITS, and the slot of its score.
    `sums` is zero before and after. `largest_sum` is the largest value of its type, or infinity.
    `shortlist` has room for 2k + TILE.
    """
    row_starts, row_columns, starts, places, bitmap_of, bitmaps = index[:6]
    row_at, place_of, asker_size, other_size, work, shrink = index[6:]
    scores, ties, _ = shortlist
    k = found.shape[1]
    popular = np.empty(len(bitmaps), np.uint32)

    for line in chosen:
        row = rows[line]
        entries = range(row_starts[row], row_starts[row + 1])
        mine, myself = asker_size[row], place_of[row]
        scan = work[row] * _SCAN_BYTES > sums.nbytes

        bitmap_count = 0
        for entry in entries:
            if entry + 2 * _AHEAD < len(row_columns):
                prefetch(starts, row_columns[entry + 2 * _AHEAD])
                soon = starts[row_columns[entry + _AHEAD]]
                for offset in range(0, _PREFETCHED, 16):  # 16 places fill a cache line
                    prefetch(places, soon + offset)
            column = row_columns[entry]
            begin, end = starts[column], starts[column + 1]
            if values is not None:
                value, others = sums.dtype.type(values[0][entry]), values[1]
                for at in range(begin, end):
                    sums[places[at]] += value * others[at]
            elif scan and np.int64(end - begin) * BITMAP_SHARE > len(sums):
                popular[bitmap_count] = bitmap_of[column]
                bitmap_count += 1
            else:
                for at in range(begin, end):
                    sums[places[at]] += 1

        # The shortlist holds `scored` similarities with rows, then dot products with places.
        size, scored, floor = np.int64(0), np.int64(0), 0.0
        asker = mine, shrink, other_size, row_at
        if scan:
            for tile in range(0, len(sums), TILE):
                for nth in range(bitmap_count):
                    for start in range(tile, tile + TILE, LANES):
                        add_bits(sums, start, bitmaps[popular[nth], np.uint32(start // LANES)])
                if tile <= myself < tile + TILE:
                    sums[myself] = 0
                need = _need(floor * (mine * other_size[tile] + shrink), largest_sum)
                for start in range(tile, tile + TILE, LANES):
                    passed = at_least(sums, start, sums.dtype.type(need))
                    while passed:
                        place = np.uint32(start + lowest_bit(passed))
                        scores[np.uint32(size)], ties[np.uint32(size)] = sums[place], place
                        size += 1
                        passed &= passed - 1
                    clear(sums, start)
                if size >= 2 * k:
                    size, floor = _settle(shortlist, scored, size, k, floor, asker)
                    scored = size
        else:
            sums[myself] = 0
            for entry in entries:
                column = row_columns[entry]
                end = np.int64(starts[column + 1])
                for start in range(np.int64(starts[column]), end, _STRIDE):
                    need = _need(floor * (mine * other_size[places[start]] + shrink), largest_sum)
                    bound = sums.dtype.type(need)
                    for at in range(np.uint32(start), np.uint32(min(start + _STRIDE, int(end)))):
                        place = places[at]
                        total = sums[place]
                        sums[place] = 0
                        scores[np.uint32(size)], ties[np.uint32(size)] = total, place
                        size += total >= bound
                    if size >= 2 * k:
                        size, floor = _settle(shortlist, scored, size, k, floor, asker)
                        scored = size

        size, floor = _settle(shortlist, scored, size, k, floor, asker)
        for slot in range(size):
            found[line, slot] = ties[slot] << SLOT_BITS | slot
            found_scores[line, slot] = scores[slot]


@kernel
def _need(dot: float, largest_sum: float) -> float:
    """The least positive sum that is not below `dot`."""
    if largest_sum == np.inf:
        return max(dot, _TINY)
    return min(max(np.ceil(dot), 1.0), largest_sum)


@step
def _settle(
    shortlist: Shortlist,
    scored: int,
    size: int,
    k: int,
    floor: float,
    asker: tuple[float, float, np.ndarray, np.ndarray],
) -> tuple[int, float]:
    """Score the new entries and keep the best k. Returns the new size and floor."""
    scores, ties, _ = shortlist
    mine, shrink, other_size, row_at = asker
    for at in range(np.uint32(scored), np.uint32(size)):
        place = np.uint32(ties[at])
        scores[at] /= mine * other_size[place] + shrink
        ties[at] = row_at[place]
    return keep_best(shortlist, size, k, floor)


@kernel
def unpack(
    found: np.ndarray, found_scores: np.ndarray, missing: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted lines of `found`, up to the first `missing`, as (lengths, neighbours, scores)."""
    lengths = np.empty(len(found), np.int64)
    neighbours, scores = np.empty(found.size, np.int32), np.empty(found.size, np.float64)
    total = 0
    for line in range(len(found)):
        before = total
        for slot in range(found.shape[1]):
            entry = found[line, slot]
            if entry == missing:
                break
            neighbours[total] = entry >> SLOT_BITS
            scores[total] = found_scores[line, np.uint32(entry)]
            total += 1
        lengths[line] = total - before
    return lengths, neighbours[:total], scores[:total]
