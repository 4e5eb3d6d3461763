"""Whole processes on a built HetRec graph, beside `import implicit`.

python -m benchmarks.startup
"""

import os
import statistics
import subprocess
import sys
import tempfile

from benchmarks.harness import GRAPHREC, SHARED_DATA, hardware, print_table, run_child

ROUNDS = 11
HEAVY = ("numba", "polars", "pyarrow", "sklearn")


def heavy_imports(command: list[str]) -> list[str]:
    """Those of `HEAVY` that a Python command imports."""
    traced = [command[0], "-X", "importtime", *command[1:]]
    lines = subprocess.run(traced, capture_output=True, text=True, check=True).stderr.splitlines()
    return sorted({line.rpartition("|")[2].strip() for line in lines} & set(HEAVY))


def main() -> None:
    """Print each command's median time and its heavy imports."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    with tempfile.TemporaryDirectory() as os.environ["GRAPHREC_DB"]:
        run_child([*GRAPHREC, "load", SHARED_DATA / "hetrec-lastfm"])
        run_child([*GRAPHREC, "build", "-m", "user", "-m", "auto"])
        commands = {"import implicit": [sys.executable, "-c", "import implicit"]}
        for words in (
            "--help",
            "recommend 2 -m user",
            "recommend 2 -m user --beta 0.2",
            "recommend 2",
        ):
            commands[f"graphrec {words}"] = [*GRAPHREC, *words.split()]
        rounds = [[run_child(each).seconds for each in commands.values()] for _ in range(ROUNDS)]
        medians = [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
        heavy = [heavy_imports(command) for command in commands.values()]
    print(hardware())
    print_table(
        [
            {
                "process": name,
                "s": s,
                "ratio": s / medians[0],
                "heavy imports": " ".join(found) or "none",
            }
            for name, s, found in zip(commands, medians, heavy, strict=True)
        ]
    )


if __name__ == "__main__":
    main()
