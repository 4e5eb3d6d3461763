"""`cypher` reaches nothing but the graph."""

import ladybug
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphrec
from graphrec.errors import SettingError
from graphrec.store.read_only import LADYBUG, check_read_only
from tests.samples import write_table

ESCAPES = {
    "embedded": [
        "/* a **/ RETURN */ COPY (RETURN 1) TO '{file}'",
        "WITH 1 AS x LOAD FROM '{file}' RETURN *",
        "WITH 1 AS x LOAD/**/WITH\u3000HEADERS (a STRING) FROM '{file}' RETURN *",
        "UNWIND [1] AS x WITH x WHERE x < 1e1LOAD FROM '{file}' RETURN *",
        "EXPLAIN LOGICAL MATCH (u) LOAD FROM '{file}' RETURN *",
        "RETURN 'a' AS a UNION LOAD FROM '{file}' RETURN *",
        "CALL read_csv_serial('{file}') RETURN *",
        "MATCH (u) CALL `READ_parquet` ('{file}') RETURN *",
        "CALL threads = 1",
        "CALL project_graph('g', ['User'], [])",
        "EXPORT DATABASE '{file}.d'",
        "ATTACH '{file}' AS other (dbtype lbug)",
        "LOAD EXTENSION '{file}'",
        "RETURN 1; CHECKPOINT",
    ],
    "neo4j": [
        "WITH 1 AS x LOAD CSV FROM 'file://{file}' AS r RETURN r",
        "RETURN [x IN [1] | COLLECT {{ LOAD CSV FROM 'file://{file}' AS r RETURN r }}]",
        r"WITH 1 AS x \u004cOAD\u00a0CSV FROM 'file://{file}' AS r RETURN r",
        r"WITH 1 AS x /* \u002a/ LOAD CSV FROM 'file://{file}' AS r /* */ RETURN r",
        "WITH 1 AS x /* **/ LOAD CSV FROM 'file://{file}' AS r /* */ RETURN r",
        "CALL db.clearQueryCaches",
        "RETURN COUNT {{ CALL `db` . clearQueryCaches() YIELD value RETURN value }}",
        "SHOW TRANSACTIONS YIELD transactionId AS t TERMINATE TRANSACTION t YIELD message RETURN *",
        "CREATE USER someone SET PASSWORD 'long-enough'",
    ],
}
QUERIES = {
    "RETURN 'LOAD FROM x; CALL y(' AS a // LOAD CSV": "LOAD FROM x; CALL y(",
    r'RETURN "\" LOAD CSV" AS `LOAD FROM ``x`': '" LOAD CSV',
    "WITH {load: 2, call: 3} AS m WITH m.load AS load, m.call AS n RETURN load * n;": 6,
    "WITH true AS call RETURN call AND (1 < 2) AS a": True,
    "/* COPY */ MATCH (é:User)-->(a:Artist) RETURN a.name": "Air",
    # Ladybug's optimiser would add up the first two.
    "UNWIND [1, 2, 30, 40] AS n WITH n ORDER BY n DESC LIMIT 2 RETURN sum(n)": 70,
    "UNWIND [1, 2, 3] AS n WITH n ORDER BY n DESC SKIP 1 WITH max(n) AS m RETURN m ORDER BY m": 2,
}


@pytest.fixture
def loaded(graph, tmp_path):
    graph.load(write_table(tmp_path / "l.csv", "user,artist", [("ann", "Air")]))
    return graph


def test_only_queries_of_the_graph_run(loaded, db, tmp_path):
    store, file = "neo4j" if "://" in db else "embedded", tmp_path / "l.csv"
    before = file.read_bytes()
    for text in ESCAPES[store]:
        with pytest.raises(SettingError, match="is read-only"):
            loaded.cypher(text.format(file=file))
    assert file.read_bytes() == before
    for text, value in QUERIES.items():
        assert [list(row.values()) for row in loaded.cypher(text)] == [[value]]
    labels = {
        "embedded": "CALL show_tables() RETURN name",
        "neo4j": "CALL () { CALL db.labels() YIELD label RETURN label AS name } RETURN name",
    }
    assert {"name": "User"} in loaded.cypher(labels[store])


def test_a_query_that_crashes_ladybug_is_an_error_and_leaves_no_process(tmp_path):
    before = psutil.Process().children()
    with graphrec.open(tmp_path / "graph") as graph:
        for users, name in enumerate(("ann", "bob"), 1):
            graph.load(write_table(tmp_path / "l.csv", "user,artist", [(name, "Air")]))
            assert graph.cypher("MATCH (u:User) RETURN count(u) AS n") == [{"n": users}]
        with pytest.raises(SettingError, match="crashed"):
            graph.cypher("RETURN struct_extract(null, null)")
        assert graph.cypher("RETURN $x AS x", x=[1, 2]) == [{"x": [1, 2]}]
    assert set(psutil.Process().children()) <= set(before)


@pytest.fixture(scope="module")
def engine():
    with ladybug.Database(max_db_size=1 << 30) as db, ladybug.Connection(db) as connection:
        yield connection


PIECES = st.lists(
    st.sampled_from(
        [
            *("/*", "*/", "**/", "/**/", "//", "\n", "\r", " ", "\u2007", "'", '"', "`", "\\", "é"),
            *("1", "e", "1e1", "-", ".", "'a'", "AS y ", "WHERE true", "WHERE 1 < 2"),
        ]
    ),
    max_size=4,
).map("".join)


@settings(max_examples=300)
@given(PIECES, st.sampled_from([" ", "/**/", "//\n", "\xa0", "/* **/ */"]), PIECES)
def test_the_tokens_agree_with_ladybug_on_whether_a_file_is_opened(
    engine, tmp_path_factory, before, between, after
):
    absent = tmp_path_factory.getbasetemp() / "absent.csv"
    text = f"WITH 1 AS x {before}LOAD{between}FROM '{absent}' {after}\nRETURN 1"
    try:
        engine.execute(text)
    except RuntimeError as error:
        if "No file found" in str(error):
            with pytest.raises(SettingError, match="would read a file"):
                check_read_only(text, LADYBUG)
    else:
        check_read_only(text, LADYBUG)
