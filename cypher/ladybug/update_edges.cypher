// A plain MATCH of both ends would pair each row with every edge.
LOAD FROM $rows
WITH <columns>
MATCH (b:<To> {<key>: new_target})
WITH *, offset(id(b)) AS wanted
MATCH (a:<From> {id: new_source})
OPTIONAL MATCH (a)-[n:`<TYPE>`]->(other:<To>)
WITH * WHERE offset(id(other)) = wanted
SET <assignments>
RETURN count(*)
