import os
import subprocess
import sys

PROGRAM = """
from collections import namedtuple
from graphrec.similarity.compiling import kernel

{name} = namedtuple("{name}", "left right")

@kernel
def add(pair):
    return pair.left + pair.right

print(add({name}(1, 2)), len(add.stats.cache_hits))
"""


def test_a_cache_that_names_a_class_of_another_version_is_made_anew(tmp_path):
    def run():
        command = [sys.executable, "-B", "-c", "import program"]
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    program = tmp_path / "program.py"
    for name in ("Old", "Renamed"):
        program.write_text(PROGRAM.format(name=name))
        assert run() == ["3", "0"]
    assert run() == ["3", "1"]
