MATCH (n:<Label>)
WHERE offset(id(n)) >= $first AND offset(id(n)) < $stop
RETURN count(DISTINCT n.<column>)
