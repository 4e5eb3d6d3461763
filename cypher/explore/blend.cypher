// The artists that are new to two listeners, and that the neighbours of both play.
// Needs: graphrec build -m user
WITH '' AS listener,  // edit: a user's id; '' takes the one with most friends
     '' AS other_listener  // edit: a user's id; '' takes their first friend who has neighbours
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[:FRIEND]-(friend:User)
WITH other_listener, me, count(friend) AS friendships, collect(friend.id) + [me.id] AS circle
ORDER BY friendships DESC, me.id LIMIT 1
MATCH (other:User)
WHERE other.id <> me.id AND other_listener IN ['', other.id] AND (other)-[:SIMILAR]->(:User)
WITH me, other, other.id IN circle AS is_friend ORDER BY is_friend DESC, other.id LIMIT 1

// For each of the two, an artist gets the share of their neighbours' weight that plays it.
MATCH (marker:GraphRec)
UNWIND [me.id, other.id] AS id
MATCH (member:User {id: id})
OPTIONAL MATCH (member)-[s:SIMILAR]->(neighbour:User)
WITH me, other, id, s.build AS build, sum(s.score ^ 3) AS total,
     s.model = 'user' AND s.level = 'artist' AND s.build IN marker.builds AS serves,
     collect({id: neighbour.id, weight: s.score ^ 3, rank: s.rank}) AS voters
UNWIND CASE WHEN serves THEN voters END AS voter
WITH me, other, id, build, voter.id AS key, voter.weight / total AS share, voter.rank AS rank
MATCH (neighbour:User {id: key})
OPTIONAL MATCH (neighbour)-[:LISTENED_TO]->(a:Artist)
WITH me, other, build, a.id AS played, id, sum(share) AS share, min(rank) AS nearest

// The smaller of its two shares counts, so neither listener's taste can carry it alone.
WITH me, other, build, played, min(share) AS score, collect({id: id, nearest: nearest}) AS members
WHERE size(members) = 2
MATCH (a:Artist {id: played})
WHERE NOT (me)-[:LISTENED_TO]->(a) AND NOT (me)-[:HIDES]->(a)
  AND NOT (me)-[:LOVES]->(a) AND NOT (me)-[:LOVES]->(:Song)-[:`BY`]->(a)
  AND NOT (other)-[:LISTENED_TO]->(a) AND NOT (other)-[:HIDES]->(a)
  AND NOT (other)-[:LOVES]->(a) AND NOT (other)-[:LOVES]->(:Song)-[:`BY`]->(a)
WITH build, played, score, members, round(score, 9) AS rounded ORDER BY rounded DESC, played
LIMIT 6  // edit: how many artists

// Each path leads through the nearest neighbour who plays that artist.
UNWIND members AS member
WITH build, played, score, rounded, member.id AS id, member.nearest AS nearest
MATCH (member:User {id: id})
OPTIONAL MATCH (member)-[s:SIMILAR]->(neighbour:User)
WITH build, played, score, rounded, id,
     max(CASE WHEN s.build = build AND s.rank = nearest THEN neighbour.id END) AS key
MATCH (member:User {id: id})
MATCH (neighbour:User {id: key})
MATCH (a:Artist {id: played})
OPTIONAL MATCH path = (member)-[s:SIMILAR]->(neighbour)-[:LISTENED_TO]->(a)
WITH a.name AS artist, played, id, score, rounded,
     collect(CASE WHEN s.build = build THEN path END) AS paths
RETURN artist, score, paths[-1] AS path
ORDER BY rounded DESC, played, id
