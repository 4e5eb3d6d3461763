// An artist's nearest artists, and how those are linked among themselves.
// Needs: graphrec build -m item
WITH '' AS artist  // edit: a name or id; '' takes the most heard
MATCH (chosen:Artist) WHERE artist IN ['', chosen.id, chosen.name]
WITH chosen, chosen.id = artist AS by_id
ORDER BY by_id DESC, coalesce(chosen.listeners, 0) DESC, chosen.id LIMIT 1
MATCH (marker:GraphRec), (chosen)-[s:SIMILAR]->(near:Artist)
WHERE s.model = 'item' AND s.build IN marker.builds
WITH chosen, s.build AS build, near, s.rank AS rank ORDER BY rank
LIMIT 10  // edit: how many artists
WITH chosen.id AS centre, build, collect(near.id) AS nearest
UNWIND nearest + [centre] AS id
MATCH (one:Artist {id: id})
OPTIONAL MATCH path = (one)-[s:SIMILAR]->(other:Artist)
WITH centre, id, path, s, s.build = build AND other.id IN nearest AS among
WHERE among AND (id = centre OR s.rank <= 2)
RETURN path, s.score AS similarity
ORDER BY id <> centre, id, s.rank
