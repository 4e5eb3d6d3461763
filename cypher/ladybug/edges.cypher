MATCH (a:<From>)-[r:`<TYPE>`]->(b:<To>)
RETURN <columns>
