"""The sparse rows that `auto` is made of, against dense arrays."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import rankdata

from graphrec.models.auto.rows import Rows
from graphrec.models.strength import strengths_by_row

WIDTH = 9
pytestmark = pytest.mark.parametrize("seed", range(12))


def draw(random, count):
    """Small whole numbers, so that ties abound, with some rows or all of them empty."""
    filled = random.random((count, WIDTH)) < random.choice([0, 0.3, 0.9], (count, 1))
    return (random.integers(1, 4, (count, WIDTH)) * filled).astype(np.float32)


def draw_two(seed):
    random = np.random.default_rng(seed)
    return random, draw(random, seed % 6), draw(random, seed % 6)


def to_rows(dense):
    return Rows.of(csr_array(dense))


def assert_holds(rows, dense):
    np.testing.assert_array_equal(rows.to_matrix(WIDTH).toarray(), dense)
    np.testing.assert_array_equal(rows.sizes, np.count_nonzero(dense, axis=1))


def test_arithmetic(seed):
    random, one, other = draw_two(seed)
    rows, square = to_rows(one), draw(random, WIDTH)
    assert_holds(Rows.add([rows, to_rows(other)]), one + other)
    assert_holds(rows @ csr_array(square), one @ square)
    assert_holds(rows.without(to_rows(other)), one * (other == 0))
    assert_holds(rows.where(rows.values > 1), one * (one > 1))
    assert rows.sum(rows.values) == pytest.approx(one.sum(axis=1))
    assert rows.max(rows.values) == pytest.approx(one.max(axis=1))
    assert rows.mean(rows.values) * rows.sizes == pytest.approx(one.sum(axis=1))
    assert rows.relative(rows.values) == pytest.approx(rows.values / one.max(axis=1)[rows.owners])


def test_taking_a_few_rows_or_many(seed):
    random = np.random.default_rng(seed)
    dense = draw(random, 5)
    for chosen in (random.integers(5, size=size) for size in (0, 7, 1000)):
        assert_holds(Rows.of(csr_array(dense), chosen), dense[chosen])
        assert_holds(to_rows(dense).take(chosen), dense[chosen])


def test_padding_keeps_each_filled_row_once(seed):
    dense = draw(np.random.default_rng(seed), 40 * seed)
    found = np.zeros_like(dense)
    for rows, columns, values in to_rows(dense).pad():
        assert not columns[values == 0].any()
        np.add.at(found, (rows[:, None], columns), values)
    np.testing.assert_array_equal(found, dense)


def test_the_best_go_by_value_and_then_by_rank(seed):
    random, dense, _ = draw_two(seed)
    counts, ranks = random.integers(1, WIDTH, len(dense)), random.permutation(WIDTH)
    rows = to_rows(dense)
    rows = rows.with_values(rows.values - 1)  # a stored 0 is never among the best
    for tie_rank in None, ranks:
        best = rows.best(counts, tie_rank).sort()
        for values, count, span in zip(dense, counts, best.spans, strict=True):
            order = np.lexsort((np.arange(WIDTH) if tie_rank is None else ranks, -values))
            kept = [column for column in order[:count] if values[column] > 1]
            assert [*best.columns[span]] == sorted(kept, key=lambda at: (-values[at], at))


def test_links_stay_within_one_listener(seed):
    random, one, other = draw_two(seed)
    sources, targets, edges = to_rows(one).sort(), to_rows(other).sort(), draw(random, WIDTH)
    source, target, values = sources.link(csr_array(edges), targets)
    np.testing.assert_array_equal(sources.owners[source], targets.owners[target])
    found = np.zeros((len(one), WIDTH, WIDTH))
    at = sources.owners[source], sources.columns[source], targets.columns[target]
    np.add.at(found, at, values)
    np.testing.assert_array_equal(found, (one > 0)[:, :, None] * edges * (other > 0)[:, None])


def test_strengths_are_middle_ranks_within_each_row(seed):
    rows = to_rows(draw_two(seed)[1] ** 20)
    found = strengths_by_row(rows.starts, rows.values)
    for span in rows.spans:
        plays = rows.values[span]
        assert found[span] == pytest.approx(0.5 + (rankdata(plays) - 0.5) / len(plays))


def test_sorting_breaks_ties_by_a_second_number_and_then_by_place(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([0, 1, 5, 300], seed % 6)  # NumPy sorts a long row in another way
    values, ties = random.integers(3, size=(2, sizes.sum())).astype(float)
    rows = Rows.of_sizes(sizes, ties, values)
    assert [*rows.argsort(values, ties)] == [*np.lexsort((-ties, -values, rows.owners))]
