"""Small generated inputs, and ways to run the product on them."""

import csv
import json
import random
import subprocess
import sys

import pytest

from graphrec.data.tables import Listening
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import read

GRAPHREC = (sys.executable, "-m", "graphrec")
# For a test whose reads and writes other tests make on both stores.
embedded_only = pytest.mark.parametrize("db", ["embedded"], indirect=True)


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header.split(","), *rows])
    return path


def crowd(folder, seed=0, users=40):
    """A folder of listens and friendships with few artists, so that ties are everywhere."""
    chance = random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    listens = {
        (f"listener-with-a-long-id-{user}", int(30 * chance.random() ** 2), chance.randrange(3))
        for user in range(users)
        for _ in range(chance.randint(1, 12))
    }
    rows = [(u, f"Band {a}", f"Song {a}.{s}", chance.randint(1, 9)) for u, a, s in sorted(listens)]
    rows += [("hermit", "Unshared", "Alone", 3)]
    write_table(folder / "listens.csv", "user,artist,song,plays", rows)
    everyone = sorted({row[0] for row in rows} | {"silent"})
    pairs = [chance.sample(everyone, 2) for _ in range(users)]
    pairs += [("hermit", everyone[1]), ("silent", everyone[2])]
    write_table(folder / "friends.csv", "user,friend", pairs)
    return folder


def listener(number):
    return f"listener-with-a-long-id-{number}"


def run(*arguments, db=None, check=True, **options):
    command = [*GRAPHREC, *map(str, arguments), *(["--db", str(db)] if db else [])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def run_json(*arguments, db=None):
    return json.loads(run(*arguments, "--json", db=db).stdout)


def ids(found):
    return [item.id for item in found]


def assert_same_list(found, expected):
    assert ids(found) == [item for item, _ in expected]
    assert [item.score for item in found] == pytest.approx([score for _, score in expected])
    for item, (_, score) in zip(found, expected, strict=True):
        assert item.fallback == (score == 0)
        assert sum(reason.contribution for reason in item.because) == pytest.approx(item.score)


def from_files(paths, into=None):
    """Files as tables, with no database."""
    return merge(into or Listening(), read(paths)).listening
