// Plays of songs with no known artist. All others are in their artist's total.
MATCH (:User)-[r:PLAYED]->(s:Song)
WITH s, sum(coalesce(r.plays, 1)) AS plays
OPTIONAL MATCH (s)-[:`BY`]->(a:Artist)
RETURN sum(CASE WHEN a.id IS NULL THEN plays ELSE 0 END)
