import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from sklearn import metrics as sk

from graphrec.data.metrics import METRICS, find_hits
from graphrec.evaluation.statistics import compare_with_best, estimate_interval, group_users

ITEMS = 12


def measured(lists, truths, n, unseen=0):
    truth = csr_array([[item in wanted for item in range(ITEMS)] for wanted in truths])
    hits = find_hits(np.array(lists), truth)
    held = np.array([len(wanted) + unseen for wanted in truths])
    return {name: metric(hits, held, n).tolist() for name, metric in METRICS.items()}


@given(
    st.lists(
        st.tuples(st.permutations(range(ITEMS)), st.sets(st.integers(0, ITEMS - 1), min_size=1)),
        min_size=1,
        max_size=4,
    ),
    st.integers(1, ITEMS),
)
def test_metrics_equal_scikit_learns(users, n):
    ours = measured(*zip(*users, strict=True), n)
    for user, (ranking, wanted) in enumerate(users):
        relevant = np.array([item in wanted for item in ranking])
        scores, listed = -np.arange(ITEMS), np.arange(ITEMS) < n
        hits, possible = relevant[:n].sum(), min(n, len(wanted))
        # scikit-learn divides by the hits that it is shown; equation 10, by those possible.
        precisions = hits and hits * sk.average_precision_score(relevant[:n], scores[:n])
        assert {name: values[user] for name, values in ours.items()} == pytest.approx(
            {
                "ndcg": sk.ndcg_score([relevant], [scores], k=n),
                "map": precisions / possible,
                "precision": sk.precision_score(relevant, listed),
                "recall": sk.recall_score(relevant, listed),
                "accuracy": hits / possible,
            }
        )


def test_a_list_of_nothing_but_hits_has_an_ndcg_of_exactly_one():
    assert measured([[2, 3, 1]], [{1, 2, 3}], 2)["ndcg"] == [1.0]


def test_the_end_of_a_short_list_is_no_hit_and_precision_still_divides_by_n():
    found = measured([[0, 1], [3, -1]], [{ITEMS - 1}, {3}], 2)
    assert found["precision"] == [0, 0.5]


def test_an_item_that_training_never_saw_is_a_miss():
    assert measured([[0, 1]], [{0}], 2, unseen=1)["recall"] == [0.5]
    assert measured([[0, 1]], [set()], 2, unseen=1) == {name: [0] for name in METRICS}


def test_intervals_and_paired_tests_equal_scipys():
    random = np.random.default_rng(0)
    best = random.uniform(0.3, 0.7, 40)
    near, far = (best + random.normal(shift, 0.05, 40) for shift in (-0.02, -0.04))
    tests = compare_with_best({"near": near, "best": best, "far": far})
    theirs = {"near": stats.ttest_rel(near, best), "far": stats.ttest_rel(far, best)}

    assert estimate_interval(best) == pytest.approx(
        stats.ttest_1samp(best, 0).confidence_interval()
    )
    assert tests.keys() == theirs.keys()
    for name, test in tests.items():
        assert (test.best, test.p) == ("best", pytest.approx(theirs[name].pvalue))
        assert test.interval == pytest.approx(theirs[name].confidence_interval())
    assert tests["far"].p_holm == pytest.approx(2 * tests["far"].p)
    assert tests["near"].p_holm == pytest.approx(tests["near"].p)


def test_equal_models_and_single_users_give_no_false_certainty():
    same = np.array([0.2, 0.4])
    assert compare_with_best({"a": same, "b": same})["b"].p == 1
    assert compare_with_best({"a": same[1:], "b": same[:1]})["b"].p is None
    assert estimate_interval(same[:1]) is None


def test_groups_halve_the_users_who_have_a_history():
    found = group_users(np.array([0, 1, 2, 30, 40]), np.array([0, 4, 1, 3, 2]))
    assert {name: np.flatnonzero(mask).tolist() for name, mask in found.items()} == {
        "light": [1, 2],
        "heavy": [3, 4],
        "niche": [2, 4],
        "mainstream": [1, 3],
        "new": [0],
    }
