"""What the benchmarks share: timing, peak memory and tables."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from graphrec.runtime.blocks import threads

Result = TypeVar("Result")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
GRAPHREC = [sys.executable, "-c", "from graphrec.cli import main; main()"]

# A child's peak starts at its parent's size, so a small process stands between us and the job.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
with open(sys.argv[1], "w") as figures:
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=figures)
sys.exit(code)
"""


@dataclass(frozen=True)
class Run:
    """What a child process took and printed."""

    seconds: float
    cpu_seconds: float
    peak_gb: float
    output: str


def timed(job: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The shortest wall time in seconds, and the job's last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def run_child(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Run:
    """Run a command to its end, with `env` added to our environment. A failure stops us too."""
    with tempfile.TemporaryDirectory() as folder:
        figures = Path(folder) / "figures"
        child = subprocess.run(
            [sys.executable, "-c", _MEASURE, figures, *command],
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
        )
        if child.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{child.stderr}")
        seconds, cpu_seconds, peak = map(float, figures.read_text().split())
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    return Run(seconds, cpu_seconds, peak_bytes / 1e9, child.stdout)


def hardware() -> str:
    """One line that describes this machine."""
    processor, listing = platform.machine(), Path("/proc/cpuinfo")
    for line in listing.read_text().splitlines() if listing.exists() else []:
        if line.startswith("model name"):
            processor = line.partition(":")[2].strip()
    return (
        f"{processor}, {threads()} threads, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """A Markdown table, with the rows' keys as its header."""
    header = list(dict.fromkeys(name for row in rows for name in row))
    lines = [header, *([_cell(row.get(name, "")) for name in header] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
