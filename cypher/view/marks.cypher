// One user's edges of one table, as a part of a UNION.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[r:<TYPE>]->(i:<To>)
RETURN '<table>' AS kind, i.id AS id, coalesce(i.<name>, i.id) AS name, <skips> AS skips
