// The people with whom a listener has most friends in common, short of being friends.
WITH '' AS listener  // edit: a user's id; '' takes the one with most friends
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (me)-[:FRIEND]-(friend:User)-[:FRIEND]-(stranger:User)
WITH me, stranger, count(DISTINCT friend.id) AS mutual
WHERE stranger.id <> me.id AND NOT (me)-[:FRIEND]-(stranger)
WITH me, stranger, mutual ORDER BY mutual DESC, stranger.id
LIMIT 4  // edit: how many people
MATCH path = (me)-[:FRIEND]-(friend:User)-[:FRIEND]-(stranger)
RETURN stranger.id AS person, mutual, path
ORDER BY mutual DESC, person, friend.id LIMIT 60
