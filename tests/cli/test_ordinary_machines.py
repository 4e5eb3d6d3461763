"""The command with a full disk, a closed pipe, a lost terminal and little address space."""

import os
import pty
import signal
import subprocess
import sys
import time

import pytest

import graphrec
from tests.samples import GRAPHREC, crowd, write_table


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    with graphrec.open(folder / "graph") as graph:
        graph.load(crowd(folder / "crowd"))
    return folder / "graph"


def in_shell(line, *arguments):
    """`line` runs the command as "$@"."""
    command = ["bash", "-c", line, "bash", *GRAPHREC, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("option", ["--help", "--json", "--csv", ""])
def test_output_to_a_full_disk_is_one_line(stored, option):
    done = in_shell(f'"$@" {option} > /dev/full', "stats", "--db", stored)
    assert (done.returncode, done.stderr) == (1, "Error: No space left on device.\n")


def test_a_closed_pipe_ends_it_quietly(stored):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*GRAPHREC, "stats", "--json", "--db", stored]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_notices_to_a_full_disk_fail_the_command_but_not_its_work(stored, tmp_path):
    done = in_shell('"$@" 2> /dev/full', "export", tmp_path / "backup", "--db", stored)
    assert done.returncode == 1
    assert list((tmp_path / "backup").iterdir())


def test_little_address_space(tmp_path):
    rows, db = write_table(tmp_path / "l.csv", "user,artist", [("ann", "Air")]), tmp_path / "graph"
    line = f'ulimit -v 4000000; "$@" load {rows} --db {db} && "$@" hide ann Air --db {db}'
    assert (done := in_shell(line)).returncode == 0, done.stderr
    done = in_shell('ulimit -v 1000000; "$@"', "load", rows, "--db", db)
    assert done.stderr.startswith("Error: `ulimit -v`")


@pytest.mark.parametrize("nohup", [False, True])
def test_a_lost_terminal_clears_up_unless_under_nohup(tmp_path, nohup):
    rows = write_table(tmp_path / "l.csv", "user,artist", [(n, n % 50) for n in range(2000)])
    terminal, theirs = pty.openpty()
    # A shell's `trap` cannot undo a `nohup` that the test run inherited.
    handling = "--ignore-signal=HUP" if nohup else "--default-signal=HUP"
    command = ["env", handling, *GRAPHREC, "load", rows, "--db", tmp_path / "graph"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as child:
        os.close(theirs)
        while not (tmp_path / "graph.writing" / "next.lbug").exists():
            assert child.poll() is None
            time.sleep(0.002)
        os.close(terminal)
        child.send_signal(signal.SIGHUP)
    assert not (tmp_path / "graph.writing").exists()
    assert (tmp_path / "graph").exists() == nohup
    assert nohup or child.returncode == 130


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupt_that_a_library_turns_into_an_error_is_still_an_interrupt(name):
    script = f"""
import signal
from graphrec.cli import app, main

@app.command()
def work():
    try:
        signal.raise_signal(signal.{name})
    except KeyboardInterrupt:
        raise RuntimeError("as Ladybug does") from None

signal.signal(signal.{name}, signal.SIG_DFL)  # whatever the test run inherited
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "work"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
