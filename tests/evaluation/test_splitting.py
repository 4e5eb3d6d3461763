"""`split` writes the folds of `evaluate`, which read back to the same figures."""

import csv
import re
import stat

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphrec
from graphrec.data.tables import table
from graphrec.errors import DataError, InputError, SettingError
from graphrec.evaluation import evaluate, split, tune
from graphrec.evaluation.sources import read_listening

SPECS = ["user", "tags", "friends", "cf+geo", "cult-state", "random"]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize(
    "options",
    [
        {"test_users": 9, "seed": 3},
        {"protocol": "halves", "level": "song", "format": "parquet"},
        {"after": "2025-10-01"},
        {"protocol": "time", "level": "song"},
    ],
)
def test_one_fold_reads_back_to_the_same_figures_with_all_side_data(village, tmp_path, options):
    hides = village.artist_plays.select(pl.col("user").reverse(), "artist").unique().head(200)
    listening = village.replace(hides=table("hides", hides))
    written = split(listening, tmp_path / "out", **options)
    [fold] = written.folds
    chosen = {key: value for key, value in options.items() if key != "format"}
    expected = evaluate(listening, SPECS, cutoffs=[10], **chosen)
    train, test = tmp_path / "out" / fold.train, tmp_path / "out" / fold.test
    found = evaluate(train, SPECS, test=test, level=written.level, cutoffs=[10])
    assert found.results == expected.results
    assert (fold.held_out, fold.test_users) == (
        expected.data["folds"][0]["held_out"],
        expected.data["test_users"],
    )


def test_the_folder_stands_for_its_five_folds(village, tmp_path):
    out = tmp_path / "out"
    with graphrec.open(tmp_path / "graph") as graph:
        graph.add(village)
        written = split(graph, out, seed=2)
    expected = evaluate(village, ["item", "cult-country"], seed=2)
    found = evaluate(out, ["item", "cult-country"])
    assert (found, found.per_user().rows()) == (expected, expected.per_user().rows())
    plain = [
        evaluate(out / fold.train_plays, "item", test=out / fold.test).results[0].metrics["map@10"]
        for fold in written.folds
    ]
    assert np.mean(plain) == pytest.approx(expected.results[0].metrics["map@10"])

    with pytest.raises(SettingError, match=r"another split.*seed 2"):
        evaluate(out, "item", seed=1)
    with pytest.raises(SettingError, match="with its test rows"):
        tune(out, "item")
    (out / "fold-2/test.csv").write_bytes((out / "fold-1/test.csv").read_bytes())
    with pytest.raises(InputError, match=r"fold-2/test\.csv is not as"):
        evaluate(out, "popular")


NAMES = ["=1+1", "-M-", "@x", "a;=b", "007", "NA", 'say "a", b', "Björk", "name:x", "x/y", "'t"]


@settings(max_examples=5)
@given(
    st.lists(st.tuples(*[st.sampled_from(NAMES)] * 3), min_size=60, max_size=60),
    st.sampled_from(["artist", "song"]),
    st.sampled_from(["artist", "artist_id"]),
)
def test_any_text_stays_text_and_reads_back(tmp_path_factory, rows, level, column):
    rows += [("=1+1", name, name) for name in NAMES] + [("@x", name, name) for name in NAMES]
    frame = pl.DataFrame(rows, ["user", column, "song"], orient="row")
    out, options = tmp_path_factory.mktemp("split"), {"protocol": "halves", "level": level}
    split(frame, out, **options)
    assert evaluate(out, "user") == evaluate(frame, "user", **options)
    for path in out.glob("*/*.csv"):
        with path.open(encoding="utf-8", newline="") as stream:
            cells = [cell for row in csv.reader(stream) for cell in row]
        assert not [cell for cell in cells if re.search("(^|;)[=+@-]", cell)]


def test_ids_that_csv_would_confuse_need_parquet(tmp_path):
    frame = pl.DataFrame({"user": ["=a", "'=a"] * 2, "artist": ["x", "x", "y", "y"]})
    with pytest.raises(DataError, match="--format parquet"):
        split(frame, tmp_path / "out", protocol="halves")
    assert not list(tmp_path.glob("out/*"))
    assert (
        split(frame, tmp_path / "out", protocol="halves", format="parquet").folds[0].held_out == 2
    )


@pytest.mark.parametrize("level", ["artist", "song"])
def test_training_files_tell_nothing_of_held_out_rows(tmp_path, level):
    rows = [(f"u{user}", f"Secret {user} {n}") for user in range(3) for n in range(4)]
    plays = pl.DataFrame(rows, ["user", "artist"], orient="row")
    plays = plays.with_columns(
        song="artist", time=10**9 + pl.int_range(pl.len()), country=pl.lit("DE")
    )
    tags = plays.select("user", "artist", tag="artist")
    split([plays, tags], tmp_path / "out", protocol="halves", level=level)
    folder = tmp_path / "out" / "fold-1"
    tables = [pl.read_csv(folder / "train.csv"), *map(pl.read_parquet, folder.glob("*/*.parquet"))]
    text = "".join(rows.write_csv() for rows in tables).lower()
    held = set(pl.read_csv(folder / "test.csv")["artist"])
    assert {name for _, name in rows if name.lower() not in text} == held != set()
    assert read_listening(folder / "train").taggings.height == len(rows) - len(held)


def test_it_is_private_and_replaces_only_its_own_output(village_csv, tmp_path):
    out = tmp_path / "out"
    split(village_csv, out)
    assert not [p for p in [out, *out.rglob("*")] if stat.S_IMODE(p.stat().st_mode) & 0o077]
    split(village_csv, out, protocol="halves", format="parquet")
    split(village_csv, tmp_path / "fresh", protocol="halves", format="parquet")
    assert files_in(out) == files_in(tmp_path / "fresh")

    mine = out / "fold-1" / "mine.csv"
    mine.write_text("kept")
    before = files_in(out)
    with pytest.raises(InputError, match=r"fold-1/mine\.csv.*--force"):
        split(village_csv, out)
    with pytest.raises(DataError, match="times"):
        split(village_csv, out, protocol="time", force=True)
    assert files_in(out) == before
    assert len(split(village_csv, out, force=True).folds) == 5
    assert mine.read_text() == "kept"


def test_somebody_elses_folds_and_links_are_left_alone(village_csv, tmp_path):
    theirs = tmp_path / "theirs" / "fold-1"
    theirs.mkdir(parents=True)
    (theirs / "train.csv").write_text("kept")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "fold-1").symlink_to(theirs)
    for out, force in ((theirs.parent, False), (tmp_path / "linked", True), (village_csv, True)):
        with pytest.raises(InputError):
            split(village_csv, out, force=force)
    assert (theirs / "train.csv").read_text() == "kept"


@pytest.mark.parametrize(
    "name",
    ["graphrec-split.json", "fold-1/test.csv", "fold-1/train/users.parquet", "fold-1/test.parquet"],
)
def test_an_edited_or_added_file_of_a_splits_name_needs_force(village_csv, tmp_path, name):
    out = tmp_path / "out"
    split(village_csv, out, protocol="halves")
    with (out / name).open("ab") as stream:
        stream.write(b"\n")
    edited = (out / name).read_bytes()
    with pytest.raises(InputError, match=f"{name}.*--force"):
        split(village_csv, out, protocol="halves")
    assert (out / name).read_bytes() == edited
    split(village_csv, out, protocol="halves", force=True)
    assert ((out / name).read_bytes() == edited) == (name == "fold-1/test.parquet")
