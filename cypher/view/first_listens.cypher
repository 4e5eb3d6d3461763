// The items that these users first played since a moment, and when.
UNWIND $users AS source
MATCH (u:User {id: source})
OPTIONAL MATCH (u)-[r:<HEARD>]->(i:<Item>)
WHERE r.first_played >= $since
RETURN source, collect(i.id), collect(r.first_played)
