"""Set up .venv in the checkout, then run the tests or a graphrec command in it.

python3 scripts/run.py demo
python3 scripts/run.py test [pytest options]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036 (this script runs before any install checks it)
        sys.exit("graphrec needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print("Installing into .venv. The first time takes a minute or two.", file=sys.stderr)
    package = ".[test]" if testing else ".[web]"
    install = [PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", package]
    if failed := subprocess.call(install, cwd=ROOT):
        return failed
    if testing:
        # Three workers fill two cores, as many tests wait for a server. See tests/conftest.py.
        # No idle thread of BLAS or OpenMP spins beside them.
        workers = ["-n", "3", "--dist", "loadgroup", "--no-loadscope-reorder"]
        pytest = [PYTHON, "-m", "pytest", *workers, *arguments[1:]]
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
        return subprocess.call(pytest, cwd=ROOT, env=env)
    child = subprocess.Popen([PYTHON, "-m", "graphrec", *arguments])
    try:
        return child.wait()
    except KeyboardInterrupt:  # it has had the same Ctrl-C, and is clearing up
        return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
