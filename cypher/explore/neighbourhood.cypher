// A listener's top artists, their friends and their nearest neighbours.
// The neighbours appear once `graphrec build -m user` has run.
WITH '' AS listener  // edit: a user's id; '' takes the one with most friends
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
OPTIONAL MATCH (me)-[heard:LISTENED_TO]->(a:Artist)
WITH me, a.id AS id, coalesce(heard.plays, 1) AS plays ORDER BY plays DESC, id LIMIT 8
WITH me, collect(id) AS artists
OPTIONAL MATCH (me)-[:FRIEND]-(friend:User)
WITH me, artists, friend.id AS id ORDER BY id LIMIT 8
WITH me, artists, collect(id) + [me.id] AS circle
MATCH (marker:GraphRec)
UNWIND circle AS id
WITH me.id AS listener, artists, circle, marker.builds AS builds, id
MATCH (one:User {id: id})
OPTIONAL MATCH path = (one)-[link:LISTENED_TO|FRIEND|SIMILAR]->(other)
// Only artists have `listeners`, and only SIMILAR edges have `build`.
WITH path, id, other.id AS target, link.plays AS plays, link.score AS similarity, coalesce(CASE
  WHEN other.listeners IS NOT NULL THEN id = listener AND other.id IN artists
  WHEN link.build IS NULL THEN other.id IN circle
  ELSE id = listener AND link.model = 'user' AND link.build IN builds AND link.rank <= 6
END, false) AS shown
ORDER BY shown DESC LIMIT 200  // without it, the embedded store would filter every edge
WHERE shown
RETURN path, plays, similarity
ORDER BY coalesce(plays, 0) DESC, coalesce(similarity, 0.0) DESC, id, target
