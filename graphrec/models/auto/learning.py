"""Fitting the ranker's network: Adam on a softmax loss over each list.

scikit-learn's networks have only pointwise losses, which rank worse and take longer to settle.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from graphrec.data.vocabulary import Vocabulary
from graphrec.models.auto.examples import Examples
from graphrec.models.auto.ranker import LAYERS, Ranker

_EPOCHS = 6
_FEWEST_STEPS = 200
_LISTS_A_STEP = 16
_RATE = 0.01
_WARM_UP = 20  # steps
_PENALTY = 0.25  # divided by the root of the number of lists
# Random folds join the cuts by time only where those are few, and then a trend needs more proof.
_CAUTION = 8  # times the penalty, for a feature that some folds lack
_POSITIVES_FOR_FULL_WEIGHT = 2500


def learn_ranker(examples: Sequence[Examples], seed: int) -> Ranker:
    """The ranker for these lists."""
    names = Vocabulary({name for part in examples for name in part.names})
    features, ranges, scales = _standardise(examples, names)
    labels, offsets, weights = (
        np.concatenate([getattr(part, name) for part in examples]).astype(np.float32)
        for name in ("labels", "offsets", "weights")
    )
    weights /= (weights * labels.sum(axis=1)).mean()

    random, count = np.random.default_rng(seed), len(labels)
    network = _Network([len(names), *LAYERS, 1], _PENALTY / math.sqrt(count), random)
    everywhere = set(names.ids).intersection(*(part.names for part in examples))
    network.penalties[0][names.rows(sorted(set(names.ids) - everywhere))] *= _CAUTION
    steps = max(_EPOCHS * count // _LISTS_A_STEP, _FEWEST_STEPS)
    epochs = [random.permutation(count) for _ in range(steps * _LISTS_A_STEP // count + 1)]
    order = np.concatenate(epochs)[: steps * _LISTS_A_STEP].reshape(steps, -1)
    for step, lists in enumerate(order, 1):
        network.find_gradient(features[lists], labels[lists] * weights[lists, None], offsets[lists])
        network.descend(_RATE * min(step / _WARM_UP, 1) * (1 - step / (steps + 1)), step)

    layers = [layer.T.astype(np.float64) for layer in network.layers]
    # Fold the standardisation into the first layer.
    layers[0][:, :-1] *= scales
    layers[0][:, -1] -= layers[0][:, :-1] @ ranges[1]
    weight = min(math.sqrt(labels.sum() / _POSITIVES_FOR_FULL_WEIGHT), 1.0)
    return Ranker(names, ranges, layers, weight)


def _standardise(
    examples: Sequence[Examples], names: Vocabulary
) -> tuple[NDArray, NDArray, NDArray]:
    """All lists' features at mean 0 and variance 1, their ranges, and what each was scaled by.

    A feature that a fold lacks, as random folds lack trends, is its mean there.
    """
    sums, ranges = np.zeros((3, len(names))), np.zeros((3, len(names)), np.float32)
    ranges[0], ranges[2] = np.inf, -np.inf
    for part in examples:
        at, rows = names.rows(part.names), part.features[part.offsets >= -1]
        ranges[0, at] = np.minimum(ranges[0, at], rows.min(axis=0))
        ranges[2, at] = np.maximum(ranges[2, at], rows.max(axis=0))
        sample = rows[::5].astype(np.float64)
        sums[:, at] += np.ones(len(at)) * len(sample), sample.sum(axis=0), (sample**2).sum(axis=0)
    ranges[1] = mean = sums[1] / sums[0]
    deviation = np.sqrt(np.maximum(sums[2] / sums[0] - mean**2, 0))
    scales = (1 / (deviation + 1e-3)).astype(np.float32)

    ends = np.cumsum([0, *(len(part.labels) for part in examples)])
    features = np.zeros((ends[-1], examples[0].labels.shape[1], len(names)), np.float32)
    for part, (first, stop) in zip(examples, pairwise(ends), strict=True):
        at = names.rows(part.names)
        columns = slice(None) if len(at) == len(names) else at
        features[first:stop, :, columns] = (part.features - ranges[1, at]) * scales[at]
    return features, ranges, scales


class _Network:
    """Layers of (inputs, then the bias) × units, which are views of one vector."""

    def __init__(self, sizes: Sequence[int], penalty: float, random: np.random.Generator) -> None:
        shapes = [(inputs + 1, units) for inputs, units in pairwise(sizes)]
        ends = np.cumsum([*map(math.prod, shapes)])
        vectors = np.zeros((5, ends[-1]), np.float32)
        self._weights, self._gradient, self._penalties, self._mean, self._square = vectors
        self.layers, self._slopes, self.penalties = (
            [*map(np.reshape, np.split(vector, ends[:-1]), shapes)] for vector in vectors[:3]
        )
        for layer in self.layers:
            layer[:-1] = random.normal(0, (len(layer) - 1) ** -0.5, layer[:-1].shape)
        self._penalties[:] = penalty * (self._weights != 0)  # biases are free

    def find_gradient(self, features: NDArray, targets: NDArray, offsets: NDArray) -> None:
        """Of the cross-entropy between each list's `targets` and the softmax of its scores."""
        units = [features.reshape(-1, features.shape[2])]
        for layer in self.layers:
            sums = units[-1] @ layer[:-1]
            sums += layer[-1]
            units.append(np.maximum(sums, 0, out=sums) if layer.shape[1] > 1 else sums)
        scores = units.pop().reshape(targets.shape) + offsets
        shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        shares *= targets.sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
        errors = ((shares - targets) / len(targets)).reshape(-1, 1)
        ones = np.ones(len(errors), np.float32)
        for layer, slope in zip(self.layers[::-1], self._slopes[::-1], strict=True):
            inputs = units.pop()
            slope[:-1], slope[-1] = inputs.T @ errors, ones @ errors
            if units:
                errors = np.dot(errors, layer[:-1].T)
                errors *= inputs > 0

    def descend(self, rate: float, step: int) -> None:
        """One step of Adam."""
        gradient = self._gradient + self._penalties * self._weights
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rate *= math.sqrt(1 - 0.99**step)
        self._weights -= rate * self._mean / (np.sqrt(self._square) + 1e-8)
        # The weights of a dead unit shrink toward subnormal numbers, which are very slow.
        self._weights[np.abs(self._weights) < 1e-12] = 1e-12
