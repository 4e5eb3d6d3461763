// The items that count for a user who has heard more than the models read.
MATCH (u:User {id: $user})-[r:<HEARD>]->(i:<Item>)
WITH i.id AS id, coalesce(r.plays, 1) AS plays, coalesce(i.listeners, 0) AS listeners
RETURN id, plays, listeners, listeners > 1 AS shared
ORDER BY shared DESC, plays DESC, listeners DESC, id
LIMIT <most>
