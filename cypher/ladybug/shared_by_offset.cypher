// view/shared_items without any property of an item: reading those takes two thirds of its time.
UNWIND $users AS source
MATCH (v:User {id: source})
OPTIONAL MATCH (v)-[:<HEARD>]->(i:<Item>)
WITH id(i) AS item, count(*) AS shared
WHERE shared > 1 AND item IS NOT NULL
RETURN offset(item), shared
