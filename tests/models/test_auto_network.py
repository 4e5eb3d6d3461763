"""The ranker's network."""

import numpy as np
import pytest
from scipy.special import log_softmax

from graphrec.models.auto.examples import Examples
from graphrec.models.auto.learning import _Network, learn_ranker
from graphrec.models.auto.ranker import Ranker


def test_its_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    network = _Network([4, 5, 3, 1], 0.1, random)
    for layer in network.layers:
        layer[-1] = random.normal(0, 0.3, layer.shape[1])
    features, offsets = random.normal(size=(3, 6, 4)), random.random((3, 6))
    targets = random.random((3, 6)) * (random.random((3, 6)) < 0.4)
    targets[:, -1], offsets[:, -1] = 0, -1e4  # padding
    network.find_gradient(*(part.astype(np.float32) for part in (features, targets, offsets)))
    layers = [layer.astype(np.float64) for layer in network.layers]

    def find_loss():
        units = features
        for layer in layers[:-1]:
            units = np.maximum(units @ layer[:-1] + layer[-1], 0)
        scores = (units @ layers[-1][:-1] + layers[-1][-1])[..., 0] + offsets
        return -(targets * log_softmax(scores, axis=1)).sum() / len(targets)

    loss = find_loss()
    for layer, slopes in zip(layers, network._slopes, strict=True):
        assert slopes.any()
        for at in np.ndindex(layer.shape):
            layer[at] += 1e-7
            assert slopes[at] == pytest.approx((find_loss() - loss) / 1e-7, abs=1e-4)
            layer[at] -= 1e-7


def test_a_stored_ranker_follows_the_feature_that_tells_whatever_its_scale():
    features = np.random.default_rng(0).normal((0, 500), (100, 0.1), (200, 10, 2)).astype("f4")
    labels = features[..., 1] == features[..., 1].max(axis=1, keepdims=True)
    examples = Examples(["noise", "signal"], features, labels, np.zeros((200, 10)), np.ones(200))
    ranker = Ranker.from_arrays(learn_ranker([examples], 0).to_arrays())
    table = ranker.tabulate(dict(zip(examples.names, features.reshape(-1, 2).T, strict=True)), 2000)
    assert (ranker.score(table).reshape(200, 10).argmax(1) == labels.argmax(1)).mean() > 0.85


def test_where_few_folds_show_trends_a_real_one_counts_and_chance_ones_are_damped():
    random = np.random.default_rng(0)
    names = ["taste", "trend", *(f"whim{n}" for n in range(10))]

    def make_fold(lists, width):
        features = random.normal(size=(lists, 10, len(names))).astype("f4")
        liking = features[..., 0] + features[..., 1] + random.gumbel(size=(lists, 10))
        labels = liking == liking.max(axis=1, keepdims=True)
        offsets, weights = np.zeros((lists, 10)), np.ones(lists)
        return Examples(names[:width], features[..., :width], labels, offsets, weights)

    ranker = learn_ranker([make_fold(100, len(names)), make_fold(900, 1)], 0)

    def find_spread(varied):
        table = ranker.tabulate({name: random.normal(size=500) for name in varied}, 500)
        return ranker.score(table).std()

    assert find_spread(["trend"]) > 0.35
    assert find_spread(names[2:]) < 0.27
