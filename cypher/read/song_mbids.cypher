UNWIND $songs AS id
MATCH (s:Song {id: id})
RETURN s.id, s.mbid
