// Written beside the edges in service. No list uses them until the marker names their build.
UNWIND $rows AS row
MATCH (a:<Label> {id: row[0]})
UNWIND range(0, size(row[1]) - 1) AS place
MATCH (b:<Label> {id: row[1][place]})
CREATE (a)-[:SIMILAR {
  model: $model, level: $level, build: $build, score: row[2][place], rank: place + 1
}]->(b)
