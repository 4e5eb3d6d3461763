"""The earth mover's distance between two mixtures: of their components, or of draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrec.geo.mixtures import components, covariances


def component_emd(mine: Any, theirs: Any) -> Any:
    """The exact cost of moving three weighted points onto three others.

    Each side is 15 numbers, as `mixtures.components` gives them, or 15 arrays that broadcast.
    NumPy runs this as it stands and Numba compiles it, so that both give the same bits.

    It maximises the transport problem's dual. Given a potential for each of my points, the best
    potential for each of theirs is the least of cost minus potential. At the optimum, that least
    is tied among all three of mine for one of theirs, or between two of mine for two of theirs.
    That leaves six sets of potentials to try.
    """

    def cost(i: int, j: int) -> Any:
        x, y = mine[i + 1] - theirs[j + 1], mine[i + 2] - theirs[j + 2]
        z, spread = mine[i + 3] - theirs[j + 3], mine[i + 4] - theirs[j + 4]
        return np.sqrt(x * x + y * y + z * z + spread * spread)

    # The costs from my three points to their first, second and third.
    a = cost(0, 0), cost(5, 0), cost(10, 0)
    b = cost(0, 5), cost(5, 5), cost(10, 5)
    c = cost(0, 10), cost(5, 10), cost(10, 10)

    def lowest(costs: Any, potentials: Any) -> Any:
        first_two = np.minimum(costs[0] - potentials[0], costs[1] - potentials[1])
        return np.minimum(first_two, costs[2] - potentials[2])

    def dual_value(potentials: Any) -> Any:
        my_side = mine[0] * potentials[0] + mine[5] * potentials[1] + mine[10] * potentials[2]
        return my_side + (
            theirs[0] * lowest(a, potentials)
            + theirs[5] * lowest(b, potentials)
            + theirs[10] * lowest(c, potentials)
        )

    def tied_for_two(one: Any, other: Any) -> Any:
        return (
            -np.minimum(one[1] + other[2], one[2] + other[1]),
            -np.minimum(one[0] + other[2], one[2] + other[0]),
            -np.minimum(one[0] + other[1], one[1] + other[0]),
        )

    best = np.maximum(np.maximum(dual_value(a), dual_value(b)), np.maximum(dual_value(c), 0.0))
    best = np.maximum(best, dual_value(tied_for_two(a, b)))
    return np.maximum(
        best, np.maximum(dual_value(tied_for_two(a, c)), dual_value(tied_for_two(b, c)))
    )


def draw(mixture: NDArray, count: int, random: np.random.Generator) -> NDArray:
    """`count` random points (x, y, z) from a mixture."""
    parts = components(mixture)[0]
    chosen = random.choice(len(parts), count, p=parts[:, 0])
    shapes = np.linalg.cholesky(covariances(mixture))[chosen]
    return parts[chosen, 1:4] + np.einsum("nij,nj->ni", shapes, random.normal(size=(count, 3)))


def sampled_emd(mine: NDArray, theirs: NDArray) -> float:
    """The distance in km between two equally large sets of points from `draw`."""
    import ot
    from scipy.spatial.distance import cdist

    even = np.full(len(mine), 1 / len(mine))
    costs = cdist(mine, theirs)
    # POT's own limit on steps stops short of the optimum at a few thousand draws.
    return float(ot.emd2(even, even, costs, numItermax=10**8, check_marginals=False))
