// The list of `graphrec recommend -m user --beta B`, computed in Cypher alone.
// Needs: graphrec build -m user
// Each path leads through the person who added most to that artist's score.
WITH '' AS listener,  // edit: a user's id; '' takes the one with most friends
     0.2 AS beta,  // edit: how much friends count, from 0 to below 1
     3.0 AS q,  // edit: the power of a similarity in a score
     0.5 AS alpha,  // edit: as `graphrec stats` shows it for the model
     0.0 AS shrink,  // edit: as `graphrec stats` shows it for the model
     false AS counts  // edit: as `graphrec stats` shows it for the model
MATCH (marker:GraphRec), (:User)-[s:SIMILAR]->(:User)
WHERE s.model = 'user' AND s.level = 'artist' AND s.build IN marker.builds
  AND beta >= 0 AND beta < 1
WITH listener, beta, q, alpha, shrink, counts, s.build AS build LIMIT 1
// Friends weigh k = 10 ln((1 + β) / (1 - β)) times as much. The stores disagree on log().
WITH listener, {
  k: 10 * log10((1.0 + beta) / (1.0 - beta)) / log10(2.718281828459045),
  q: q, alpha: alpha, shrink: shrink, counts: counts, build: build
} AS how
MATCH (me:User) WHERE listener IN ['', me.id]
OPTIONAL MATCH (me)-[friendship:FRIEND]-(:User)
WITH how, me, count(friendship) AS friendships ORDER BY friendships DESC, me.id LIMIT 1

// Popular artists fill a short list.
MATCH (a:Artist)
WHERE a.listeners > 0 AND NOT (me)-[:LISTENED_TO]->(a) AND NOT (me)-[:HIDES]->(a)
  AND NOT (me)-[:LOVES]->(a) AND NOT (me)-[:LOVES]->(:Song)-[:`BY`]->(a)
WITH how, me, a ORDER BY a.listeners DESC, a.id LIMIT 100
WITH how, me, collect(a.id) AS popular

// The people who count: the K nearest and, if k is above 1, every friend.
OPTIONAL MATCH (me)-[:FRIEND]-(friend:User)
WITH how, me, popular,
     collect(CASE WHEN how.k > 1 AND friend.id <> me.id THEN friend.id END) AS friends
OPTIONAL MATCH (me)-[s:SIMILAR]->(neighbour:User)
WITH how, me, popular, friends,
     collect(CASE WHEN s.build = how.build THEN neighbour.id END) AS nearest
UNWIND nearest + friends + [me.id] AS id
WITH DISTINCT how, me, popular, id, id IN friends AS is_friend
MATCH (person:User {id: id})
OPTIONAL MATCH (me)-[s:SIMILAR]->(person)
WITH how, me, popular, id, is_friend,
     max(CASE WHEN s.build = how.build THEN s.score ELSE 0.0 END) AS stored

// A friend may have no stored edge, so work their similarity out.
MATCH (person:User {id: id})
OPTIONAL MATCH (person)-[their:LISTENED_TO]->(a:Artist)
OPTIONAL MATCH (me)-[my:LISTENED_TO]->(a)
WITH how, me, popular, id, is_friend, stored, count(my) AS in_common, count(their) AS artists,
     sum(1.0 * my.plays * their.plays) AS products, sum(1.0 * their.plays * their.plays) AS squares
WITH how, me, popular, id, is_friend, stored,
     CASE WHEN how.counts = true THEN coalesce(products, 0.0) ELSE 1.0 * in_common END AS shared,
     CASE WHEN how.counts = true THEN coalesce(squares, 0.0) ELSE 1.0 * artists END AS size
WITH how, me, popular, max(CASE WHEN id = me.id THEN size ELSE 0.0 END) AS my_size,
     collect({id: id, is_friend: is_friend, stored: stored, shared: shared, size: size}) AS people
UNWIND people AS p
WITH how, me, popular, p.id AS id, p.is_friend AS is_friend, p.stored AS stored, CASE
  WHEN NOT p.is_friend THEN p.stored
  WHEN p.shared = 0 THEN 0.0
  ELSE p.shared / (my_size ^ how.alpha * p.size ^ (1 - how.alpha) + how.shrink)
END AS alike

// A friend with nothing in common gets half the least similarity, or 1 if there is none.
WITH how, me, popular, collect({id: id, is_friend: is_friend, alike: alike}) AS people,
     min(CASE WHEN stored > 0 AND stored < alike THEN stored WHEN alike > 0 THEN alike END) AS least
UNWIND people AS p
WITH how, me, popular, p.id AS id, CASE
  WHEN p.id = me.id THEN 0.0
  WHEN NOT p.is_friend THEN p.alike ^ how.q
  WHEN p.alike > 0 THEN (how.k * p.alike) ^ how.q
  ELSE (how.k * coalesce(least / 2, 1.0)) ^ how.q
END AS weight

// Everyone votes for what they heard. The listener votes for the popular, with no weight.
MATCH (person:User {id: id})
OPTIONAL MATCH (person)-[:LISTENED_TO]->(a:Artist)
WITH how, me, popular, id AS voter, weight, collect(a.id) AS heard
UNWIND CASE WHEN voter = me.id THEN popular ELSE heard END AS id
WITH how, me, id, sum(weight) AS score, max(weight) AS most,
     collect({voter: voter, weight: weight}) AS votes
MATCH (a:Artist {id: id})
WHERE NOT (me)-[:LISTENED_TO]->(a) AND NOT (me)-[:HIDES]->(a)
  AND NOT (me)-[:LOVES]->(a) AND NOT (me)-[:LOVES]->(:Song)-[:`BY`]->(a)

// Scores that agree in their first 32 bits are tied. Then more listeners win, then the id.
WITH how, me, a, score, most, votes,
     2.0 ^ (floor(log10(CASE WHEN score > 0 THEN score ELSE 1.0 END) / log10(2.0)) - 32) AS unit
WITH how, me, a, score, most, votes, floor(score / unit + 0.5) * unit AS rounded
ORDER BY rounded DESC, coalesce(a.listeners, 0) DESC, a.id
LIMIT 10  // edit: how many, up to 100

UNWIND votes AS vote
WITH how.build AS build, me.id AS listener, a.id AS id, score, rounded,
     min(CASE WHEN vote.weight = most THEN vote.voter END) AS voter
MATCH (me:User {id: listener})
MATCH (person:User {id: voter})
MATCH (a:Artist {id: id})
OPTIONAL MATCH path = (me)-[link:FRIEND|SIMILAR]-(person)-[:LISTENED_TO]->(a)
WITH a.id AS id, a.name AS artist, coalesce(a.listeners, 0) AS listeners, score, rounded,
     collect(CASE WHEN link.build IS NULL THEN path END) AS as_friend,
     collect(CASE WHEN link.build = build THEN path END) AS as_neighbour
RETURN id, artist, score,
       (CASE WHEN size(as_friend) > 0 THEN as_friend ELSE as_neighbour END)[-1] AS path
ORDER BY rounded DESC, listeners DESC, id
