UNWIND $ids AS id
MATCH (b:<Label> {id: id})
RETURN b.id, b.data
