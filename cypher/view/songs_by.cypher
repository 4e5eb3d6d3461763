UNWIND $artists AS id
MATCH (a:Artist {id: id})
OPTIONAL MATCH (a)<-[:`BY`]-(s:Song)
RETURN s.id, s.listeners
