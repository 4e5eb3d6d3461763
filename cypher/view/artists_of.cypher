UNWIND $songs AS id
MATCH (s:Song {id: id})
OPTIONAL MATCH (s)-[:`BY`]->(a:Artist)
RETURN s.id AS song, a.id AS artist, a.name AS name
