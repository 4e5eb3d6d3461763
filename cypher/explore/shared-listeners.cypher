// The listeners who join two artists by playing both.
WITH '' AS artist,  // edit: a name or id; '' takes the most heard
     '' AS other_artist  // edit: a name or id; '' takes the one that shares most listeners
MATCH (chosen:Artist) WHERE artist IN ['', chosen.id, chosen.name]
WITH other_artist, chosen, chosen.id = artist AS by_id
ORDER BY by_id DESC, coalesce(chosen.listeners, 0) DESC, chosen.id LIMIT 1
MATCH (chosen)<-[:LISTENED_TO]-(fan:User)-[:LISTENED_TO]->(other:Artist)
WHERE other.id <> chosen.id AND other_artist IN ['', other.id, other.name]
WITH chosen, other, other.id = other_artist AS by_id, count(fan) AS shared
ORDER BY by_id DESC, shared DESC, other.id LIMIT 1
MATCH path = (chosen)<-[one:LISTENED_TO]-(fan:User)-[two:LISTENED_TO]->(other)
RETURN path, shared
ORDER BY coalesce(one.plays, 1) * coalesce(two.plays, 1) DESC, fan.id
LIMIT 12  // edit: how many listeners
