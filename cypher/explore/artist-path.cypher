// A shortest chain of listeners, friendships and artists between two artists.
// Needs: Neo4j
WITH '' AS artist,  // edit: a name or id; '' takes the most heard
     '' AS other_artist  // edit: a name or id; '' takes a well-known one far from the first
MATCH (chosen:Artist) WHERE artist IN ['', chosen.id, chosen.name]
WITH other_artist, chosen, chosen.id = artist AS by_id
ORDER BY by_id DESC, coalesce(chosen.listeners, 0) DESC, chosen.id LIMIT 1
MATCH (other:Artist) WHERE other <> chosen AND other_artist IN ['', other.id, other.name]
WITH chosen, other, other.id = other_artist AS by_id
ORDER BY by_id DESC, coalesce(other.listeners, 0) DESC, other.id LIMIT 500
WITH chosen, other, by_id, EXISTS { (other)<-[:LISTENED_TO]-()-[:LISTENED_TO]->(chosen) } AS close
ORDER BY by_id DESC, close, coalesce(other.listeners, 0) DESC, other.id LIMIT 1
MATCH path = shortestPath((chosen)-[:LISTENED_TO|FRIEND*..12]-(other))
RETURN path, length(path) AS steps
