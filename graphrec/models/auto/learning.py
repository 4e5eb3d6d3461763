"""One build of `auto`: choose the parts, learn a ranker on inner folds, then fit on everything."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.folds import Lesson, inner_folds, lessons_of
from graphrec.models.auto.parts import Recipe, fit_parts
from graphrec.models.auto.ranker import LAYERS, Ranker
from graphrec.models.auto.recipe import first_recipe, tuned
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.base import Fitted
from graphrec.models.dataset import Dataset
from graphrec.progress import notice, task
from graphrec.similarity.blas import one_thread

_FEWEST_USERS = 15
_FEWEST_HITS = 150
_HITS_FOR_TRUST = 2500
_MISSES_KEPT = 0.25
_PENALTY = 0.18
_BATCHES = (512, 512, 512, 1024, 2048, 4096, 8192)  # larger ones let the weights settle


def learn(data: Dataset, settings: AutoSettings) -> Fitted:
    with one_thread():
        recipe = first_recipe(data, settings)
        learned = _learned(data, settings, recipe)
        if learned is None:
            if settings.lessons:
                notice(
                    "auto has too few listens to learn from, so it adds up the votes of similar "
                    f"{data.level}s and listeners, and of any friends, tags and places."
                )
            return fit_parts(data, settings, recipe._replace(als=None))
        recipe, ranker = learned
        fitted = fit_parts(data, settings, recipe)
    fitted.arrays |= ranker.to_arrays()
    return fitted


def _learned(data: Dataset, settings: AutoSettings, guess: Recipe) -> tuple[Recipe, Ranker] | None:
    if np.count_nonzero(np.diff(data.plays.indptr) > 1) < _FEWEST_USERS:
        return None
    random = np.random.default_rng(settings.seed)
    folds = inner_folds(data, settings.lessons, random)
    first = next(folds, None)
    if first is None or not len(first.askers):
        return None
    recipe = tuned(guess, first, settings)
    folds, first = chain([first], folds), None
    taught = (lessons_of(fold, fit_parts(fold.data, settings, recipe), random) for fold in folds)
    features, wanted = _examples(chain.from_iterable(taught), random)
    if min(wanted.sum(), (~wanted).sum()) < _FEWEST_HITS:
        return None
    return recipe, train(features, wanted, settings.seed)


def _examples(lessons: Iterable[Lesson], random: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Every candidate that was wanted, and a sample of the many that were not."""
    features, wanted = [], []
    for lesson in lessons:
        kept = lesson.wanted | (random.random(len(lesson.wanted)) < _MISSES_KEPT)
        features.append(lesson.features.T[kept])
        wanted.append(lesson.wanted[kept])
    if not wanted:
        return np.empty((0, 0)), np.empty(0, bool)
    return np.concatenate(features), np.concatenate(wanted)


def train(features: NDArray, wanted: NDArray, seed: int) -> Ranker:
    """Overwrites `features`, the largest array of a small build."""
    from sklearn.neural_network import MLPClassifier

    bounds = np.array([features.min(axis=0), features.max(axis=0)])
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    features -= mean
    spread = np.sqrt(np.square(features).mean(axis=0, dtype=np.float64)).astype(np.float32) + 1e-3
    features /= spread

    chance = np.random.RandomState(seed)
    network = MLPClassifier(LAYERS, learning_rate_init=0.001, random_state=chance)
    penalty = _PENALTY / math.sqrt(len(wanted))
    with task("Learning to rank", len(_BATCHES)) as advance:
        for batch in _BATCHES:
            # Few examples get smaller batches, and so about as many steps.
            size = min(batch, batch * len(wanted) // 100_000 + 16, len(wanted))
            # scikit-learn divides the penalty by the size of a batch.
            network.set_params(batch_size=size, alpha=penalty * size)
            network.partial_fit(features, wanted, classes=[False, True])
            advance(1)

    parts = zip(network.coefs_, network.intercepts_, strict=True)
    layers = [np.column_stack([weights.T, bias]) for weights, bias in parts]
    layers[0][:, :-1] /= spread
    layers[0][:, -1] -= layers[0][:, :-1] @ mean
    layers[-1][:, -1] += math.log(_MISSES_KEPT)
    return Ranker(bounds, layers, min(math.sqrt(wanted.sum() / _HITS_FOR_TRUST), 1.0))
