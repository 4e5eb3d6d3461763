// heard_by without names or reasons, for whole-number weights, whose sums need no rounding.
UNWIND $seeds AS seed
WITH seed.id AS source, seed.weight AS weight
MATCH (v:User {id: source})
OPTIONAL MATCH (v)-[:<HEARD>]->(i:<Item>)
WITH i.id AS id, coalesce(i.listeners, 0) AS listeners, sum(weight) AS score
WHERE id IS NOT NULL
RETURN id
ORDER BY score DESC, listeners DESC, id
LIMIT $most
