// How many users have plays of songs. Counting stops at a number that is enough.
MATCH (u:User)
WHERE EXISTS { MATCH (u)-[:PLAYED]->(:Song) }
WITH u LIMIT <most>
RETURN count(u)
