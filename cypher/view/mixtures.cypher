UNWIND $users AS id
MATCH (u:User {id: id})
RETURN u.id, u.mixture
