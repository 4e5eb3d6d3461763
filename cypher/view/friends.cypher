UNWIND $users AS id
MATCH (u:User {id: id})
OPTIONAL MATCH (u)-[:FRIEND]-(f:User)
RETURN u.id, collect(f.id)
