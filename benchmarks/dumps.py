"""Load a generated ListenBrainz dump in each form, beside a bare Polars read of the same archive.

python -m benchmarks.dumps [--listens 5000000] [--keep DIR]
"""

import argparse
import io
import json
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.generate import Catalogue
from benchmarks.harness import GRAPHREC, hardware, print_table, run_child

LISTENS_A_USER, LISTENS_A_SONG, SONGS_AN_ARTIST = 250, 5, 10
IMPORTERS, IMPORTED_SHARE = 5, 0.1
MAPPED_SHARE, JOINT_SHARE = 0.85, 0.1
END, DAY = 1_780_000_000, 86_400
ROWS_A_MEMBER, LATER_LISTENS = 1_000_000, 2578

# The columns are decoded and let go, a Parquet file or 16 MB of lines at a time.
_BARE_READ = """
import sys, tarfile, polars as pl, pyarrow as pa
rows = 0
with pa.input_stream(sys.argv[1]) as stream:
    for member in (tar := tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20)):
        file = tar.extractfile(member)
        if member.name.endswith(".parquet"):
            rows += pl.read_parquet(file.read()).height
        while block := file.read(1 << 24) + file.readline():
            rows += pl.read_ndjson(block).height
print(rows)
"""
_OUR_READ = "import sys; from graphrec.ingest.readers import read; print(read(sys.argv[1]).read)"


def make_mbids(count: int, rng: np.random.Generator) -> pl.Series:
    digits = pl.Series(np.frombuffer(rng.bytes(16 * count).hex().encode(), "S32")).cast(pl.String)
    return digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")


def make_names(count: int, words: int, rng: np.random.Generator) -> pl.Series:
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    syllables[-1] = "zé"  # about one name in ten is not ASCII
    drawn = pl.DataFrame(rng.integers(len(syllables), size=(count, 3 * words)))
    parts = [pl.Series(syllables).gather(column) for column in drawn]
    spelled = [parts[at] + parts[at + 1] + parts[at + 2] for at in range(0, len(parts), 3)]
    return pl.select(pl.concat_str(spelled, separator=" ").str.to_titlecase()).to_series()


def make_songs(count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Songs in the Spark dump's columns, and `artist_names`. Neighbours share an artist."""
    artists, albums = count // SONGS_AN_ARTIST + 1, count // 5 + 1
    names, mbids = make_names(artists, 2, rng), make_mbids(artists, rng)
    lead, guest = np.arange(count) // SONGS_AN_ARTIST, rng.integers(artists, size=count)
    joint = pl.Series(rng.random(count) < JOINT_SHARE)
    mapped = pl.Series(rng.random(count) < MAPPED_SHARE)

    def credit(values: pl.Series) -> pl.Expr:
        return pl.concat_list(values[lead], pl.when(joint).then(values[guest])).list.drop_nulls()

    return pl.select(
        recording_msid=make_mbids(count, rng),
        artist_name=credit(names).list.join(" & "),
        artist_credit_id=pl.when(mapped).then(pl.Series(lead + artists * guest * joint.to_numpy())),
        release_name=make_names(albums, 2, rng)[np.arange(count) // 5],
        release_mbid=pl.when(mapped).then(make_mbids(albums, rng)[np.arange(count) // 5]),
        recording_name=make_names(count, 2, rng),
        recording_mbid=pl.when(mapped).then(make_mbids(count, rng)),
        artist_credit_mbids=pl.when(mapped).then(credit(mbids)),
        artist_names=credit(names),
    )


def make_listens(count: int, songs: int, rng: np.random.Generator) -> pl.DataFrame:
    """A month of listening in the order of time, and a few imported histories of ten years."""
    users = max(count // LISTENS_A_USER, 2 * IMPORTERS)
    activity = rng.lognormal(0, 0.9, users)
    activity[:IMPORTERS] = activity[IMPORTERS:].sum() / (1 / IMPORTED_SHARE - 1) / IMPORTERS
    counts = rng.multinomial(count, activity / activity.sum())
    user = np.repeat(np.arange(users), counts)
    return pl.DataFrame(
        {
            "user_id": user + 1,
            "timestamp": END - rng.integers(np.where(user < IMPORTERS, 3650, 30) * DAY),
            "song": Catalogue.of(songs, 2.15, rng).listens(counts, rng),
        }
    ).sort("timestamp", "user_id")


def to_json_lines(rows: pl.DataFrame) -> bytes:
    details = pl.struct(
        "artist_names",
        "recording_mbid",
        "release_mbid",
        "recording_msid",
        artist_mbids="artist_credit_mbids",
        duration_ms=120_000 + pl.col("song") % 180_000,
        submission_client=pl.lit("generated"),
    )
    track = pl.struct(
        "artist_name", "release_name", track_name="recording_name", additional_info=details
    )
    name = pl.format("listener{}", "user_id").alias("user_name")
    lines = rows.select(
        "user_id", name, "timestamp", track.alias("track_metadata"), "recording_msid"
    )
    lines.write_ndjson(buffer := io.BytesIO())
    return buffer.getvalue()


def to_parquet(rows: pl.DataFrame) -> bytes:
    time = pl.from_epoch("timestamp").dt.cast_time_unit("ms")
    others = pl.exclude("timestamp", "song", "artist_names")
    table = rows.select(time.alias("listened_at"), time.alias("created"), others).to_arrow()
    pq.write_table(table, buffer := io.BytesIO(), flavor="spark", compression="zstd")
    return buffer.getvalue()


def write_archive(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    """A tar file, which is compressed if its name says so."""
    with pa.output_stream(path) as stream, tarfile.open(fileobj=stream, mode="w|") as archive:
        for name, content in members:
            header = tarfile.TarInfo(f"{path.name.partition('.')[0]}/{name}")
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))


def write_dumps(count: int, listens_dump: Path, spark_dump: Path, later_dump: Path) -> None:
    """The same listens in both forms, and a few of them again a month later."""
    rng = np.random.default_rng(0)
    songs = make_songs(count // LISTENS_A_SONG, rng)
    listens = make_listens(count, songs.height, rng)
    for path, name, encode in (
        (listens_dump, "listens/2026/{}.listens", to_json_lines),
        (spark_dump, "{}.parquet", to_parquet),
    ):
        slices = (rows.hstack(songs[rows["song"]]) for rows in listens.iter_slices(ROWS_A_MEMBER))
        write_archive(path, ((name.format(at), encode(rows)) for at, rows in enumerate(slices, 1)))
    later = listens.sample(min(LATER_LISTENS, count), seed=1)
    later = later.with_columns(pl.col("timestamp") + 30 * DAY).hstack(songs[later["song"]])
    write_archive(later_dump, [("1.parquet", to_parquet(later))])


def measure(archive: Path, later_dump: Path, count: int) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        load = [*GRAPHREC, "load", "--json", "--db", Path(folder, "graph")]
        runs = {
            "bare Polars read": run_child([sys.executable, "-c", _BARE_READ, archive]),
            "graphrec's reader": run_child([sys.executable, "-c", _OUR_READ, archive]),
            "graphrec load": run_child([*load, archive]),
            "a later, small dump": run_child([*load, later_dump]),
        }
    bare, ours, loaded, _ = runs.values()
    report = json.loads(loaded.output)
    assert int(bare.output) == int(ours.output) == report["read"] == count
    print(f"{archive.name}: {archive.stat().st_size / 1e6:,.0f} MB, {report['stored']:,} stored")
    return [
        {
            "archive": archive.name,
            "job": job,
            "seconds": run.seconds,
            "× bare": run.seconds / bare.seconds,
            "CPU seconds": run.cpu_seconds,
            "× bare CPU": run.cpu_seconds / bare.cpu_seconds,
            "peak GB": run.peak_gb,
        }
        for job, run in runs.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listens", type=int, default=5_000_000)
    parser.add_argument("--keep", type=Path, help="a folder for the dumps, to use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / str(options.listens)
        archives = folder / "listens.tar.zst", folder / "spark.tar"
        if not (later := folder / "later.tar").exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_dumps(options.listens, *archives, later)
        rows = [row for archive in archives for row in measure(archive, later, options.listens)]
    print(hardware())
    print_table(rows)


if __name__ == "__main__":
    main()
