// The items that have an edge of one build to any of these.
UNWIND $ids AS id
MATCH (b:<Item> {id: id})
OPTIONAL MATCH (b)<-[s:SIMILAR]-(a:<Item>)
WHERE s.build = $build
RETURN DISTINCT a.id
