MATCH (u:User)-[:LISTENED_IN]->(l:Location)
RETURN l.id, l.name, l.level, count(u)
