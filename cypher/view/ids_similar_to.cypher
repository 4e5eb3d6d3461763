// similar_to without names or reasons, along several sets of edges whose sums need no rounding.
UNWIND $seeds AS seed
WITH seed.id AS source, seed.weight AS weight
MATCH (known:<Item> {id: source})
OPTIONAL MATCH (known)-[s:SIMILAR]->(i:<Item>)
WHERE s.build IN $builds
WITH i.id AS id, coalesce(i.listeners, 0) AS listeners, sum(weight * s.score) AS score
WHERE id IS NOT NULL
RETURN id
ORDER BY score DESC, listeners DESC, id
LIMIT $most
