// The artists that a country plays more than the world does.
WITH '' AS country  // edit: a name or a code such as 'DE'; '' takes the one with most listeners
MATCH (everyone:User)
WITH country, count(everyone) AS world
MATCH (place:Location {level: 'country'})<-[:LISTENED_IN]-(local:User)
WHERE toLower(country) IN ['', toLower(place.id), toLower(place.name)]
WITH world, place, count(local) AS locals ORDER BY locals DESC, place.id LIMIT 1
MATCH (place)<-[:LISTENED_IN]-(local:User)-[heard:LISTENED_TO]->(a:Artist)
WITH world, place, locals, a, count(heard) AS fans, max(coalesce(heard.plays, 1)) AS most,
     collect({id: local.id, plays: coalesce(heard.plays, 1)}) AS people
// Typical: the share of listeners that it has there, less its share of all listeners.
WITH place, a, fans, most, people,
     1.0 * (fans * world - a.listeners * locals) / (locals * world) AS lead
ORDER BY lead DESC, fans DESC, a.id
LIMIT 10  // edit: how many artists
// Each is drawn with the local who plays it most.
UNWIND people AS fan
WITH place.id AS code, a.id AS played, fans, lead,
     min(CASE WHEN fan.plays = most THEN fan.id END) AS keenest
MATCH (place:Location {id: code})
MATCH (local:User {id: keenest})
MATCH (a:Artist {id: played})
OPTIONAL MATCH path = (place)<-[:LISTENED_IN]-(local)-[:LISTENED_TO]->(a)
RETURN a.name AS artist, fans, lead, path
ORDER BY lead DESC, fans DESC, a.id
