MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[r:SKIPPED]->(a:Artist)
RETURN coalesce(a.name, a.id), r.skips
