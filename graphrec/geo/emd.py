"""The earth mover's distance between two mixtures: of their components, or of draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrec.geo.mixtures import components, covariances


def component_emd(mine: Any, theirs: Any) -> Any:
    """The exact cost of moving three weighted points onto three others.

    Each side is 15 numbers, as `mixtures.components` gives them, or 15 arrays that broadcast.
    NumPy runs this as it stands and Numba compiles it, so that both give the same bits.

    The dual problem gives each of my points a price; each of theirs then takes the point of mine
    whose cost less its price is lowest. The optimum lies where one of theirs is indifferent among
    all three of mine, or two of theirs between two each. That leaves six sets of prices to try.
    """

    def cost(i: int, j: int) -> Any:
        x, y = mine[i + 1] - theirs[j + 1], mine[i + 2] - theirs[j + 2]
        z, spread = mine[i + 3] - theirs[j + 3], mine[i + 4] - theirs[j + 4]
        return np.sqrt(x * x + y * y + z * z + spread * spread)

    a = cost(0, 0), cost(5, 0), cost(10, 0)
    b = cost(0, 5), cost(5, 5), cost(10, 5)
    c = cost(0, 10), cost(5, 10), cost(10, 10)

    def lowest(costs: Any, prices: Any) -> Any:
        first_two = np.minimum(costs[0] - prices[0], costs[1] - prices[1])
        return np.minimum(first_two, costs[2] - prices[2])

    def worth(prices: Any) -> Any:
        earned = mine[0] * prices[0] + mine[5] * prices[1] + mine[10] * prices[2]
        return earned + (
            theirs[0] * lowest(a, prices)
            + theirs[5] * lowest(b, prices)
            + theirs[10] * lowest(c, prices)
        )

    def both_torn(one: Any, other: Any) -> Any:
        return (
            -np.minimum(one[1] + other[2], one[2] + other[1]),
            -np.minimum(one[0] + other[2], one[2] + other[0]),
            -np.minimum(one[0] + other[1], one[1] + other[0]),
        )

    best = np.maximum(np.maximum(worth(a), worth(b)), np.maximum(worth(c), 0.0))
    best = np.maximum(best, worth(both_torn(a, b)))
    return np.maximum(best, np.maximum(worth(both_torn(a, c)), worth(both_torn(b, c))))


def draw(mixture: NDArray, count: int, random: np.random.Generator) -> NDArray:
    parts = components(mixture)[0]
    chosen = random.choice(len(parts), count, p=parts[:, 0])
    shapes = np.linalg.cholesky(covariances(mixture))[chosen]
    return parts[chosen, 1:4] + np.einsum("nij,nj->ni", shapes, random.normal(size=(count, 3)))


def sampled_emd(mine: NDArray, theirs: NDArray) -> float:
    """Between two equally large sets of draws."""
    import ot
    from scipy.spatial.distance import cdist

    even = np.full(len(mine), 1 / len(mine))
    costs = cdist(mine, theirs)
    # POT's own limit on steps stops short of the optimum at a few thousand draws.
    return float(ot.emd2(even, even, costs, numItermax=10**8, check_marginals=False))
