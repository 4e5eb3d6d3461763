"""Figures from two independent NumPy computations. Ties explain up to 0.002."""

import pytest

from graphrec.evaluation import evaluate, reproduce
from tests.samples import from_files

HETREC = {
    "popular": (0.081, 0.056),
    "user:neighbours=all,alpha=0.5,q=3": (0.202, 0.147),
    "user:neighbours=all,alpha=0.5,q=1,counts=true": (0.176, 0.127),
    "item:neighbours=all,alpha=0,q=2": (0.199, 0.146),
    "item:neighbours=all,alpha=0.5,q=1": (0.219, 0.162),
}
# q from 1 to 5 at alpha 0, then at alpha 0.5.
MSD_ITEM = [0.083, 0.086, 0.083, 0.082, 0.081, 0.074, 0.057, 0.049, 0.046, 0.044]
MSD_USER = [0.072, 0.074, 0.070, 0.065, 0.060, 0.073, 0.080, 0.080, 0.078, 0.075]


@pytest.fixture(scope="module")
def on_hetrec(shared_data):
    folder = shared_data / "hetrec-split"
    train = from_files([folder / "train.csv", folder / "friends.csv"])
    test = from_files([folder / "test.csv"])
    return lambda specs, **options: evaluate(train, specs, test=test, **options).results


@pytest.mark.parametrize("spec", HETREC)
def test_hetrec(on_hetrec, spec):
    [result] = on_hetrec(spec, cutoffs=[10, 500])
    found = result.metrics["ndcg@10"], result.metrics["map@500"]
    assert found == pytest.approx(HETREC[spec], abs=0.002)


@pytest.mark.parametrize(
    ("beta", "default", "literal", "by_friends"),
    [
        (0.0, 0.209, 0.203, 0.679),
        (0.1, 0.210, 0.148, 0.773),
        (0.2, 0.189, 0.131, 0.886),
        (0.5, 0.173, 0.121, 0.977),
        (0.9, 0.167, 0.117, 0.999),
    ],
)
def test_friends_on_hetrec(on_hetrec, beta, default, literal, by_friends):
    spec = "user:alpha=0.5,q=3,neighbours=100,shrink=0"
    results = on_hetrec([spec, f"{spec},friends=paper"], beta=beta, cutoffs=[10])
    found = [result.metrics["ndcg@10"] for result in results]
    assert found == pytest.approx([default, literal], abs=0.002)
    # The reference has three decimals, so its rounding adds to the ties.
    assert results[0].metrics["friends@10"] == pytest.approx(by_friends, abs=0.0025)


def test_lus_tables_on_the_million_song_split(shared_data):
    found = reproduce("lu", shared_data / "msd-split").to_dict()
    assert found["table_1"]["ours"] == pytest.approx(0.023, abs=0.002)
    for name, expected in (("table_2", MSD_ITEM), ("table_3", MSD_USER)):
        assert [row["map@500"] for row in found[name]["ours"]] == pytest.approx(expected, abs=0.002)
    assert found["table_4"]["ours"] is None


def test_the_challenges_own_files_give_the_table_with_counts(shared_data):
    found = reproduce("lu", shared_data / "msd-challenge-526").to_dict()
    assert (found["protocol"], found["data"]["test_users"]) == ("given", 526)
    counted, binary = found["table_4"]["ours"][0], found["table_3"]["ours"][0]
    assert 0 < counted["map@500"] != binary["map@500"]


def test_schedls_order_on_gowalla(shared_data):
    folder = shared_data / "gowalla"
    specs = [f"{name}:score=grow,neighbours=100" for name in ("cf+geo", "cf", "geo", "random")]
    found = evaluate(
        folder / "train.csv", specs, test=folder / "test.csv", cutoffs=[10], fallback=False
    )
    precisions = [result.metrics["precision@10"] for result in found.results]
    assert precisions == sorted(set(precisions), reverse=True)
