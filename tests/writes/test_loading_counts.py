"""Counts from real files, through the command line and into both stores."""

import json

import pytest

import graphrec
from graphrec.errors import InputError, SettingError
from tests.samples import embedded_only, write_table


def month(folder, name, *counts):
    return write_table(folder / name, "user,artist,plays", [("ann", "Air", n) for n in counts])


def test_a_month_is_added_once_and_lowers_nothing(graph, tmp_path):
    january, february = month(tmp_path, "jan.csv", 500), month(tmp_path, "feb.csv", 3)
    copy = tmp_path / "jan (1).csv"
    copy.write_bytes(b"\xef\xbb\xbfPlays;Artist;User\n\n500;Air;ann\n")
    assert graph.load(january, copy).skipped == {"copy of another file": 1}
    for dry_run in (True, False):
        with pytest.raises(InputError, match="ann, Air: 500 to 3"):
            graph.load(february, dry_run=dry_run)
    graph.load(month(tmp_path, "blank.csv", ""))
    assert graph.stats().plays == 500
    assert [graph.load(february, counts="add").stored for _ in range(2)] == [1, 0]
    assert graph.stats().plays == 503
    assert graph.load(february, counts="replace").counts_lowered == 1
    assert graph.stats().plays == 3
    with pytest.raises(SettingError, match="add or replace"):
        graph.load(february, counts="sum")


@embedded_only
def test_rows_with_a_date_add_up_once(graph, tmp_path):
    paths = []
    for user, day in enumerate(["2024-01-01", "1 Jan 2024", "01.01.2024"]):
        rows = [(user, "Air", 30, day), (user, "Air", 4, day), *[(user, "Low", "", day)] * 3]
        paths.append(write_table(tmp_path / f"{user}.csv", "user,artist,plays,date", rows))
    assert [graph.load(*paths).stored for _ in range(2)] == [15, 0]
    assert sorted(graph.listening().artist_plays["plays"]) == [3] * 3 + [34] * 3


def test_the_command_reports_raised_counts_in_a_dry_run_too(run_main, tmp_path):
    db, raised = tmp_path / "graph", month(tmp_path, "new.csv", 7)
    with graphrec.open(db) as graph:
        graph.load(month(tmp_path, "old.csv", 5))
    code, _, err = run_main("load", raised, "--dry-run", "--db", db)
    assert code == 0 and "ann, Air: 5 to 7" in err
    code, out, _ = run_main("load", raised, "--counts", "add", "--json", "--db", db)
    report = json.loads(out)
    assert (code, report["counts_raised"]) == (0, 1)
    assert report["count_examples"] == [{"user": "ann", "item": "Air", "before": 5, "after": 12}]
