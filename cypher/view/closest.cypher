// The items that these users share most, by the square of a cosine, up to a constant.
UNWIND $users AS source
MATCH (v:User {id: source})
OPTIONAL MATCH (v)-[:<HEARD>]->(i:<Item>)
WITH i.id AS id, coalesce(i.listeners, 0) AS listeners, count(*) AS shared
WHERE shared > 1 AND listeners > 0 AND id <> $id
RETURN id, 1.0 * shared * shared / listeners AS square
ORDER BY square DESC, id
LIMIT <most>
