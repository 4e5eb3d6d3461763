UNWIND $users AS id
MATCH (u:User {id: id})
OPTIONAL MATCH (u)-[r:<HEARD>]->(i:<Item>)
RETURN u.id, collect(i.id), collect(coalesce(r.plays, 1))
