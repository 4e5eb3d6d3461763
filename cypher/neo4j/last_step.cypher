// The SET locks the marker before it is read, and so waits out a commit that is under way.
MERGE (g:GraphRec {id: 'graphrec'})
SET g.id = 'graphrec'
RETURN g.step
