"""Which costly parts `auto` can afford, and their settings.

Budgets count operations, never seconds, so that every machine makes the same choices.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from graphrec.data.dataset import Dataset
from graphrec.data.metrics import find_hits, ndcg
from graphrec.models.als import (
    Als,
    AlsSettings,
    MissingLibraryError,
    als_bytes,
    factorise,
    import_solver,
)
from graphrec.models.auto.folds import InnerFold
from graphrec.models.auto.parts import Hyperparameters, add_tag_users
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.base import Settings
from graphrec.models.ease import Ease, EaseSettings, ease_bytes
from graphrec.models.fitted import Fitted
from graphrec.models.query import Query
from graphrec.models.strength import strength_matrix
from graphrec.runtime import memory
from graphrec.runtime.progress import notice

S = TypeVar("S", bound=Settings)

_ALS_WORK = 4e9  # of one pass; more users and items get fewer factors
_ALS_SEARCH = 8e9
_EASE_SEARCH = 4e10
_TRIALS = 5
_VALIDATION_USERS = 600
_FEWEST_TO_VALIDATE = 500  # held-out pairs; with fewer, a search would follow noise


def guess_hyperparameters(data: Dataset, settings: AutoSettings) -> Hyperparameters:
    """Settings for ALS and EASE, from the size and sparsity of the data."""
    users, items = data.plays.shape
    als = ease = None
    if not items:
        return Hyperparameters(als, ease)
    if settings.factors and _has_als():
        factors = min(settings.factors, max(users // 8, 8))
        while factors > 32 and _als_work(data, factors) > _ALS_WORK:
            factors -= 16
        # In a sparser matrix, each listen has more zeros to outweigh.
        confidence = float(np.clip(np.sqrt(users * items / data.plays.nnz), 4, 100))
        penalty = min(confidence * data.plays.nnz**0.25 / 4, 100)
        als = AlsSettings(
            factors=factors, regularization=penalty, confidence=confidence, seed=settings.seed
        )
        als = als if _fits_in_memory("ALS", als_bytes(data.plays, als)) else None
    if settings.ease:
        ease = EaseSettings() if min(users, items) <= 12_000 else EaseSettings(size=8000)
        ease = ease if _fits_in_memory("EASE", ease_bytes(data.plays, ease)) else None
    return Hyperparameters(als, ease)


def tune_hyperparameters(
    hyperparameters: Hyperparameters, fold: InnerFold, settings: AutoSettings
) -> Hyperparameters:
    """The guess, improved on the fold as far as the budget allows."""

    def validate_als(trial: AlsSettings) -> float:
        user_items = add_tag_users(strength_matrix(fold.data.plays), fold.data, settings)
        return _validate(
            fold, Als(**dict(trial)), Fitted(arrays={"factors": factorise(user_items, trial)})
        )

    def validate_ease(trial: EaseSettings) -> float:
        model = Ease(**dict(trial))
        return _validate(fold, model, model.fit(fold.data))

    if fold.held.nnz < _FEWEST_TO_VALIDATE:
        return hyperparameters
    als, ease = hyperparameters
    if als:
        trials = _ALS_SEARCH // _als_work(fold.data, als.factors)
        als = _hill_climb(als, ("confidence", "regularization"), trials, validate_als)
    if ease:
        users, items = fold.data.plays.shape
        trials = _EASE_SEARCH // (min(users, items) ** 3 + items * fold.data.plays.nnz)
        ease = _hill_climb(ease, ("regularization",), min(trials, 3), validate_ease)
    return Hyperparameters(als, ease)


def _als_work(data: Dataset, factors: int) -> int:
    return factors * (4 * data.plays.nnz + factors * sum(data.plays.shape))


def _has_als() -> bool:
    try:
        import_solver()
    except MissingLibraryError as error:
        notice(f"auto leaves out ALS. {error} Then run `graphrec build`.")
        return False
    return True


def _fits_in_memory(part: str, needed: float) -> bool:
    # The other parts and the inner fold need room beside it.
    if 2 * needed <= (free := memory.available()):
        return True
    notice(
        f"auto leaves out {part}, which needs about {2 * needed / memory.GB:.2g} GB of memory; "
        f"{free / memory.GB:.2g} GB is available."
    )
    return False


def _hill_climb(start: S, keys: Sequence[str], trials: float, validate: Callable[[S], float]) -> S:
    """Halve each setting in turn while that helps; if it does not, double it."""
    trials_left = min(trials, _TRIALS) - 1
    if trials_left < 2:
        return start
    best, best_score = start, validate(start)
    for key in keys:
        before = best
        for step in (0.5, 2):
            while trials_left > 0 and (value := getattr(best, key) * step) >= 2:
                trial, trials_left = best.model_copy(update={key: value}), trials_left - 1
                if (score := validate(trial)) <= best_score:
                    break
                best, best_score = trial, score
            if best is not before:
                break
    return best


def _validate(fold: InnerFold, model: Als | Ease, fitted: Fitted) -> float:
    """The summed nDCG@50 of an even sample of the fold's test users."""
    rows = fold.test_users[:: -(-len(fold.test_users) // _VALIDATION_USERS)]
    held, blocks = fold.held[rows], np.array_split(rows, -(-len(rows) // 128))
    items = np.vstack(
        [model.score_block(fold.data, fitted, block, [50], Query())[0].items for block in blocks]
    )
    return float(ndcg(find_hits(items, held), np.diff(held.indptr), 50).sum())
