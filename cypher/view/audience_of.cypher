UNWIND $artists AS id
MATCH (a:Artist {id: id})
OPTIONAL MATCH (a)<-[:LISTENED_TO]-(u:User)
RETURN a.id, collect(u.id), collect(1)
