// The names of the artists whom one user plays.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[:LISTENED_TO]->(a:Artist)
RETURN collect(coalesce(a.name, ''))
