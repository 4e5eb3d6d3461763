// The titles that one user plays, by their artist's name.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[:PLAYED]->(s:Song)-[:`BY`]->(a:Artist)
RETURN coalesce(a.name, a.id), collect(coalesce(s.title, ''))
