// The artists that two listeners both play.
WITH '' AS listener,  // edit: a user's id; '' takes the one with most friends
     '' AS other_listener  // edit: a user's id; '' takes the one who shares most artists
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH other_listener, me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (me)-[:LISTENED_TO]->(a:Artist)<-[:LISTENED_TO]-(other:User)
WHERE other.id <> me.id AND other_listener IN ['', other.id]
WITH me, other, count(a) AS shared ORDER BY shared DESC, other.id LIMIT 1
MATCH mine = (me)-[my:LISTENED_TO]->(a:Artist)
WITH other, a, mine, coalesce(my.plays, 1) AS my_plays
MATCH theirs = (other)-[their:LISTENED_TO]->(a)
RETURN mine, my_plays, theirs, coalesce(their.plays, 1) AS their_plays
ORDER BY my_plays * their_plays DESC, a.id
LIMIT 15  // edit: how many artists
