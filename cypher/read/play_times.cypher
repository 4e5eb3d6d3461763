// Who played these songs, and when they first and last did.
UNWIND $songs AS id
MATCH (s:Song {id: id})
OPTIONAL MATCH (s)<-[r:PLAYED]-(u:User)
RETURN u.id, s.id, r.first_played, r.last_played
