import json
import os
from hashlib import sha256

import polars as pl
import pyarrow.parquet as pq
import pytest

from graphrec.data.tables import Listening
from graphrec.demo import community
from graphrec.errors import InputError, StoreError
from graphrec.ingest.merging import merge
from graphrec.ingest.readers.backup import MANIFEST, Origin, is_backup, read_backup, write_backup
from tests.ingest.merging.loads import (
    backup,
    catalogue,
    check_sound,
    export,
    in_turn,
    listens,
    plays,
)
from tests.samples import from_files

GRAPH = community(users=12)


@pytest.fixture
def folder(tmp_path):
    write_backup(GRAPH, tmp_path / "saved [1]", Origin("graph", 1))
    return tmp_path / "saved [1]"


def test_a_backup_loads_back_to_an_equal_graph(folder):
    assert is_backup(folder)
    assert not is_backup(folder.parent)
    assert from_files([folder]).equals(GRAPH)


@pytest.mark.skipif(os.name == "nt", reason="file modes are POSIX")
def test_only_the_owner_can_read_it(folder):
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_it_replaces_an_earlier_backup_or_fills_an_empty_folder(folder):
    empty = folder.with_name("empty")
    empty.mkdir()
    for target in (folder, empty):
        write_backup(Listening(), target, Origin("graph", 1))
        assert read_backup(target).equals(Listening())
    assert set(folder.parent.iterdir()) == {folder, empty}


@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.rename"])
def test_a_failed_export_leaves_the_earlier_one(folder, monkeypatch, step):
    calls = []

    def second_call_fails(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise OSError("No space left on device")
        if len(arguments) == 2:
            arguments[0].replace(arguments[1])

    monkeypatch.setattr(step, second_call_fails)
    with pytest.raises(StoreError, match="No space"):
        write_backup(Listening(), folder, Origin("graph", 1))
    assert read_backup(folder).equals(GRAPH)
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", [MANIFEST, "listens.parquet"])
def test_damage_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        from_files([folder])
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        from_files([folder])


@pytest.mark.parametrize(
    ("rows", "name"), [(40_000, "x" * 100_000), (10**7, None)], ids=["text", "rows"]
)
def test_a_table_that_unpacks_to_gigabytes_is_refused(folder, rows, name):
    path = folder / "artists.parquet"
    names = pl.repeat(name, rows, dtype=pl.Categorical, eager=True).to_frame("name").to_arrow()
    pq.write_table(names, path, compression="zstd", store_schema=False, row_group_size=rows)
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["sha256"][path.name] = sha256(path.read_bytes()).hexdigest()
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"artists\.parquet is past the limit"):
        read_backup(folder)


def test_a_newer_format_is_not_read(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        read_backup(folder)


def test_a_backup_joins_a_graph_as_its_files_would():
    crowd = [catalogue(("7", "Ada")), export("lastfm", ("Ada", "One", 0), ("Ada", "One", 5000))]
    mine = export("spotify-extended", ("Ada", "One", 200), ("Bo", "Two", 400))
    for graph, saved in ((in_turn(*crowd), in_turn(mine)), (in_turn(mine), in_turn(*crowd))):
        assert merge(graph, backup(saved)).listening.equals(in_turn(*crowd, mine))


def test_a_backup_of_another_research_set_needs_a_prefix():
    graph, saved = (
        in_turn(listens("user artist_id song", ("1", "7", "One"), origin=name)) for name in "ab"
    )
    with pytest.raises(InputError, match="--prefix"):
        merge(graph, backup(saved))
    both = merge(graph, backup(saved), prefix="b").listening
    check_sound(both)
    assert plays(both, "song") == {("1", "name:#7/one"): 1, ("b1", "name:#b7/one"): 1}
