UNWIND $users AS id
MATCH (u:User {id: id})
OPTIONAL MATCH (u)-[r:LISTENED_IN]->(l:Location)
RETURN u.id, collect(l.id), collect(coalesce(r.plays, 1))
