MATCH (n:<labels>)
RETURN labels(n)[0]
LIMIT 1
