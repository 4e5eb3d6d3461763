// One node's stored SIMILAR edges of one build.
MATCH (a:<Label> {id: $id})-[s:SIMILAR]->(b:<Label>)
WHERE s.build = $build
RETURN collect(b.id), collect(s.score), collect(s.rank)
