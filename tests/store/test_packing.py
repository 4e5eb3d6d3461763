"""Arrays as pieces, packed where that pays."""

import numpy as np
import pytest

from graphrec.demo import community
from graphrec.models.fitted import Fitted
from graphrec.models.popular import Popular
from graphrec.store import blobs
from graphrec.store.packing import pack, unpack


@pytest.mark.parametrize("width", [2, 4, 8])
def test_any_length_comes_back_whole(width):
    random = np.random.default_rng(width)
    for length in random.integers(2000, 600_000, 12):
        data = random.integers(0, 256, 300_000).astype(f"<u{width}").tobytes()[:length]
        packed, out = pack(data, width), np.empty(length + 5, np.uint8)
        assert len(packed) < 0.6 * length
        assert out[: unpack(packed, width, out)].tobytes() == data


def test_noise_and_text_are_stored_as_they_are():
    assert pack(np.random.default_rng(0).bytes(100_000), 4) is None
    for text in np.frombuffer(b"Ann " * 9000, np.uint8), np.array([b"Ann "] * 9000):
        assert b"Ann Ann" in blobs.split_array("build/users", text)["build/users#000000"]


def test_the_arrays_of_a_build_come_back_from_the_store(graph, monkeypatch):
    random = np.random.default_rng(0)
    arrays = {
        "counts": random.poisson(0.1, 50_001).astype(np.float32),
        "mixed": np.append(random.integers(0, 2**63, 9000), np.arange(20_000)),
        "x4": np.asfortranarray(random.integers(0, 9, (300, 70)).astype(">i4")),
        "empty": np.empty((0, 3)),
        "one": np.array(1.5),
    }
    monkeypatch.setattr(blobs, "PIECE", 1 << 16)
    monkeypatch.setattr("graphrec.store.ladybug.draft._BYTES_AS_RECORDS", 10_000)
    monkeypatch.setattr(Popular, "fit", lambda *_: Fitted(arrays=dict(arrays)))
    graph.add(community(users=20))
    graph.build("popular", level="artist")
    graph.build("popular", level="song")  # the first one's pieces are kept
    built = graph.store.state().models["artist/popular"]
    assert {key[-2:] for key in built.arrays if "/mixed#" in key} >= {"00", "x8"}
    found = graph.store.read(lambda session: blobs.read_arrays(session, built))
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
