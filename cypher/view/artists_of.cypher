UNWIND $songs AS id
MATCH (s:Song {id: id})
OPTIONAL MATCH (s)-[:`BY`]->(a:Artist)
RETURN s.id, a.id, a.name
