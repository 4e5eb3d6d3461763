"""Folders, archives and the limits on input."""

import bz2
import gzip
import json
import shutil
import tempfile
import zipfile

import psutil
import pyarrow
import pytest

import graphrec.ingest.readers
from graphrec.data.json_values import JSON_DEPTH
from graphrec.data.tables import Listening, table
from graphrec.errors import InputError
from graphrec.ingest.readers import limits, read
from graphrec.ingest.readers.backup import Origin, write_backup
from graphrec.ingest.readers.checks import check_rows

TABLE = "user,artist\nann,Air\n"
ROWS = [("ann", "Air")]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "deep" / "scratch"
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives_are_known_by_content(load, write, tmp_path, kind):
    write(gzip.compress(TABLE.encode()), "in/deeper/plays.csv.gz")
    write("# Example\n\n" + TABLE, "in/README.md")
    archive = tmp_path / shutil.make_archive(str(tmp_path / "packed"), kind, tmp_path / "in")
    assert load(archive.read_bytes()).rows == load(tmp_path / "in").rows == ROWS


def test_a_file_reached_twice_is_read_once(write):
    path = write(TABLE, "in/plays.csv")
    assert read([path, path.parent, path.parent / ".." / "in" / path.name, path]).read == 1


def test_a_folder_with_no_data_is_an_error(load, write, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load(tmp_path / "absent")
    with pytest.raises(InputError, match=r"no rows.*notes\.txt"):
        load(write("Buy milk", "in/notes.txt").parent)


def zstd(content):
    return pyarrow.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, zstd])
def test_a_compressed_file_is_read_whole_or_not_at_all(load, write, tmp_path, compress):
    assert load(compress(TABLE.encode()) + compress(b"ann,Air\n")).rows == ROWS * 2
    folder = write(TABLE, "in/plays.csv").parent
    tar = tmp_path / shutil.make_archive(str(tmp_path / "packed"), "tar", folder)
    assert load(compress(tar.read_bytes())).rows == ROWS
    with pytest.raises(InputError, match="damaged"):
        load(compress(TABLE.encode() * 50)[:-6])


def test_a_backup_is_read_whole_even_when_zipped(tmp_path):
    listening = Listening(
        users=table("users", {"id": ["ann", "bob"]}),
        friendships=table("friendships", {"user": ["ann"], "friend": ["bob"]}),
    )
    write_backup(listening, tmp_path / "in" / "backup", Origin("a graph", 1))
    archive = shutil.make_archive(str(tmp_path / "packed"), "zip", tmp_path / "in")
    for path in (tmp_path / "in" / "backup", tmp_path / "in", archive):
        batch = read([path])
        assert (batch.read, batch.parts) == (3, [])
        assert batch.backups[0].equals(listening)


def test_names_in_an_archive_never_decide_where_to_write(load, zipped, tmp_path, scratch):
    names = ["../../../up.csv", str(tmp_path / "absolute.csv"), "..\\..\\back.csv", "a/.."]
    archive = zipped(dict.fromkeys(names, TABLE))
    assert load(archive).rows == ROWS * 4
    assert set(tmp_path.rglob("*")) == {archive, scratch, scratch.parent}


def test_unpacked_files_never_have_a_name_on_disk(zipped, scratch, monkeypatch):
    def interrupt(file, *_):
        assert file.read_start(100) == TABLE.encode()
        assert not list(scratch.iterdir())
        raise KeyboardInterrupt

    monkeypatch.setattr(graphrec.ingest.readers, "check_rows", interrupt)
    with pytest.raises(KeyboardInterrupt):
        read([zipped({"inner.gz": gzip.compress(TABLE.encode())})])


def test_an_archive_takes_one_descriptor_and_gives_it_back(zipped, monkeypatch):
    def count(*arguments):
        during.append(psutil.Process().num_fds())
        return check_rows(*arguments)

    archive, during = zipped({f"{n}.csv": TABLE for n in range(40)}), []
    read([archive])  # Polars opens some of its own at first use
    before = psutil.Process().num_fds()
    monkeypatch.setattr(graphrec.ingest.readers, "check_rows", count)
    assert read([archive]).read == 40
    assert max(during) <= before + 1
    assert psutil.Process().num_fds() <= before


def test_unpacked_size_is_limited(load, zipped, scratch, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", limits.MB)
    bomb = b"\n" * 2 * limits.MB
    streams = [compress(bomb) for compress in (gzip.compress, bz2.compress, zstd)]
    for content in (*streams, zipped({"a": bomb}), gzip.compress(streams[0])):
        with pytest.raises(InputError, match="limit on unpacked size"):
            load(content)
    assert not list(scratch.iterdir())


def test_a_zip_that_cannot_be_unpacked_in_bounded_memory_is_refused(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("plays.csv", TABLE)
    with pytest.raises(InputError, match="Unpack it first"):
        load(tmp_path / "odd.zip")


def test_archives_are_limited_in_depth_and_files(load, zipped, monkeypatch):
    content = TABLE.encode()
    for _ in range(limits.ARCHIVE_DEPTH):
        content = gzip.compress(content)
    assert load(content).rows == ROWS
    with pytest.raises(InputError, match="nested past the limit"):
        load(gzip.compress(content))
    monkeypatch.setattr(limits, "ARCHIVE_FILES", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        load(zipped(dict.fromkeys("abc", TABLE)))


@pytest.mark.parametrize(
    ("before", "line"), [("", 1), (TABLE, 3), ('{"user": "ann", "artist": "Air"}\n' * 2, 3)]
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_line_length_is_limited(load, before, line, end):
    with pytest.raises(InputError, match=f"line {line}: past the limit of 1 MB"):
        load(before + "x" * (limits.LINE_BYTES + 1) + end)


def test_a_json_document_may_be_one_long_line(load):
    assert len(load(json.dumps([{"user": "ann", "artist": "x" * 500}] * 2200)).rows) == 2200


@pytest.mark.parametrize("layout", ["{0}\n{0}\n", "[{0},\n{0}]"])
def test_json_nesting_is_limited(load, layout):
    def nested(depth):
        inner = "[" * depth + "]" * depth
        return layout.format(f'{{"user": "ann", "artist": "\\"{"[" * 99}\\\\", "x": {inner}}}')

    assert len(load(nested(JSON_DEPTH - 2)).rows) == 2
    for depth in (JSON_DEPTH, 100_000):
        with pytest.raises(InputError, match="nested past the limit of 64"):
            load(nested(depth))


def test_bare_brackets_are_refused_for_their_nesting(load):
    with pytest.raises(InputError, match="nested past the limit"):
        load("[" * 100_000)
