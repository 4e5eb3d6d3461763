UNWIND $ids AS id
MATCH (i:<Item> {id: id})
OPTIONAL MATCH (i)<-[:<HEARD>]-(u:User)
RETURN i.id, collect(u.id)
