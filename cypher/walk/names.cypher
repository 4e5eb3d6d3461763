UNWIND $ids AS id
MATCH (n:<Label> {id: id})
RETURN n.id, n.<name>
