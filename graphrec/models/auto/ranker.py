"""The learned ranker, a small neural network, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Ranker(NamedTuple):
    lowest: NDArray  # features are held to the range that it learned from
    highest: NDArray
    hidden: NDArray  # units × features
    hidden_bias: NDArray
    output: NDArray
    output_bias: NDArray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Ranker | None:
        if "ranker.output" not in arrays:
            return None
        return cls(*(arrays[f"ranker.{part}"] for part in cls._fields))

    def to_arrays(self) -> dict[str, NDArray]:
        return {f"ranker.{part}": array for part, array in zip(self._fields, self, strict=True)}

    def log_odds(self, features: NDArray) -> NDArray:
        """For a features × candidates table."""
        inputs = np.clip(features, self.lowest[:, None], self.highest[:, None])
        units = np.maximum(self.hidden @ inputs + self.hidden_bias[:, None], 0)
        return (self.output @ units + self.output_bias).astype(np.float64)
