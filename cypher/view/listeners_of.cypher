// Some of one item's listeners: the same ones in either store.
MATCH (i:<Item> {id: $id})
OPTIONAL MATCH (i)<-[:<HEARD>]-(u:User)
RETURN u.id AS id
ORDER BY id
LIMIT <most>
