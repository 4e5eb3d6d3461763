// A friendship made in Browser may point either way, or be there twice.
MATCH (a:User)-[:FRIEND]-(b:User)
WHERE a.id < b.id
WITH DISTINCT a.id AS one, b.id AS other
RETURN count(*)
