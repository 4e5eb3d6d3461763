MATCH (a:<From>)
WHERE offset(id(a)) % $parts = $part
MATCH (a)-[r:`<TYPE>`]->(b:<To>)
RETURN <columns>
