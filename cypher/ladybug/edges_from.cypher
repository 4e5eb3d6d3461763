UNWIND $sources AS id
MATCH (a:<From> {id: id})
OPTIONAL MATCH (a)-[r:`<TYPE>`]->(b:<To>)
RETURN <columns>
