UNWIND range(0, size($source) - 1) AS row
MATCH (a:<From> {id: $source[row]}), (b:<To> {<key>: $target[row]})
<VERB> (a)-[r:<TYPE>]->(b)
<assignments>
