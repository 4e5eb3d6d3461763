UNWIND $ids AS id
MATCH (n:<Label> {id: id})
RETURN n.id AS key, n.<name> AS name
