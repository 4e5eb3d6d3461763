import threading
import time
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.errors import SettingError
from graphrec.runtime import progress
from graphrec.runtime.blocks import row_blocks, run_blocks, threads


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("GRAPHREC_THREADS", "3")


@given(st.integers(0, 50), st.integers(1, 60))
def test_row_blocks_cover_each_row_once(count, size):
    blocks = [range(block.start, block.stop) for block in row_blocks(count, size)]
    assert [row for block in blocks for row in block] == list(range(count))
    assert all(0 < len(block) <= size for block in blocks)


def test_blocks_run_together_and_come_back_in_order_with_progress():
    def meet(barrier, block):
        barrier.wait(timeout=10)
        time.sleep(0.01 * (6 - block))
        return block

    shown = []
    with progress.show_on(lambda *task: shown.append(task) or nullcontext(shown.append)):
        assert list(run_blocks(meet, threading.Barrier(3), range(6), "Meeting")) == [*range(6)]
    assert shown == [("Meeting", 6)] + [1] * 6


def test_blocks_within_a_block_stay_on_its_thread():
    def outer(shared, block):
        inner = run_blocks(lambda *_: threading.get_ident(), None, range(4), "Inner")
        return set(inner) == {threading.get_ident()}

    assert list(run_blocks(outer, None, range(4), "Outer")) == [True] * 4


def test_an_interruption_stops_the_remaining_blocks():
    def work(started, block):
        started.append(block)
        if block == 2:
            raise KeyboardInterrupt

    started = []
    with pytest.raises(KeyboardInterrupt):
        list(run_blocks(work, started, range(1_000), "Working"))
    assert len(started) < 12


def test_thread_count_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    assert threads() == 3
    monkeypatch.delenv("GRAPHREC_THREADS")
    assert threads() == 5
    for wrong in ("0", "-1", "many"):
        monkeypatch.setenv("GRAPHREC_THREADS", wrong)
        with pytest.raises(SettingError, match="GRAPHREC_THREADS"):
            threads()
