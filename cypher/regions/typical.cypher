// What a region hears more than others do. The order is that of the cosine between the region's
// listeners and an item's.
MATCH (:Location {id: $region})<-[:LISTENED_IN]-(u:User)
WITH u
OPTIONAL MATCH (u)-[:<HEARD>]->(i:<Item>)
WITH i.id AS id, i.<name> AS name, coalesce(i.listeners, 0) AS everywhere, count(u) AS here
WHERE id IS NOT NULL AND here >= $fewest
WITH id, name, here, CASE WHEN everywhere > here THEN everywhere ELSE here END AS everywhere
RETURN id, name, here, everywhere
ORDER BY 1.0 * here * here / everywhere DESC, here DESC, id
LIMIT $most
