// If another writer takes over, the step moves on and the edges that it writes aside are spared.
MATCH ()-[s:SIMILAR]->()
WHERE s.build IS NOT NULL AND NOT s.build IN $builds
CALL (s) {
  MATCH (g:GraphRec {id: 'graphrec'})
  WHERE g.step = $step
  DELETE s
} IN TRANSACTIONS OF 20000 ROWS
