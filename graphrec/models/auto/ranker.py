"""The learned ranker, a small neural network, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.similarity.ties import round_scores

LAYERS = (64, 32)


class Ranker(NamedTuple):
    """A multi-layer perceptron that gives each candidate the log odds of being held out."""

    bounds: NDArray  # features are clipped to their range in training
    layers: list[NDArray]  # units × (inputs, then the bias); the last has one unit
    weight: float  # from 0 to 1, in a geometric mean with the fixed-weight score

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Ranker | None:
        """The ranker in a build's arrays, if it has one."""
        if "ranker.bounds" not in arrays:
            return None
        layers = [arrays[f"ranker.{n}"] for n in range(len(LAYERS) + 1)]
        return cls(arrays["ranker.bounds"], layers, arrays["ranker.trust"].item())

    def to_arrays(self) -> dict[str, NDArray]:
        """Named arrays that `from_arrays` reads back."""
        layers = {f"ranker.{n}": layer for n, layer in enumerate(self.layers)}
        return layers | {"ranker.bounds": self.bounds, "ranker.trust": np.array([self.weight])}

    def log_odds(self, features: NDArray) -> NDArray:
        """For a features × candidates table."""
        # The last bits of a product vary with the threads; float64 lets us round them off.
        units = np.clip(features, *self.bounds[..., None]).astype(np.float64)
        for layer in self.layers:
            sums = layer[:, :-1] @ units + layer[:, -1:]
            units = np.maximum(sums, 0)
        return round_scores(sums[0])
