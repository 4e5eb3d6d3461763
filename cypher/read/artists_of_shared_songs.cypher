MATCH (s:Song)-[:`BY`]->(a:Artist)
WHERE s.listeners > 1 OR s.origin IS NOT NULL
RETURN DISTINCT a.id
