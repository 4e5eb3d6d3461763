UNWIND $users AS id
MATCH (u:User {id: id})
OPTIONAL MATCH (u)-[r:<HEARD>]->(:<Item>)
RETURN u.id, count(r)
