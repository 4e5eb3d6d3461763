MATCH (n:<Label>)
RETURN n.<key>
