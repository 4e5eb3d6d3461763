// The people with whom a listener has most friends in common, short of being friends.
WITH '' AS listener  // edit: a user's id; '' takes the one with most friends
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1
MATCH (me)-[:FRIEND]-(friend:User)-[:FRIEND]-(stranger:User)
WITH me, stranger, collect(DISTINCT friend.id) AS friends
WHERE stranger.id <> me.id AND NOT (me)-[:FRIEND]-(stranger)
WITH me.id AS listener, stranger.id AS person, friends, size(friends) AS mutual
ORDER BY mutual DESC, person
LIMIT 4  // edit: how many people
UNWIND friends AS id
MATCH (me:User {id: listener})
MATCH (friend:User {id: id})
MATCH (stranger:User {id: person})
OPTIONAL MATCH path = (me)-[:FRIEND]-(friend)-[:FRIEND]-(stranger)
RETURN person, mutual, path
ORDER BY mutual DESC, person, id LIMIT 60
