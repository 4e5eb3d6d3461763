MERGE (g:GraphRec {id: 'graphrec'})
SET g += $properties
