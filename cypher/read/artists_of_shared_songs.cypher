MATCH (s:Song)-[:`BY`]->(a:Artist)
WHERE s.listeners > 1
RETURN DISTINCT a.id
