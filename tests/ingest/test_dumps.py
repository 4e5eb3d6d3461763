"""ListenBrainz's public dumps, from generated archives to merged tables."""

import tarfile
import zipfile

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphrec
from graphrec.data.tables import Listening
from graphrec.errors import InputError, SettingError, TooLargeError
from graphrec.ingest.merging import merge
from graphrec.ingest.merging.edits import merge_artists
from graphrec.ingest.readers import dump_rows, dumps, limits, read
from graphrec.ingest.readers.dumps import CrowdSize
from graphrec.ingest.readers.spool import Spool
from graphrec.store import difference
from graphrec.store.contents import Contents
from graphrec.writes import narrowing
from tests.dump_files import NOW, listen, pack, to_lines, to_parquet

DAY = 86_400
OTTER, FERRY, OTHER = (f"0000000{n}-1111-4111-8111-111111111111" for n in (1, 2, 3))
both_forms = pytest.mark.parametrize("form", ["json", "spark"])


def write(folder, form, *members):
    name = f"dump{len(list(folder.iterdir()))}"
    if form == "json":
        files = {f"listens/2025/{n}.listens": to_lines(rows) for n, rows in enumerate(members, 1)}
        return pack(folder / f"{name}.tar.zst", files)
    files = {f"{n}.parquet": to_parquet(rows) for n, rows in enumerate(members)}
    return pack(folder / f"{name}.tar", files)


def load(*loads):
    graph = Listening()
    for sources in loads:
        graph = merge(graph, read(sources)).listening
    return graph


def plays_by_artist(graph):
    rows = graph.artist_plays.join(graph.artists, left_on="artist", right_on="id")
    return dict(rows.group_by("name").agg(pl.col("plays").sum()).rows())


@both_forms
def test_an_archive_is_streamed_and_equals_its_folder_and_its_files(tmp_path, form, monkeypatch):
    archive = write(tmp_path, form, [listen(), listen(2)], [listen(1, 900, "Night Ferry", "Dock")])
    with monkeypatch.context() as patch:
        patch.delattr(Spool, "add")
        graph = load(archive)
    assert plays_by_artist(graph) == {"Glass Otter": 2, "Night Ferry": 1}
    assert sorted(graph.users["id"]) == ["lb-dump:1", "lb-dump:2"]
    assert sorted(graph.listens["time"]) == [NOW, NOW, NOW + 900]

    with pa.input_stream(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        tar.extractall(folder := tmp_path / "unpacked", filter="data")
    members = sorted(folder.rglob("*.*"))
    with zipfile.ZipFile(zipped := tmp_path / "dump.zip", "w") as target:
        for number, member in enumerate(members):
            target.writestr(f"renamed{number}.json", member.read_bytes())
    for loads in ([folder], members, [zipped], [tmp_path]):
        assert load(*loads).equals(graph)


@both_forms
def test_a_folder_of_downloads_loads_with_its_checksums(tmp_path, form):
    archive = write(tmp_path, form, [listen()])
    (tmp_path / f"{archive.name}.sha256").write_text("ab" * 32 + "\n")
    assert load(tmp_path).equals(load(archive))


def test_a_dump_loads_beside_an_export_and_never_takes_its_user(tmp_path):
    (tmp_path / "part.jsonl").write_bytes(to_lines([listen(2)]))
    (tmp_path / "mine.csv").write_text("artist,plays\nGlass Otter,3\n")
    graph = merge(Listening(), read(tmp_path, user="2")).listening
    assert sorted(graph.artist_plays.select("user", "plays").rows()) == [("2", 3), ("lb-dump:2", 1)]
    assert graph.artists.height == 1


@both_forms
def test_an_importer_keeps_only_their_latest_listens_over_any_dumps(tmp_path, form, monkeypatch):
    monkeypatch.setattr(dumps, "_ROWS_BETWEEN_TRIMS", 100)
    history = [listen(9, -600 * n, song=f"Song {n % 50}") for n in range(2600)]
    whole = write(tmp_path, form, history[:2100], [*history[2100:], listen()])
    merged = merge(Listening(), read(whole))
    assert (merged.stored, merged.skipped) == (2001, {dumps.TOO_OLD: 600})
    assert merged.listening.listens["time"].min() == history[1999]["time"]

    later = write(tmp_path, form, [*history[2000:], listen(9, 600)])
    merged = merge(merged.listening, read(later))
    assert (merged.stored, merged.skipped) == (1, {dumps.TOO_OLD: 600})
    assert merge(merged.listening, read(whole)).stored == 0


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["json", "spark"]),
            st.sets(st.tuples(st.integers(1, 2), st.integers(0, 3)), min_size=1),
        ),
        min_size=2,
        max_size=3,
    ),
    st.booleans(),
)
def test_overlapping_dumps_in_either_form_count_a_listen_once(tmp_path_factory, parts, together):
    folder = tmp_path_factory.mktemp("dumps")
    named = {
        "json": {"artist": "glass otter band", "song": "Low Tide - Remastered"},
        "spark": {"mapped": True, "mbids": [OTTER]},
    }
    paths = [
        write(folder, form, [listen(u, 600 * n, msid="a", **named[form]) for u, n in moments])
        for form, moments in parts
    ]
    graph = load(paths) if together else load(*paths)
    assert graph.artist_plays["plays"].sum() == len(set().union(*(part[1] for part in parts)))
    assert set(graph.artists["id"]) == set(graph.artist_plays["artist"])
    assert merge(graph, read(paths[0])).listening.equals(graph)


def test_two_songs_of_one_second_stay_two(tmp_path):
    listens = [listen(), listen(song="Dock")]
    first, both = write(tmp_path, "json", listens[:1]), write(tmp_path, "spark", listens)
    assert plays_by_artist(load(first, both, first, both)) == {"Glass Otter": 2}


@both_forms
def test_submitted_mbids_are_not_trusted(tmp_path, form):
    claims = {"mbids": [OTTER], "recording": OTHER}
    batch = read(write(tmp_path, form, [listen(**claims), listen(2, 0, "Night Ferry", **claims)]))
    assert not {"artist_mbid", "song_mbid"} & set(batch.parts[0].rows.columns)
    assert merge(Listening(), batch).listening.artists["mbid"].to_list() == [None, None]


def test_mapped_namesakes_stay_apart(tmp_path):
    listens = [listen(n, mapped=True, mbids=[mbid]) for n, mbid in enumerate([OTTER, OTHER], 1)]
    assert sorted(load(write(tmp_path, "spark", listens)).artists["mbid"]) == [OTTER, OTHER]


@pytest.mark.parametrize(
    ("form", "credit", "details", "lead"),
    [
        (
            "spark",
            "G. Otter & Night Ferry",
            {"mapped": True, "mbids": [OTTER, FERRY]},
            "Glass Otter",
        ),
        ("spark", "Night Ferry feat. X", {"mapped": True, "mbids": [FERRY, OTTER]}, "Night Ferry"),
        ("spark", "Ash, Oak & Elm", {"mapped": True, "mbids": [FERRY, OTTER]}, "Ash, Oak & Elm"),
        ("spark", "Glass Otter, Night Ferry", {"mbids": [OTTER, FERRY]}, "Glass Otter"),
        ("json", "Glass Otter/Night Ferry", {"mbids": [OTTER, FERRY]}, "Glass Otter"),
        ("json", "Glass Otters & Elm", {"mbids": [OTTER, FERRY]}, "Glass Otters & Elm"),
        ("json", "Ash, Oak, Elm", {"names": ["Ash, Oak", "Elm"]}, "Ash, Oak"),
        ("json", "Glass Otter & Elm", {"names": "Glass Otter"}, "Glass Otter & Elm"),
    ],
)
def test_a_joint_credit_counts_for_a_lead_who_is_known(tmp_path, form, credit, details, lead):
    alone = listen(2, mbids=[OTTER], mapped=details.get("mapped"))
    graph = load(write(tmp_path, form, [listen(artist=credit, **details), alone]))
    assert plays_by_artist(graph) == (
        {lead: 2} if lead == "Glass Otter" else {lead: 1, "Glass Otter": 1}
    )
    assert (FERRY in graph.artists["mbid"]) == (lead == "Night Ferry")


def test_an_earlier_dump_names_the_lead(tmp_path):
    alone = write(tmp_path, "spark", [listen(mapped=True, mbids=[OTTER])])
    joint = listen(2, 0, "Glass Otter & Elm", mapped=True, mbids=[OTTER, FERRY])
    assert plays_by_artist(load(alone, write(tmp_path, "spark", [joint]))) == {"Glass Otter": 2}


@both_forms
def test_the_listeners_who_are_active_now_are_chosen(tmp_path, form):
    old_import = [listen(1, -400 * DAY - 600 * n) for n in range(50)]
    recent = [listen(user, -600 * n) for user in (2, 3, 4) for n in range(user)]
    path = write(tmp_path, form, old_import, recent)

    def choose(*size):
        batch = read(path, crowd=CrowdSize(*size))
        assert batch.read == batch.parts[0].rows.height + batch.skipped[dumps.NOT_CHOSEN]
        return sorted(user[-1] for user in batch.parts[0].rows["user"].unique())

    assert choose(2) == ["3", "4"]
    assert choose(2, ["lb-dump:2", "3"]) == ["2", "4"]
    assert choose(10**30) == ["1", "2", "3", "4"]


def test_a_graph_holds_a_bounded_crowd_and_no_usernames(tmp_path):
    first = write(tmp_path, "json", [listen(1), listen(1, 600), listen(2)])
    second = write(tmp_path, "spark", [listen(1, DAY), listen(3, DAY), listen(3, DAY + 600)])
    with graphrec.open(tmp_path / "graph") as graph:
        assert graph.load(first, listeners=1).stored == 2
        assert graph.load(second, listeners=1).stored == 1
        assert graph.load(first, second, listeners=1).stored == 0
        assert graph.load(write(tmp_path, "json", [listen(5)]), listeners=1).stored == 0
        tables = graph.listening()
        assert tables.artist_plays.select("user", "plays").rows() == [("lb-dump:1", 3)]
        assert "secretname" not in str([rows.rows() for rows in tables.tables().values()])
        for wrong in (0, True, "2"):
            with pytest.raises(SettingError, match="--listeners must be"):
                graph.load(first, listeners=wrong)
        with pytest.raises(SettingError, match="this load has none"):
            graph.load(pl.DataFrame({"user": ["ann"], "artist": ["Air"]}), listeners=5)


@pytest.mark.parametrize("block_bytes", [300, 10_000])
def test_a_bad_line_costs_only_itself(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(dump_rows, "BLOCK_BYTES", block_bytes)
    odd = [listen(None), listen(time=3), listen(artist="x" * 501), listen(2, names=[10**60])]
    broken = b'{"user_id": 1, "\xff\n\n' + b'{"a":' + b"[" * 100_000 + b"\n"
    lines = to_lines([listen()]) + broken + to_lines(odd).rstrip()
    batch = read(path := pack(tmp_path / "dump.tar.zst", {"1.listens": lines}))
    assert (batch.read, batch.parts[0].rows.height) == (7, 2)
    assert [(bad.line, bad.reason) for bad in batch.bad_rows] == [
        (2, "broken row"),
        (4, "broken row"),
        (5, "no user"),
        (6, "no time"),
        (7, "text over 500 characters"),
    ]
    with pytest.raises(InputError, match=r"dump/1\.listens, line 2: broken row"):
        read(path, strict=True)


@both_forms
def test_each_row_of_a_repeated_track_is_accounted_for(tmp_path, form):
    long = "x" * 501
    rows = [listen(None), listen(1, 1, song=long), listen(1, -NOW), listen(1, 2), listen(1, 3)]
    rows += [listen(1, 4, song=long), listen(2, 5, song=long), listen(1, 6, "Low Tide", "Otter")]
    batch = read(path := write(tmp_path, form, rows), crowd=CrowdSize(1))
    assert batch.read == 8 and [bad.line for bad in batch.bad_rows] == [1, 2, 3, 6]
    assert batch.skipped[dumps.NOT_CHOSEN] == 1
    kept = batch.parts[0].rows.sort("time").select("artist", "song").rows()
    assert kept == [("Glass Otter", "Low Tide")] * 2 + [("Low Tide", "Otter")]
    with pytest.raises(InputError, match="1: no user"):
        read(path, strict=True)


@both_forms
def test_a_download_that_was_cut_short_is_refused(tmp_path, form):
    members = ([listen(user, n, msid=str(hash((user, n)))) for n in range(900)] for user in (1, 2))
    path = write(tmp_path, form, *members)
    whole = path.read_bytes()
    ends = [len(whole) - 3]
    if form == "spark":
        with tarfile.open(path) as archive:
            ends = [archive.getmembers()[-1].offset + extra for extra in (0, 100, 1000)]
    cut = [whole[:end] for end in ends]
    if form == "spark":  # a downloader may reserve the room first
        cut.append(cut[-1].ljust(len(whole), b"\0"))
    for content in cut:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read(path)


def test_a_download_that_stopped_at_its_start_asks_for_no_password(tmp_path):
    path = write(tmp_path, "json", [listen()])
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="damaged or cut short"):
        read(path)


@both_forms
def test_an_empty_dump_is_named_as_one_and_stops_no_other(tmp_path, form):
    empty = write(tmp_path, form)
    with pytest.raises(InputError, match=r"dump that holds no listens\.$"):
        read(empty)
    assert read([empty, write(tmp_path, form, [listen()])]).read == 1


def test_small_writes_read_only_whom_they_concern(graph, tmp_path, monkeypatch):
    (folder := tmp_path / "dumps").mkdir()
    crowd = [listen(1), listen(2), listen(3, artist="Glass Otters"), listen(4, artist="Ferry")]
    crowd.append(listen(1, 300))
    first, later = write(folder, "spark", crowd), write(folder, "spark", [listen(1, 900)])
    graph.load(first)
    asked = []

    def read_and_note(session, users=None):
        asked.append(users)
        return Contents(session, users)

    monkeypatch.setattr(narrowing, "Contents", read_and_note)
    monkeypatch.setattr(difference, "_LISTENS_AT_ONCE", 1)
    graph.load(later)
    graph.merge_artists("Glass Otter", "Glass Otters")
    assert asked == [["lb-dump:1"], ["lb-dump:3"]]
    merged = merge_artists(load(first, later), "name:glass otter", "name:glass otters")
    assert graph.listening().equals(merged)
    listeners = graph.cypher("MATCH (a:Artist) RETURN a.listeners AS n ORDER BY n")
    assert [row["n"] for row in listeners] == [1, 3]


def test_a_small_load_is_refused_if_the_stored_graph_cannot_fit(tmp_path, monkeypatch):
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        graph.load(write(tmp_path, "spark", [listen(user) for user in range(1, 500)]))
        monkeypatch.setenv("GRAPHREC_MEMORY_GB", "0.00005")
        for more in ([listen(user, 900) for user in range(1, 50)], [listen(1, 900, song="New")]):
            with pytest.raises(TooLargeError, match="stored counts"):
                graph.load(write(tmp_path, "spark", more))
            monkeypatch.setattr(narrowing, "_MANY", 1)


def test_dumps_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 3 * limits.MB)
    monkeypatch.setattr(dump_rows, "BLOCK_BYTES", limits.MB)
    line = to_lines([listen()])
    repeated = write(tmp_path, "spark", [listen(artist="x" * 100_000)] * 200)
    for path in (repeated, pack(tmp_path / "lines.tar.zst", {"1.listens": line * 50_000})):
        with pytest.raises(InputError, match="limit on unpacked size"):
            read(path)
    (path := tmp_path / "long.listens").write_bytes(line + b"x" * 3 * limits.MB)
    with pytest.raises(InputError, match="line 2: past the limit"):
        read(path)
    monkeypatch.setenv("GRAPHREC_MEMORY_GB", "0.0000001")
    with pytest.raises(TooLargeError, match="--listeners"):
        read(write(tmp_path, "json", [listen()]))
