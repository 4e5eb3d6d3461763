// Where each of these items' edges of one build lead.
UNWIND $ids AS id
MATCH (a:<Item> {id: id})
OPTIONAL MATCH (a)-[s:SIMILAR]->(b:<Item>)
WHERE s.build = $build
RETURN a.id, collect(b.id)
