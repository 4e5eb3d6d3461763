// view/heard_by without any property of an item: reading those takes half of its time.
UNWIND $seeds AS seed
WITH seed.id AS source, seed.weight AS weight
MATCH (v:User {id: source})
OPTIONAL MATCH (v)-[:<HEARD>]->(i:<Item>)
WITH id(i) AS item, sum(weight) AS score, collect(source) AS via
WHERE score > 0 AND item IS NOT NULL
RETURN offset(item), score, via
ORDER BY score DESC
LIMIT <most>
