MATCH (g:GraphRec)
RETURN g.format, g.state, g.busy, g.unfinished, g.debris, g.step
