// All that a list needs to know about one user, but for their regions and any marks.
MATCH (u:User {id: $user})
OPTIONAL MATCH (u)-[r:<HEARD>]->(i:<Item>)
WITH u, collect(i.id) AS items, collect(coalesce(r.plays, 1)) AS plays, <names> AS names,
     <described> AS described
OPTIONAL MATCH (u)-[:FRIEND]-(f:User)
WITH u, items, plays, names, described, collect(f.id) AS friends
OPTIONAL MATCH (u)-[m:<MARKS>]->()
RETURN items, plays, names, described, friends, count(m) AS marks, u.mixture, u.changed
