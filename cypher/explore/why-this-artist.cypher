// The friends and neighbours who lead a listener to an artist.
// The neighbours appear once `graphrec build -m user` has run.
WITH '' AS listener,  // edit: a user's id; '' takes the one with most friends
     '' AS artist  // edit: a name or id; '' takes the new one that most of them play
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH artist, me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (marker:GraphRec)
OPTIONAL MATCH (me)-[s:SIMILAR]->(neighbour:User)
WHERE s.model = 'user' AND s.level = 'artist' AND s.build IN marker.builds
WITH artist, me, max(s.build) AS build, collect(neighbour.id) AS nearest
OPTIONAL MATCH (me)-[:FRIEND]-(friend:User)
WITH artist, me, build, nearest, collect(friend.id) AS friends
UNWIND nearest + friends AS id
WITH DISTINCT artist, me, build, id
MATCH (person:User {id: id})-[:LISTENED_TO]->(chosen:Artist)
WITH artist, me, build, chosen, collect(id) AS people
WHERE artist IN [chosen.id, chosen.name]
   OR (artist = '' AND NOT (me)-[:LISTENED_TO]->(chosen) AND NOT (me)-[:HIDES]->(chosen)
       AND NOT (me)-[:LOVES]->(chosen) AND NOT (me)-[:LOVES]->(:Song)-[:`BY`]->(chosen)
   )
WITH me, build, chosen, people, chosen.id = artist AS by_id
ORDER BY by_id DESC, size(people) DESC, chosen.id LIMIT 1
UNWIND people AS id
MATCH (person:User {id: id})
OPTIONAL MATCH (me)-[friendship:FRIEND]-(person)
OPTIONAL MATCH (me)-[s:SIMILAR]->(person) WHERE s.build = build
MATCH path = (me)-[link:FRIEND|SIMILAR]-(person)-[heard:LISTENED_TO]->(chosen)
WHERE CASE WHEN friendship IS NULL THEN link = s ELSE link.build IS NULL END
RETURN path, s.score AS similarity, heard.plays AS plays
ORDER BY friendship IS NULL, coalesce(similarity, 0.0) DESC, person.id
LIMIT 15  // edit: how many people, friends first
