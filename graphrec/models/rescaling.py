"""Rescaling friends' similarities by β: equations 7 and 8 of Lu et al."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def friend_factor(beta: float) -> float:
    """What a friend's similarity is multiplied by."""
    return 10 * math.log((1 + beta) / (1 - beta))


def needs_rescaling(beta: float, as_in_paper: bool) -> bool:
    """Whether β changes any weight. By default, one that would turn friends down does not."""
    return as_in_paper or friend_factor(beta) > 1


def rescale_friends(
    nearest: Mapping[str, float], friends: Mapping[str, float], beta: float, as_in_paper: bool
) -> dict[str, float]:
    """One user's `nearest` with new weights for their friends, whose similarities are given."""
    # The paper gives a friend with nothing in common the similarity 1. By default they stay
    # below every friend with shared taste.
    positive = [value for value in (*nearest.values(), *friends.values()) if value > 0]
    floor = min(positive) / 2 if positive and not as_in_paper else 1.0
    rescaled = {friend: friend_factor(beta) * (value or floor) for friend, value in friends.items()}
    return {user: weight for user, weight in {**nearest, **rescaled}.items() if weight > 0}


def rescale_friends_in_block(
    nearest: csr_array,
    rows: NDArray,
    friends: NDArray,
    similarities: NDArray,
    beta: float,
    as_in_paper: bool,
) -> csr_array:
    """`rescale_friends` for a block of users, one a row."""
    floor = np.full(nearest.shape[0], np.inf)
    if not as_in_paper:
        np.minimum.at(floor, nearest.tocoo().row, nearest.data)
        np.minimum.at(floor, rows[similarities > 0], similarities[similarities > 0])
    floor = np.where(np.isfinite(floor), floor / 2, 1.0)
    weights = friend_factor(beta) * np.where(similarities > 0, similarities, floor[rows])

    is_friend = csr_array((np.ones(len(rows)), (rows, friends)), shape=nearest.shape)
    strangers = nearest - nearest.multiply(is_friend)
    result = csr_array(strangers + csr_array((weights, (rows, friends)), shape=nearest.shape))
    result.eliminate_zeros()
    return result
