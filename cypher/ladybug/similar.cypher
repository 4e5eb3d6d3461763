MATCH (a:<From>)-[r:SIMILAR]->(b:<To>)
WHERE r.build = $build
RETURN <columns>
