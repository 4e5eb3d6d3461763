MATCH (g:GraphRec)
RETURN g.id, g.builds
