// One record a source: the driver is slow by the record and quick by the list.
MATCH (a:<From>)
WHERE <sources>
CALL (a) {
  MATCH (a)-[r:<TYPE>]->(b:<To>)
  WHERE b.<key> IS NOT NULL <of_build>
  RETURN <lists>
}
WITH * WHERE size(target) > 0
RETURN a.id, <names>
