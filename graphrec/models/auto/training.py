"""One build of `auto`: choose the parts, learn a ranker on inner folds, then fit on everything."""

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from graphrec.data.dataset import Dataset
from graphrec.models.auto.folds import TrainingQuery, inner_folds, make_training_queries
from graphrec.models.auto.hyperparameters import guess_hyperparameters, tune_hyperparameters
from graphrec.models.auto.parts import Hyperparameters, fit_parts
from graphrec.models.auto.ranker import LAYERS, Ranker
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.fitted import Fitted
from graphrec.runtime.progress import notice, task
from graphrec.runtime.threads import one_thread

_FEWEST_USERS = 15
_FEWEST_POSITIVES = 150
_POSITIVES_FOR_FULL_WEIGHT = 2500
_NEGATIVES_KEPT = 0.25
_PENALTY = 0.18
_BATCHES = (512, 512, 512, 1024, 2048, 4096, 8192)  # larger ones let the weights settle


def fit_auto(data: Dataset, settings: AutoSettings) -> Fitted:
    """The parts and the ranker. With too little data there is no ranker, and a notice."""
    with one_thread():
        hyperparameters = guess_hyperparameters(data, settings)
        learned = _train_ranker(data, settings, hyperparameters)
        if learned is None:
            if settings.lessons:
                notice(
                    "auto has too few listens to learn from, so it adds up the votes of similar "
                    f"{data.level}s and listeners, and of any friends, tags and places."
                )
            return fit_parts(data, settings, hyperparameters._replace(als=None))
        hyperparameters, ranker = learned
        fitted = fit_parts(data, settings, hyperparameters)
    fitted.arrays |= ranker.to_arrays()
    return fitted


def _train_ranker(
    data: Dataset, settings: AutoSettings, guess: Hyperparameters
) -> tuple[Hyperparameters, Ranker] | None:
    if np.count_nonzero(np.diff(data.plays.indptr) > 1) < _FEWEST_USERS:
        return None
    random = np.random.default_rng(settings.seed)
    folds = inner_folds(data, settings.lessons, random)
    first = next(folds, None)
    if first is None or not len(first.test_users):
        return None
    hyperparameters = tune_hyperparameters(guess, first, settings)
    folds, first = chain([first], folds), None  # so that the first fold can be freed after use
    by_fold = (
        make_training_queries(fold, fit_parts(fold.data, settings, hyperparameters), random)
        for fold in folds
    )
    features, labels = _sample_candidates(chain.from_iterable(by_fold), random)
    if min(labels.sum(), (~labels).sum()) < _FEWEST_POSITIVES:
        return None
    return hyperparameters, train(features, labels, settings.seed)


def _sample_candidates(
    examples: Iterable[TrainingQuery], random: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """Negative sampling: every held-out candidate, and a share of the others."""
    features, labels = [], []
    for example in examples:
        kept = example.labels | (random.random(len(example.labels)) < _NEGATIVES_KEPT)
        features.append(example.features.T[kept])
        labels.append(example.labels[kept])
    if not labels:
        return np.empty((0, 0)), np.empty(0, bool)
    return np.concatenate(features), np.concatenate(labels)


def train(features: NDArray, labels: NDArray, seed: int) -> Ranker:
    """The ranker for these candidates. It overwrites `features`, to spare a copy."""
    bounds = np.array([features.min(axis=0), features.max(axis=0)])
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    features -= mean
    std = np.sqrt(np.square(features).mean(axis=0, dtype=np.float64)).astype(np.float32) + 1e-3
    features /= std

    random_state = np.random.RandomState(seed)
    network = MLPClassifier(LAYERS, learning_rate_init=0.001, random_state=random_state)
    penalty = _PENALTY / math.sqrt(len(labels))
    with task("Learning to rank", len(_BATCHES)) as advance:
        for batch in _BATCHES:
            # Few examples get smaller batches, and so about as many steps.
            size = min(batch, batch * len(labels) // 100_000 + 16, len(labels))
            # scikit-learn divides the penalty by the size of a batch.
            network.set_params(batch_size=size, alpha=penalty * size)
            network.partial_fit(features, labels, classes=[False, True])
            advance(1)

    parts = zip(network.coefs_, network.intercepts_, strict=True)
    layers = [np.column_stack([weights.T, bias]) for weights, bias in parts]
    # Fold the standardisation into the first layer, and correct the last for negative sampling.
    layers[0][:, :-1] /= std
    layers[0][:, -1] -= layers[0][:, :-1] @ mean
    layers[-1][:, -1] += math.log(_NEGATIVES_KEPT)
    return Ranker(bounds, layers, min(math.sqrt(labels.sum() / _POSITIVES_FOR_FULL_WEIGHT), 1.0))
