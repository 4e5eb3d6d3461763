// The names of the artists whom one user plays, and of those whom they hide.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[:LISTENED_TO]->(a:Artist)
WITH u, collect(coalesce(a.name, '')) AS played
OPTIONAL MATCH (u)-[:HIDES]->(h:Artist)
WITH u, played, collect(coalesce(h.name, '')) AS hidden
RETURN played, hidden
