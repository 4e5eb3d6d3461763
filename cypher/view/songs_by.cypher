UNWIND $artists AS id
MATCH (a:Artist {id: id})
OPTIONAL MATCH (a)<-[:`BY`]-(s:Song)
RETURN a.id, collect(s.id), collect(coalesce(s.listeners, 0))
