MATCH (n:<Label>)
WHERE n.<key> IS NOT NULL
RETURN <columns>
