UNWIND $songs AS id
MATCH (s:Song {id: id})
RETURN s.id, coalesce(s.listeners, 0) > 1 OR s.origin IS NOT NULL
