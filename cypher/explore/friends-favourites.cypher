// The artists that most of a listener's friends play, and the listener does not.
WITH '' AS listener  // edit: a user's id; '' takes the one with most friends
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (me)-[:FRIEND]-(friend:User)
WITH DISTINCT me, friend
MATCH (friend)-[heard:LISTENED_TO]->(a:Artist)
WITH me, a, count(friend) AS friends, max(coalesce(heard.plays, 1)) AS most,
     collect({id: friend.id, plays: coalesce(heard.plays, 1)}) AS fans
WHERE NOT (me)-[:LISTENED_TO]->(a) AND NOT (me)-[:HIDES]->(a)
  AND NOT (me)-[:LOVES]->(a) AND NOT (me)-[:LOVES]->(:Song)-[:`BY`]->(a)
WITH me, a, friends, most, fans ORDER BY friends DESC, a.id
LIMIT 8  // edit: how many artists
// To keep the picture small, each is drawn with the friend who plays it most.
UNWIND fans AS fan
WITH me, a, friends, min(CASE WHEN fan.plays = most THEN fan.id END) AS keenest
MATCH (friend:User {id: keenest})
MATCH path = (me)-[:FRIEND]-(friend)-[:LISTENED_TO]->(a)
RETURN a.name AS artist, friends, path
ORDER BY friends DESC, a.id
