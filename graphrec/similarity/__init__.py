"""Numeric kernels: arrays in, arrays out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphrec.similarity.overlap import nearest

__all__ = ["nearest"]


def __getattr__(name: str) -> Any:
    # Serving a list imports this package, and must not pay for Numba or SciPy.
    if name == "nearest":
        from graphrec.similarity.overlap import nearest

        return nearest
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
