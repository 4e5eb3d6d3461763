// The items that several of these users heard, with all their listeners and how many of these.
UNWIND $users AS source
MATCH (v:User {id: source})
OPTIONAL MATCH (v)-[:<HEARD>]->(i:<Item>)
WITH i.id AS id, coalesce(i.listeners, 0) AS listeners, count(*) AS shared
WHERE shared > 1 AND id IS NOT NULL
RETURN id, listeners, shared
