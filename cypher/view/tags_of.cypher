UNWIND $artists AS id
MATCH (a:Artist {id: id})
OPTIONAL MATCH (a)-[r:TAGGED]->(t:Tag)
RETURN a.id, collect(t.name), collect(coalesce(r.count, 1))
