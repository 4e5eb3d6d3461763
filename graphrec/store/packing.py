"""Lossless compression of arrays of numbers, which is quicker than storing the bytes it saves.

The numbers' bytes are sorted into planes: all the first ones, then all the second ones, and so on.
The high bytes of indices and counts then form long runs. The low ones are noise, and are copied.
"""

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng as zlib

_RAW_DEFLATE = -15
_SAMPLE = 8192  # bytes from the middle of a plane
_LEAST_RATIO = 4  # a plane that shrinks less is slow to compress and to read


def pack(data: bytes, width: int) -> bytes | None:
    """One deflate stream of the planes of numbers `width` bytes wide, or None if none shrinks."""
    planes = [np.frombuffer(data, np.uint8)[at::width] for at in range(width)]
    samples = (plane[len(plane) // 2 :][:_SAMPLE] for plane in planes)
    levels = [int(_LEAST_RATIO * len(_deflate(part, 1)) < len(part)) for part in samples]
    if not any(levels):
        return None
    last_block = zlib.compress(b"", wbits=_RAW_DEFLATE)
    return b"".join([*map(_deflate, planes, levels), last_block])


def unpack(packed: bytes, width: int, out: NDArray) -> int:
    """Write what `pack` was given to the start of an array of bytes. Returns its length."""
    data = np.frombuffer(zlib.decompress(packed, _RAW_DEFLATE, len(out)), np.uint8)
    for at, plane in enumerate(np.array_split(data, width)):
        out[at : len(data) : width] = plane
    return len(data)


def _deflate(plane: NDArray, level: int) -> bytes:
    """Blocks that end on a whole byte and are not marked as the last, so that more can follow."""
    stream = zlib.compressobj(level, wbits=_RAW_DEFLATE, strategy=zlib.Z_RLE)
    return stream.compress(plane.copy().data) + stream.flush(zlib.Z_SYNC_FLUSH)
