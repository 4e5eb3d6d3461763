import pytest

import graphrec
from graphrec.errors import StoreError
from graphrec.store import schema
from graphrec.store.queries import read_query
from tests.neo4j_server import free_port
from tests.samples import crowd, ids, listener, run, run_json


def test_edits_made_in_browser_count(neo4j_db, neo4j_server, tmp_path):
    user = listener(0)
    with graphrec.open(neo4j_db) as graph:
        graph.load(crowd(tmp_path / "crowd") / "listens.csv")
        graph.build("user")
        neo4j_server.run(
            "MATCH (a:User {id: $user}), (b:User {id: 'hermit'}) "
            "CREATE (a)-[:FRIEND]->(b), (b)-[:FRIEND]->(a), (a)-[:FRIEND]->(a)",
            user=user,
        )
        found = graph.recommend(user, model="user", beta=0.9, n=99, fallback=False)
        assert ["hermit"] in [ids(item.because) for item in found]
        assert graph.stats().friendships == 1
        assert graph.unfriend(user, "hermit")
        assert graph.stats().friendships == 0

        neo4j_server.run("MATCH (u:User {id: 'hermit'}) DETACH DELETE u")
        graph.build("user")
        assert "hermit" not in graph.listening().artist_plays["user"].to_list()


def test_someone_elses_database_is_refused_untouched(neo4j_db, neo4j_server, tmp_path):
    neo4j_server.run("CREATE (:User {name: 'theirs'})")
    with graphrec.open(neo4j_db) as graph:
        for job in (graph.stats, lambda: graph.load(crowd(tmp_path / "crowd"))):
            with pytest.raises(StoreError, match="someone else's"):
                job()
    assert neo4j_server.run("MATCH (n) RETURN count(n)") == [(1,)]


def test_a_newer_format_is_refused(neo4j_db, neo4j_server, tmp_path):
    with graphrec.open(neo4j_db) as graph:
        graph.load(crowd(tmp_path / "crowd"))
        neo4j_server.run("MATCH (g:GraphRec) SET g.format = 99")
        for job in (graph.stats, graph.build):
            with pytest.raises(StoreError, match="format 99"):
                job()


def test_a_wrong_password_or_a_stopped_server_is_named(neo4j_db, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not-the-password")
    for db, words in (
        (neo4j_db, "refused the user name or password"),
        (f"bolt://127.0.0.1:{free_port()}", "Cannot reach Neo4j"),
        (f"neo4j://127.0.0.1:{free_port()}", "Cannot reach Neo4j"),
        ("http://127.0.0.1:7474", "not a Neo4j URI"),
        ("bolt://127.0.0.1:port", "not a Neo4j URI"),
        ("bolt://neo4j:not-the-password@127.0.0.1", "NEO4J_PASSWORD"),
    ):
        with pytest.raises(StoreError, match=words) as error, graphrec.open(db) as graph:
            graph.stats()
        assert "not-the-password" not in str(error.value)


def test_the_commands_give_the_embedded_stores_list(neo4j_db, tmp_path):
    folder = crowd(tmp_path / "crowd")
    run("load", folder, db=neo4j_db)
    found = run_json("recommend", listener(0), "-m", "user", "--beta", 0.2, db=neo4j_db)
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(folder)
        listed = graph.recommend(listener(0), model="user", beta=0.2)
    expected = [(item.id, ids(item.because)) for item in listed]
    assert [(item["id"], [why["id"] for why in item["because"]]) for item in found] == expected
    assert len(found) == 10


def test_edges_are_followed_though_the_index_of_their_ends_was_sampled_empty(
    neo4j_db, neo4j_server
):
    """As just after a first load. Trying every song with every artist would never end."""
    with graphrec.open(neo4j_db) as graph, graph.store.writing():
        neo4j_server.run("CALL db.resampleIndex('graphrec_Artist')")
    neo4j_server.run(
        "UNWIND range(1, 300) AS n "
        "CREATE (:Song {id: toString(n)})-[:BY]->(:Artist {id: toString(n)})"
    )
    blanks = {"sources": "true", "of_build": "", "lists": "collect(b.id) AS target"}
    text = read_query("neo4j/edges", names="target", **blanks, **schema.BY.blanks)
    with neo4j_server.driver() as driver:
        plan = str(driver.execute_query(f"EXPLAIN {text}").summary.plan)
    assert "Expand(All)" in plan and "Expand(Into)" not in plan
