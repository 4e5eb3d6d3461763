MATCH (t:Tag)
RETURN collect(t.name)
