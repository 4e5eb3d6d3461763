// What lies next to these items. Each scores the sum of weight · similarity^q.
UNWIND $seeds AS seed
WITH seed.id AS source, seed.weight AS weight
MATCH (known:<Item> {id: source})
OPTIONAL MATCH (known)-[s:SIMILAR]->(i:<Item>)
WHERE s.build = $build
WITH i.id AS id, coalesce(i.listeners, 0) AS listeners,
     sum(weight * s.score ^ $q) AS score, collect(source) AS via,
     collect(weight * s.score ^ $q) AS shares
WHERE score > 0 AND id IS NOT NULL
RETURN id, listeners, score, via, shares
ORDER BY <rounded_score> DESC, listeners DESC, id
LIMIT $most
