// One record a source: the driver is slow by the record and quick by the list.
// SKIP keeps the filter out of the search. Just after a load, Neo4j may take the index of the
// targets for empty, and would try each of them with every source.
MATCH (a:<From>)
WHERE <sources>
CALL (a) {
  MATCH (a)-[r:<TYPE>]->(b)
  WITH r, b SKIP 0
  WHERE b:<To> AND b.<key> IS NOT NULL <of_build>
  RETURN <lists>
}
WITH * WHERE size(target) > 0
RETURN a.id, <names>
