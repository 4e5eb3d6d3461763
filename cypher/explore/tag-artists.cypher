// The artists that were given a tag most often.
WITH '' AS tag  // edit: a tag; '' takes the one on most artists
MATCH (chosen:Tag)<-[:TAGGED]-(a:Artist) WHERE toLower(tag) IN ['', toLower(chosen.name)]
WITH chosen, count(a) AS artists ORDER BY artists DESC, chosen.name LIMIT 1
MATCH path = (a:Artist)-[tagged:TAGGED]->(chosen)
RETURN path, tagged.count AS times
ORDER BY times DESC, a.id
LIMIT 15  // edit: how many artists
