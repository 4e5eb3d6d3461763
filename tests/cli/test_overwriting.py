"""Every command that writes a file replaces only its own unedited output."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import graphrec
from graphrec.cli import app
from graphrec.errors import InputError
from tests.samples import crowd, listener

COMMANDS = {
    "list.csv": f"recommend {listener(1)} -m popular --out",
    "list.parquet": f"recommend {listener(1)} -m popular --out",
    "list.jspf": f"recommend {listener(1)} -m popular --out",
    "all.CSV": "recommend --all -m popular --out",
    "all.parquet": "recommend --all -m popular --out",
    "graph.graphml": "export",
    "report.html": "evaluate -m popular --protocol halves --report",
}
FOREIGN = {
    ".csv": "user,artist,plays\nann,Air,5\n",
    ".jspf": '{"playlist": {"title": "Mine", "creator": "ann", "track": []}}',
    ".graphml": '<graphml><graph><node id="User:ann"/></graph></graphml>',
    ".html": "<h1>Notes on graphrec</h1>",
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overwriting")
    with graphrec.open(folder / "graph") as graph:
        graph.load(crowd(folder / "crowd", users=12))
    return folder / "graph"


@pytest.fixture(autouse=True)
def _no_records(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def command(*words):
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def reword(path):
    """The least of edits: it keeps the file's form."""
    if path.suffix == ".parquet":
        pl.read_parquet(path).with_columns(pl.col("name") + " (heard)").write_parquet(path)
    else:
        text = path.read_text("utf-8")
        path.write_text(re.sub("popular:?|Band", r"\g<0> mine", text, count=1), "utf-8")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", COMMANDS)
def test_another_file_needs_force_and_our_own_does_not(name, stored, tmp_path):
    path = tmp_path / name
    if path.suffix == ".parquet":
        pl.DataFrame({"user": ["ann"], "artist": ["Air"]}).write_parquet(path)
    else:
        path.write_text(FOREIGN[path.suffix.lower()])
    theirs = contents(tmp_path)
    words = [*COMMANDS[name].split(), path, "--db", stored]
    with pytest.raises(InputError, match="--force"):
        command(*words)
    assert contents(tmp_path) == theirs
    command(*words, "--force")
    first = path.stat().st_ino
    assert contents(tmp_path) != theirs
    command(*words)
    assert path.stat().st_ino != first
    assert list(tmp_path.iterdir()) == [path]

    # A copy has no record, so its form decides.
    command(*words[:-3], shutil.copy(path, tmp_path / f"copy-{name}"), *words[-2:])
    reword(path)
    edited = contents(tmp_path)
    with pytest.raises(InputError, match=r"edited.*--force"):
        command(*words)
    assert contents(tmp_path) == edited


@pytest.mark.parametrize("name", ["graph.graphml", "report.html"])
def test_an_edited_copy_of_markup_is_told_by_its_own_checksum(name, stored, tmp_path):
    command(*COMMANDS[name].split(), tmp_path / name, "--db", stored)
    reword(copy := (tmp_path / name).rename(tmp_path / f"copy-{name}"))
    with pytest.raises(InputError, match="--force"):
        command(*COMMANDS[name].split(), copy, "--db", stored)


def test_a_report_without_a_checksum_is_judged_by_its_form(stored, tmp_path):
    words = [*COMMANDS["report.html"].split(), tmp_path / "new.html", "--db", stored]
    command(*words)
    page = (tmp_path / "new.html").read_text("utf-8").rpartition("<!--")[0]
    words[-3] = old = tmp_path / "old.html"
    for mark in ("</h2>", "</section>", "</html>"):
        old.write_text(page.replace(mark, f"{mark}<p>Mine</p>", 1), "utf-8")
        with pytest.raises(InputError, match="--force"):
            command(*words)
    old.write_text(page, "utf-8")
    command(*words)


def test_a_papers_report_is_refused_before_the_work(tmp_path):
    (tmp_path / "notes.html").write_text(FOREIGN[".html"])
    with pytest.raises(InputError, match="--force"):
        command("reproduce", "lu", tmp_path / "missing", "--report", tmp_path / "notes.html")


def test_a_link_or_an_annotated_list_is_no_way_round(stored, tmp_path):
    with graphrec.open(stored) as graph:
        graph.recommend_all(tmp_path / "mine.csv", model="popular")
        pl.read_csv(tmp_path / "mine.csv").with_columns(note=1).write_csv(tmp_path / "mine.csv")
        (tmp_path / "link.csv").symlink_to("mine.csv")
        for name in ("mine.csv", "link.csv"):
            with pytest.raises(InputError, match="--force"):
                graph.recommend_all(tmp_path / name, model="popular")


def test_a_backup_replaces_only_one_of_the_same_graph(graph, stored, tmp_path):
    folder = tmp_path / "backup"
    graph.load(stored.with_name("crowd"))
    graph.export(folder)
    graph.forget(listener(1))
    graph.export(folder)
    mine = contents(folder)
    with pytest.raises(InputError, match=r"another graph.*--force"):
        command("export", folder, "--db", stored)
    assert contents(folder) == mine
    command("export", folder, "--force", "--db", stored)
    with pytest.raises(InputError, match="another graph"):
        graph.export(folder)


@pytest.mark.parametrize("name", ["users.parquet", "notes.txt", "graphrec-backup.json"])
def test_a_backup_goes_beside_other_files_only_by_force(name, stored, tmp_path):
    for each in (name, "keep.txt")[: 1 + (name != "graphrec-backup.json")]:
        (tmp_path / each).write_text(json.dumps({"format": 99}))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--force"):
        command("export", tmp_path, "--db", stored)
    with pytest.raises(InputError, match="is a file"):
        command("export", tmp_path / name, "--force", "--db", stored)
    assert contents(tmp_path) == before
    command("export", tmp_path, "--force", "--db", stored)
    assert {"graphrec-backup.json", *before} <= contents(tmp_path).keys()
    assert all(contents(tmp_path)[key] == before[key] for key in before if key.endswith(".txt"))


def test_a_backup_of_format_1_is_replaced_if_the_graph_has_all_of_it(stored, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "format_1" / "backup.zip") as archive:
        archive.extractall(tmp_path / "old")
    (folder,) = (path.parent for path in tmp_path.rglob("graphrec-backup.json"))
    with graphrec.open(shutil.copy(stored, tmp_path / "graph")) as graph:
        with pytest.raises(InputError, match="lacks"):
            graph.export(folder)
        graph.load(folder)
        graph.export(folder)
    assert json.loads((folder / "graphrec-backup.json").read_text())["format"] == 2


def test_a_backup_of_format_1_is_replaced_though_its_names_are_outdated(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "format_1/credits/backup.zip") as archive:
        archive.extractall(tmp_path / "old")
    (manifest,) = tmp_path.rglob("graphrec-backup.json")
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(manifest.parent)
        graph.export(manifest.parent)
    assert json.loads(manifest.read_text())["format"] == 2


def test_an_edited_backup_is_left_alone(stored, tmp_path):
    command("export", tmp_path / "backup", "--db", stored)
    users = tmp_path / "backup" / "users.parquet"
    pl.read_parquet(users).with_columns(note=pl.lit("mine")).write_parquet(users)
    with pytest.raises(InputError, match="edited"):
        command("export", tmp_path / "backup", "--db", stored)


def test_an_older_copy_of_the_graph_leaves_a_newer_backup_alone(stored, tmp_path):
    with graphrec.open(shutil.copy(stored, tmp_path / "graph")) as graph:
        graph.hide(listener(1), "Unshared")
        graph.export(tmp_path / "backup")
    with pytest.raises(InputError, match=r"later state.*--force"):
        command("export", tmp_path / "backup", "--db", stored)

    with graphrec.open(shutil.copy(stored, tmp_path / "put back")) as graph:
        for other in (2, 3):  # as many writes as the backup has seen, then more
            graph.hide(listener(other), "Unshared")
            with pytest.raises(InputError, match=r"copy of this graph.*--force"):
                graph.export(tmp_path / "backup")
        graph.export(tmp_path / "backup", force=True)
        graph.unhide(listener(2), "Unshared")
        graph.export(tmp_path / "backup")


def test_graphml_without_a_checksum_is_judged_by_its_form(stored, tmp_path):
    command("export", tmp_path / "new.graphml", "--db", stored)
    text = (tmp_path / "new.graphml").read_text("utf-8").rpartition("<!--")[0]
    old = tmp_path / "old.graphml"
    for note in ("<!-- mine -->", "mine", "<desc>mine</desc>", '<node id="mine" />'):
        old.write_text(text.replace("</graph>", f"{note}</graph>"), "utf-8")
        with pytest.raises(InputError, match="--force"):
            command("export", old, "--db", stored)
    old.write_text(text, "utf-8")
    command("export", old, "--db", stored)
