// All that a list needs to know about one user.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[r:<HEARD>]->(i:<Item>)
WITH u, collect(i.id) AS items, collect(coalesce(r.plays, 1)) AS plays
OPTIONAL MATCH (u)-[:FRIEND]-(f:User)
WITH u, items, plays, collect(f.id) AS friends
OPTIONAL MATCH (u)-[:HIDES]->(a:Artist)
WITH u, items, plays, friends, collect(a.id) AS hidden
OPTIONAL MATCH (u)-[v:LISTENED_IN]->(l:Location)
WITH u, items, plays, friends, hidden, collect(l.id) AS regions, collect(coalesce(v.plays, 1)) AS visits
RETURN items, plays, friends, hidden, regions, visits, u.mixture, u.changed
