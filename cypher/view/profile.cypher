// All that a list needs to know about one user, unless they love, hide or skip anything.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[r:<HEARD>]->(i:<Item>)
WITH u, collect(i.id) AS items, collect(coalesce(r.plays, 1)) AS plays, <names> AS names
OPTIONAL MATCH (u)-[:FRIEND]-(f:User)
WITH u, items, plays, names, collect(f.id) AS friends
OPTIONAL MATCH (u)-[m:<MARKS>]->()
WITH u, items, plays, names, friends, count(m) AS marks
OPTIONAL MATCH (u)-[v:LISTENED_IN]->(l:Location)
WITH u, items, plays, names, friends, marks,
     collect(l.id) AS regions, collect(coalesce(v.plays, 1)) AS visits
RETURN items, plays, names, friends, marks, regions, visits, u.mixture, u.changed
