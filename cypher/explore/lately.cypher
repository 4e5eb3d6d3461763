// The artists that a listener and their friends played lately.
// Needs: times
WITH '' AS listener,  // edit: a user's id; '' takes the recent listener with most friends
     30 AS days  // edit: how far back from the graph's latest listen
MATCH (:User)-[heard:LISTENED_TO]->(:Artist)
WHERE heard.last_played <= timestamp() / 1000 + 86400  // a later one is from a wrong clock
WITH listener, days, max(heard.last_played) AS present
WITH listener, present, present - days * 86400 AS since
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[heard:LISTENED_TO]->(:Artist)
WITH present, since, me, max(coalesce(heard.last_played, since)) AS latest
OPTIONAL MATCH (me)-[:FRIEND]-(friend:User)
WITH present, since, me.id AS listener, coalesce(latest, since) > since AS active,
     count(friend) AS friendships, collect(friend.id) AS friends
ORDER BY active DESC, friendships DESC, listener LIMIT 1
UNWIND friends + [listener] AS id
WITH DISTINCT present, since, listener, id
MATCH (person:User {id: id})-[heard:LISTENED_TO]->(a:Artist)
WHERE heard.last_played > since AND heard.last_played <= present
WITH present, listener, id, a.id AS played, heard.last_played AS time,
     coalesce(heard.first_played, since) > since AS is_new
ORDER BY time DESC, id, played
LIMIT 15  // edit: how many, the latest first
MATCH (me:User {id: listener})
MATCH (person:User {id: id})
MATCH (a:Artist {id: played})
OPTIONAL MATCH path = (person)-[:LISTENED_TO]->(a)
OPTIONAL MATCH friendship = (me)-[:FRIEND]-(person)
RETURN a.name AS artist, (present - time) / 86400 AS days_before, is_new, path, friendship
ORDER BY time DESC, id, played
