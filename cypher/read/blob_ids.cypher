MATCH (b:<Label>)
RETURN b.id
