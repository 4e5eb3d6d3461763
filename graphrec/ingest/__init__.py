"""From files and frames to tables: `readers` parses them, and `merging` adds them to a graph."""
