"""First lists where nothing can be cached, or OpenMP is missing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphrec
from graphrec.demo import community
from graphrec.store.queries import FOLDER
from tests.samples import crowd, listener, run


def test_a_list_is_made_where_no_cache_can_be_written(tmp_path):
    # Files where the folders would be stop root too, which permissions do not.
    install, home = tmp_path / "install", tmp_path / "home"
    package = Path(graphrec.__file__).parent
    shutil.copytree(package, install / "graphrec", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(FOLDER, install / "graphrec" / "cypher", dirs_exist_ok=True)
    (install / "graphrec" / "similarity" / "__pycache__").touch()
    home.touch()
    (scratch := tmp_path / "scratch").mkdir()
    db = tmp_path / "graph.lbug"
    with graphrec.open(db) as graph:
        graph.load(crowd(tmp_path / "crowd"))
    env = {"HOME": str(home), "PYTHONPATH": str(install), "TMPDIR": str(scratch)}
    done = run("recommend", listener(0), "-m", "rp3beta", "--json", db=db, env=env, cwd=install)
    assert not json.loads(done.stdout)[0]["fallback"]
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1
    assert not list(tmp_path.rglob("*.nb[ic]"))


def test_a_cache_that_fails_later_costs_only_time(tmp_path):
    (tmp_path / "job.py").write_text(
        "import pathlib, shutil\n"
        "from graphrec.similarity.compiling import jit\n"
        "double = jit()(lambda number: 2 * number)\n"
        "shutil.rmtree('cache')\n"
        "pathlib.Path('cache').touch()\n"
        "assert double(2) == 4\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "job.py"], cwd=tmp_path, env=env, check=True, timeout=120)


@pytest.mark.skipif(sys.platform != "linux", reason="hides a library from Linux's loader")
def test_only_fitting_als_needs_openmp(tmp_path):
    (tmp_path / "libgomp.so.1").touch()
    db = tmp_path / "graph.lbug"
    slim = {"db": db, "env": os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}}
    with graphrec.open(db) as graph:
        graph.add(community(users=14))
        graph.build("als")
        expected = [item.id for item in graph.recommend("listener-001", model="als")]

    done = run("recommend", "listener-001", "--json", **slim)
    assert not json.loads(done.stdout)[0]["fallback"]
    assert "leaves out ALS" in done.stderr and "libgomp1" in done.stderr
    done = run("recommend", "listener-001", "-m", "als", "--json", **slim)
    assert [item["id"] for item in json.loads(done.stdout)] == expected
    done = run("build", "-m", "als", check=False, **slim)
    assert done.returncode and "libgomp1" in done.stderr
    assert "als was dropped" in run("forget", "listener-002", "--yes", **slim).stderr
