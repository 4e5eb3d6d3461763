"""Each store's own bulk write of a listen table: what `graphrec load` is measured against.

python -m benchmarks.bare listens.csv DB
"""

import os
import sys

import polars as pl

BATCH = 20_000


def ladybug_copy(rows: pl.DataFrame, path: str) -> None:
    import ladybug

    with ladybug.Database(path) as database, ladybug.Connection(database) as connection:
        connection.execute(
            "CREATE NODE TABLE User(id STRING PRIMARY KEY);"
            "CREATE NODE TABLE Song(id STRING PRIMARY KEY);"
            "CREATE REL TABLE PLAYED(FROM User TO Song, plays INT64)"
        )
        for table, part in (
            ("User", rows.select("user").unique()),
            ("Song", rows.select("song_id").unique()),
            ("PLAYED", rows),
        ):
            connection.execute(f"COPY {table} FROM $rows", {"rows": part.to_arrow()})


def neo4j_unwind(rows: pl.DataFrame, uri: str) -> None:
    import neo4j

    login = os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
    with neo4j.GraphDatabase.driver(uri, auth=login) as driver, driver.session() as session:
        for label, column in (("User", "user"), ("Song", "song_id")):
            session.run(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE").consume()
            for batch in rows.select(column).unique().iter_slices(BATCH):
                create = f"UNWIND $ids AS id CREATE (:{label} {{id: id}})"
                session.run(create, ids=batch[column].to_list()).consume()
        for batch in rows.iter_slices(BATCH):
            session.run(
                "UNWIND $rows AS row MATCH (u:User {id: row[0]}), (s:Song {id: row[1]}) "
                "CREATE (u)-[:PLAYED {plays: row[2]}]->(s)",
                rows=batch.rows(),
            ).consume()


if __name__ == "__main__":
    file, db = sys.argv[1:]
    table = pl.read_csv(file, schema_overrides={"user": pl.String, "song_id": pl.String})
    (neo4j_unwind if "://" in db else ladybug_copy)(table, db)
