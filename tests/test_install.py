"""The package works away from the checkout, once pip has installed it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.samples import crowd

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "-q"]


def test_an_install_carries_its_queries_and_page(tmp_path):
    # pip builds a wheel from either. The URL also shows that no needed file is left out of git.
    package = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else ROOT
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, package], check=True)

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    folder = python("-c", "from graphrec.store.queries import FOLDER; print(FOLDER)")
    assert Path(folder.strip()).is_relative_to(site)
    assert list(site.glob("graphrec/web/**/*.html"))
    python(site / "bin" / "graphrec", "load", crowd(tmp_path / "crowd"))
    found = python(site / "bin" / "graphrec", "recommend", "hermit", "-m", "popular", "--json")
    assert len(json.loads(found)) == 10
