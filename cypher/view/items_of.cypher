UNWIND $users AS id
MATCH (u:User {id: id})
OPTIONAL MATCH (u)-[:<HEARD>]->(i:<Item>)
RETURN u.id, collect(i.id)
