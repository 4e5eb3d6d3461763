// The friends and neighbours who lead a listener to an artist.
// The neighbours appear once `graphrec build -m user` has run.
WITH '' AS listener,  // edit: a user's id; '' takes the one with most friends
     '' AS artist  // edit: a name or id; '' takes the new one that most of them play
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH artist, me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (marker:GraphRec)
OPTIONAL MATCH (me)-[s:SIMILAR]->(neighbour:User)
WITH artist, me, s.build AS build, neighbour.id AS id,
     s.model = 'user' AND s.level = 'artist' AND s.build IN marker.builds AS serves
WITH artist, me, max(CASE WHEN serves THEN build END) AS build,
     collect(CASE WHEN serves THEN id END) AS nearest
OPTIONAL MATCH (me)-[:FRIEND]-(friend:User)
WITH artist, me, build, nearest, collect(friend.id) AS friends
UNWIND nearest + friends AS id
WITH DISTINCT artist, me, build, id
MATCH (person:User {id: id})
OPTIONAL MATCH (person)-[:LISTENED_TO]->(a:Artist)
WITH artist, me, build, a.id AS played, collect(id) AS people
MATCH (chosen:Artist {id: played})
WHERE artist IN [chosen.id, chosen.name]
   OR (artist = '' AND NOT (me)-[:LISTENED_TO]->(chosen) AND NOT (me)-[:HIDES]->(chosen)
       AND NOT (me)-[:LOVES]->(chosen) AND NOT (me)-[:LOVES]->(:Song)-[:`BY`]->(chosen)
   )
WITH me.id AS listener, build, played, people, played = artist AS by_id
ORDER BY by_id DESC, size(people) DESC, played LIMIT 1
UNWIND people AS id
MATCH (me:User {id: listener})
MATCH (person:User {id: id})
MATCH (chosen:Artist {id: played})
OPTIONAL MATCH (me)-[s:SIMILAR]->(person)
OPTIONAL MATCH path = (me)-[link:FRIEND|SIMILAR]-(person)-[heard:LISTENED_TO]->(chosen)
WITH id, heard.plays AS plays, max(CASE WHEN s.build = build THEN s.score END) AS similarity,
     collect(CASE WHEN link.build IS NULL THEN path END) AS as_friend,
     collect(CASE WHEN link = s AND s.build = build THEN path END) AS as_neighbour
WITH id, similarity, plays, as_friend, as_neighbour, coalesce(size(as_friend), 0) > 0 AS is_friend
RETURN (CASE WHEN is_friend THEN as_friend ELSE as_neighbour END)[-1] AS path, similarity, plays
ORDER BY is_friend DESC, coalesce(similarity, 0.0) DESC, id
LIMIT 15  // edit: how many people, friends first
