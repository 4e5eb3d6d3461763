// What these users heard. Each item scores the sum of their weights.
// Ladybug reads every edge in the graph unless the hop is an OPTIONAL MATCH and the filter
// comes after the sum. The other traversals have this shape for the same reason.
UNWIND $seeds AS seed
WITH seed.id AS source, seed.weight AS weight
MATCH (v:User {id: source})
OPTIONAL MATCH (v)-[:<HEARD>]->(i:<Item>)
WITH i.id AS id, coalesce(i.listeners, 0) AS listeners,
     sum(weight) AS score, collect(source) AS via
WHERE score > 0 AND id IS NOT NULL
RETURN id, listeners, score, via
ORDER BY <rounded_score> DESC, listeners DESC, id
LIMIT <most>
