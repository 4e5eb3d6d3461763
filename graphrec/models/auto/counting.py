"""The arrays of a build that only count listens. A refresh makes these again."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.dataset import Dataset
from graphrec.models.auto.evidence import SHRINK
from graphrec.models.auto.rows import Rows, sum_at
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.fitted import pack_matrix
from graphrec.models.strength import strength_matrix
from graphrec.models.trends import Trends, to_days

PAIRS = 100  # for each item: the others whose shared listeners are kept
CLOSEST = 20
_ITEMS_COMPARED = 200
_PERIODS = (0.02, 0.08, 0.2)  # ages


def count_listens(
    data: Dataset, settings: AutoSettings, homes: NDArray | None
) -> dict[str, NDArray]:
    """Who heard what, when and where. `homes` has each user's state and country, or -1."""
    user_items = strength_matrix(data.plays)
    mean_strength = (user_items.sum(axis=0) + 2) / (data.counted_listeners + 2)
    arrays = {
        "listeners": np.append(data.listeners, 1).astype(np.int32),
        "devotion": np.append(mean_strength, 1).astype(np.float32),
        **pack_matrix("liked", user_items),
    }
    if settings.friends and data.friends.nnz:
        arrays |= pack_matrix("circles", data.friends)
    if data.level == "song" and (data.artist_of >= 0).any():
        arrays["artists"] = np.append(data.artist_of, -1).astype(np.int32)
    if settings.time and data.play_times is not None and (trends := Trends.of(data)):
        first, last, found = map(to_days, data.play_times[:3])
        arrays |= trends.to_arrays() | {"first_played": np.where(found, first, -first)}
        arrays |= {"last_played": last, "settled": data.play_times.settled.astype(np.float32)}
        arrays["uptake"] = _describe_uptake(Rows.of(user_items), trends.find_ages(found), trends)
    if homes is not None and homes.max(initial=-1) >= 0:
        users, levels = np.nonzero((homes >= 0) & (np.diff(data.plays.indptr) > 0)[:, None])
        shape = homes.max() + 1, len(homes)
        residents = csr_array((np.ones(len(users)), (homes[users, levels], users)), shape=shape)
        local, sizes = residents @ data.heard, np.diff(residents.indptr)
        arrays |= pack_matrix("local", local) | {"homes": homes, "residents": sizes}
        arrays["pooling"] = np.array([_estimate_pooling(data, local, sizes)])
    return arrays


def _estimate_pooling(data: Dataset, local: csr_array, residents: NDArray) -> float:
    """How many residents a region needs before their taste counts as much as everybody's.

    It is the prior of a beta-binomial model of the most heard items, by the method of moments.
    """
    items, regions = data.by_popularity[:_ITEMS_COMPARED], np.flatnonzero(residents > 1)
    shares = data.counted_listeners[items] / np.count_nonzero(np.diff(data.plays.indptr))
    sizes, variance = residents[regions, None], shares @ (1 - shares)
    gaps = (local[regions][:, items].toarray() - sizes * shares) ** 2 / sizes
    excess, most = gaps.sum() - len(regions) * variance, (sizes - 1).sum() * variance
    return float(np.clip(most / excess - 1, 1, 1000)) if excess > 0 else 1000.0


def _describe_uptake(liked: Rows, ages: NDArray, trends: Trends) -> NDArray:
    """`features.UPTAKE` × items: the shape of each one's rise, and who its new listeners are."""

    def add_up(values: NDArray) -> NDArray:
        return sum_at(liked.columns, values, len(trends.oldest))

    latest, recent, earlier, _ = (add_up(np.digitize(ages, _PERIODS) == at) for at in range(4))
    weights, sizes = np.exp2(-ages / 0.03), np.log1p(liked.sizes)[liked.owners]
    squares = add_up(ages * ages) / np.maximum(add_up(np.ones(len(ages))), 1)
    described = (
        np.log((latest + 1) / (recent + 2)),
        np.log((recent + 1) / (earlier + 2)),
        np.sqrt(np.maximum(squares - trends.mean_age**2, 0)),
        (add_up(weights * sizes) + sizes.mean()) / (add_up(weights) + 1),
        (add_up(weights * liked.values) + 1) / (add_up(weights) + 1),
    )
    return np.array(described, np.float32)


def describe_pairs(data: Dataset, cosines: csr_array, closest: csr_array) -> dict[str, NDArray]:
    """The arrays about pairs of items, from each item's largest cosines and the first of those."""
    # Undo the cosine's denominator, to get back the counts of shared listeners.
    roots = np.sqrt(data.counted_listeners)
    sizes = np.repeat(roots, np.diff(cosines.indptr)) * roots[cosines.indices]
    shared = np.rint(cosines.data * (sizes + SHRINK))
    together = csr_array((shared, cosines.indices, cosines.indptr), shape=cosines.shape)
    arrays = pack_matrix("together", together) | pack_matrix("closest", closest)
    arrays["closest.starts"] = np.append(arrays["closest.starts"], closest.nnz)
    return arrays | summarise_closest(arrays, data.listeners)


def summarise_closest(arrays: dict[str, NDArray], listeners: NDArray) -> dict[str, NDArray]:
    """Of each item's closest: the sums of cosines and of their squares, popularity, the best."""
    closest = Rows(*(arrays[f"closest.{part}"] for part in ("starts", "columns", "values")))
    totals = closest.sum(closest.values) + 0.02
    squares = closest.sum(closest.values**2) + 1e-4
    popularity = closest.sum(closest.values * np.log(listeners)[closest.columns]) / totals
    summary = np.column_stack([totals, squares, popularity, closest.max(closest.values)])
    return {"surroundings": summary.astype(np.float32)}
