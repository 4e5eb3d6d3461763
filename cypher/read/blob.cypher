MATCH (b:<Label> {id: $id})
RETURN b.data
