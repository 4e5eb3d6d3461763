"""No value may lock a graph on Neo4j, and no journal may leave it with wrong counts."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrec
from graphrec.data.tables import Listening, table
from graphrec.errors import InputError, StoreError
from graphrec.runtime.progress import collect_notices
from graphrec.store import schema, state
from graphrec.store.change import Delta, frame
from graphrec.store.neo4j import applying, batches, writer
from graphrec.store.neo4j.batches import LONGEST_KEY, LONGEST_TEXT, split_into_batches
from tests.audio_files import write_audio
from tests.samples import crowd, listener, write_table

LONG = "é" * (LONGEST_KEY // 2) + "x"  # too many bytes, though few enough characters
UNFIT = [
    ("ann", "Air", "Ce matin", LONG),
    (LONG, "Blur", "Tender", "Hesse"),
    ("bob", LONG, f"{LONG}/Hidden", "Hesse"),
    ("cy", "Can", LONG, "Hesse"),
]
DERIVED = (
    "MATCH (a:Artist) RETURN a.id AS a, a.listeners AS b, 0 AS c",
    "MATCH (a:Song) RETURN a.id AS a, a.listeners AS b, 0 AS c",
    "MATCH (a:Artist)-[r:TAGGED]->(t:Tag) RETURN a.id AS a, t.name AS b, r.count AS c",
    "MATCH (u:User)-[r:LISTENED_IN]->(l:Location) RETURN u.id AS a, l.id AS b, r.plays AS c",
)


@pytest.fixture
def stored(neo4j_db, tmp_path, monkeypatch):
    """A graph with a crowd, on which a hundred rows need a journal."""
    with graphrec.open(neo4j_db) as graph:
        graph.load(crowd(tmp_path / "crowd", users=12))
        monkeypatch.setattr(batches, "ROWS_A_TRANSACTION", 100)
        yield graph


def newcomers(*odd, tag=None):
    """Enough sound listens for a journal, and those in `odd`: user, artist, song and state."""
    sound = [(f"new-{n}", f"a{n % 5}", f"s{n % 5}", "Hesse") for n in range(30)]
    rows = pl.DataFrame([*sound, *odd], ["user", "artist", "song", "state"], orient="row")
    rows = rows.with_row_index("time")
    rows = rows.with_columns(plays=1, country=pl.lit("DE"), source=pl.lit("table"))
    tags = pl.DataFrame({"artist": "a0", "tag": ["old", tag], "count": 1}).drop_nulls()
    return Listening(
        users=table("users", rows.select(id="user").unique()),
        artists=table("artists", rows.select(id="artist").unique()),
        songs=table("songs", rows.select("artist", id="song").unique()),
        artist_plays=table("artist_plays", rows),
        song_plays=table("song_plays", rows),
        listens=table("listens", rows),
        taggings=table("taggings", tags),
        pulls=table(
            "pulls", rows.select("user", account="user", service=pl.lit("lastfm")).unique()
        ),
    )


def stick(graph, write, after=None):
    """Leave the graph as 0.1.0 did: unchecked, and stopped at a refusal or `after` a table."""

    def write_or_stop(transactions, batch):
        transactions.write([batch.statement()])
        if batch.table is after and batch.verb == "CREATE":
            raise StoreError("killed")
        return ()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "check_sizes", lambda deltas: None)
        patch.setattr(applying, "_write_or_halve", write_or_stop)
        with pytest.raises(StoreError, match=r"too large to index|killed"):
            write()
    assert graph.stats().unfinished


def recover(graph):
    with collect_notices() as notices:
        assert not graph.unfriend("hermit", "silent")  # a write with nothing of its own to change
    assert graph.recommend(listener(0), model="popular")
    assert graph.cypher("MATCH (j:GraphRecJournal) RETURN j.id") == []
    return " ".join(notices)


def assert_consistent(graph, tmp_path):
    """It equals a new graph made from its tables, in all that is derived too."""
    listening = graph.listening()
    with graphrec.open(tmp_path / "fresh") as fresh:
        fresh.add(listening)
        for text in DERIVED:
            ours, theirs = (
                sorted(g.store.read(lambda at, text=text: at.rows(text))) for g in (graph, fresh)
            )
            assert ours == theirs
    pages = graph.cypher("MATCH (p:GraphRecLedger) WHERE p.id STARTS WITH 'listens' RETURN p.data")
    assert sum(pl.read_parquet(page["p.data"]).height for page in pages) == listening.listens.height


def assert_holds(graph, earlier):
    now = graph.listening().tables()
    for name, rows in earlier.tables().items():
        assert rows.join(now[name], on=rows.columns, how="anti", nulls_equal=True).is_empty(), name


def test_a_value_past_its_limit_is_refused_before_any_write(stored, neo4j_server):
    marker = "MATCH (g:GraphRec) RETURN properties(g)"
    before = neo4j_server.run(marker)
    named = Listening(artists=table("artists", {"id": ["a"], "name": ["x" * (LONGEST_TEXT + 1)]}))
    for rows in (named, newcomers(tag=LONG), *map(newcomers, UNFIT)):
        with pytest.raises(InputError, match=r"is too long: it has [\d,]+ bytes") as error:
            stored.add(rows)
        assert len(str(error.value)) < 400
    assert neo4j_server.run(marker) == before
    stored.add(newcomers((LONG[:-1], "a0", "s0", None)))
    assert LONG[:-1] in stored.listening().users["id"].to_list()


def test_a_stuck_graph_recovers_as_if_the_rows_had_not_been_there(stored, neo4j_server, tmp_path):
    with graphrec.open(tmp_path / "twin") as twin:
        twin.add(stored.listening())
        twin.add(newcomers((*UNFIT[0][:3], None)))
        with pytest.MonkeyPatch.context() as patch:  # as 0.1.0 wrote its journal
            patch.setattr(state, "FORMAT", 1)
            neo4j_server.run("MATCH (g:GraphRec) SET g.format = 1")
            stick(stored, lambda: stored.add(newcomers(*UNFIT, tag=LONG)))
        neo4j_server.run("MATCH (j:GraphRecJournal) WHERE j.id CONTAINS 'checksums' DELETE j")
        assert "ééé…' (too long)" in recover(stored)
        assert_holds(stored, twin.listening())
        assert_holds(twin, stored.listening())
    assert_consistent(stored, tmp_path)


def test_an_artist_who_was_given_too_long_an_id_keeps_their_plays(stored, tmp_path):
    before = stored.listening()
    rows = [(f"new-{n}", "x" * 400, "Band 1") for n in range(60)]
    file = write_table(tmp_path / "ids.csv", "user,artist_id,artist", rows)
    with pytest.MonkeyPatch.context() as patch:
        # The readers' own limit keeps a file from bringing an id that Neo4j would refuse.
        patch.setattr(batches, "LONGEST_KEY", 300)
        stick(stored, lambda: stored.load(file), after=schema.USER)
        recover(stored)
    assert_holds(stored, before)
    assert_consistent(stored, tmp_path)


def test_a_damaged_journal_never_doubles_added_counts(stored, neo4j_server, tmp_path):
    def month(plays, users):
        rows = [(f"new-{n}", f"a{n % 5}", f"s{n % 5}", plays) for n in range(users)]
        return write_table(tmp_path / f"{plays}.csv", "user,artist,song,plays", rows)

    def rename(ids, new):
        text = f"MATCH (j:GraphRecJournal) WHERE j.id =~ $ids SET j.id = {new} RETURN j.id"
        assert neo4j_server.run(text, ids=ids)

    stored.load(month(5, users=20))
    file, plays = month(2, users=40), stored.stats().plays + 2 * 40
    stick(stored, lambda: stored.load(file, counts="add"), after=schema.LISTENED_TO)
    half_done = stored.stats()
    for lost in ("GraphRecLedger/.*", "PLAYED/updated.*", "checksums.*", "marker.*", ".*"):
        rename(f"(copy/)?{lost}", "'lost/' + j.id")
        with pytest.raises(StoreError, match=r"journal .* `load` .* backup"):
            stored.load(file, counts="add")
        assert "journal" in stored.check().problems[0]
        assert stored.stats() == half_done
        rename("lost/.*", "substring(j.id, 5)")

    assert neo4j_server.run(
        "MATCH (j:GraphRecJournal) WHERE j.id =~ $ids SET j.data = 'x' RETURN j.id",
        ids="(checksums|PLAYED/updated|GraphRecLedger/updated|copy/marker|copy/PLAYED/added)#.*",
    )
    assert "backup" not in stored.check().problems[0]
    stored.load(file, counts="add")  # each of those has a sound copy
    assert stored.stats().plays == stored.listening().song_plays["plays"].sum() == plays


def test_a_row_that_breaks_the_owners_constraint_costs_only_itself(stored, neo4j_server, tmp_path):
    rows = newcomers(("ann", "Air", "Ce matin", None))
    namesake = pl.when(pl.col("id") == "Ce matin").then(pl.lit("Alone"))
    neo4j_server.run("CREATE CONSTRAINT titles FOR (s:Song) REQUIRE s.title IS UNIQUE")
    try:
        with pytest.raises(StoreError, match=r"left out .* Song 'Ce matin' .*already exists"):
            stored.add(rows.replace(songs=rows.songs.with_columns(title=namesake)))
    finally:
        neo4j_server.run("DROP CONSTRAINT titles")
    assert not stored.stats().unfinished
    assert_holds(stored, newcomers())
    assert_consistent(stored, tmp_path)


def test_a_batch_that_neo4j_has_no_memory_for_is_halved(stored, monkeypatch):
    """Neo4j counts a text anew each time that it is collected, though it holds it only once."""
    statement, sizes = batches.RowBatch.statement, []

    def with_ballast(batch):
        text, columns = statement(batch)
        if batch.table is not schema.PLAYED:
            return text, columns
        sizes.append(batch.rows.height)
        hoard = "UNWIND range(1, $times) AS time WITH collect($ballast) AS hoard "
        return hoard + text, columns | {"times": 1000 * sizes[-1], "ballast": "x" * 100_000}

    monkeypatch.setattr(batches.RowBatch, "statement", with_ballast)
    stored.add(newcomers())
    assert sizes[:2] == [30, 15]
    assert_holds(stored, newcomers())


@given(st.lists(st.integers(0, 3_000_000), max_size=12))
def test_batches_hold_each_row_once_and_a_bounded_amount_of_text(sizes):
    rows = frame(schema.TAG, [(f"{n:02}" + "x" * size,) for n, size in enumerate(sizes)])
    deltas = {schema.TAG: Delta(rows, rows.clear(), rows.clear())}
    parts = [batch.rows for batch in split_into_batches(deltas, resuming=False)]
    assert pl.concat([rows.clear(), *parts]).equals(rows)
    assert all(part["name"].str.len_bytes().sum() < 13_100_000 for part in parts)


def test_a_scan_that_was_cut_short_is_finished_by_the_next(stored, tmp_path):
    for number in range(40):
        write_audio(tmp_path / "music" / f"{number}.mp3", f"Local {number}", "Tide", genre="Dub")
    stick(stored, lambda: stored.library_scan(tmp_path / "music"), after=schema.SONG)
    assert stored.library_scan(tmp_path / "music").tracks == 40
    assert stored.cypher("MATCH (:Song)-[:BY]->()-->(:Tag {name: 'dub'}) RETURN count(*) AS n") == [
        {"n": 40}
    ]
    assert stored.check().whole
