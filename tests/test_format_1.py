"""What the first release stored opens, whole, in every later one. Never make these files again.

They hold `community(users=24)`, which is generated, with one artist hidden and two merged.
`expected.json` has what that release read from them.
"""

import gzip
import json
from dataclasses import asdict
from pathlib import Path

import pytest

import graphrec
from graphrec.runtime.progress import collect_notices

FOLDER = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "old").write_bytes(gzip.decompress((FOLDER / "graph.lbug.gz").read_bytes()))
    with graphrec.open(tmp_path / "old") as graph:
        yield graph


def assert_serves_the_stored_builds(graph):
    for asked, expected in EXPECTED["lists"]:
        with collect_notices() as notices:
            found = graph.recommend(**asked)
        assert not notices
        assert {item.id: item.score for item in found} == pytest.approx(expected, rel=1e-4), asked
        assert [item.id for item in found] == list(expected)


def test_it_opens_whole_and_unchanged(stored, tmp_path):
    before = (tmp_path / "old").read_bytes()
    assert asdict(stored.stats()) == EXPECTED["stats"]
    tables = stored.listening().tables()
    assert {name: rows.height for name, rows in tables.items() if rows.height} == {
        name: rows for name, rows in EXPECTED["rows"].items() if rows
    }
    assert stored.model("item", "artist").settings.q == 2  # as tuned
    assert_serves_the_stored_builds(stored)
    assert (tmp_path / "old").read_bytes() == before


def test_it_takes_new_writes(stored):
    assert stored.hide("listener-009", "id:artist-001")
    stored.build("cf")
    assert_serves_the_stored_builds(stored)
    stored.forget("listener-009")
    assert stored.stats().users == EXPECTED["stats"]["users"] - 1


def test_its_backup_loads_to_an_equal_graph(stored, graph):
    graph.load(FOLDER / "backup.zip")
    assert graph.listening().equals(stored.listening())
