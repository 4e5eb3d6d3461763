// A listener's top artists, joined by the five tags that they were given most.
WITH '' AS listener  // edit: a user's id; '' takes the one with most friends
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (me)-[heard:LISTENED_TO]->(a:Artist)
WITH me, a, coalesce(heard.plays, 1) AS plays ORDER BY plays DESC, a.id
LIMIT 10  // edit: how many artists
MATCH (a)-[tagged:TAGGED]->(tag:Tag)
WITH me, tag, collect(a.id) AS artists, sum(tagged.count) AS times
ORDER BY times DESC, tag.name LIMIT 5
UNWIND artists AS id
MATCH (a:Artist {id: id})
OPTIONAL MATCH path = (me)-[:LISTENED_TO]->(a)-[:TAGGED]->(tag)
RETURN path
ORDER BY times DESC, tag.name, id
