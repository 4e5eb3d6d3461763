UNWIND $tags AS name
MATCH (t:Tag {name: name})
OPTIONAL MATCH (t)<-[:TAGGED]-(a:Artist)
RETURN collect(a.id)
