// Where a listener listens: their states, countries and continents.
WITH '' AS listener  // edit: a user's id; '' takes the one with most places
MATCH (me:User)-[:LISTENED_IN]->(place:Location) WHERE listener IN ['', me.id]
WITH me, count(place) AS places ORDER BY places DESC, me.id LIMIT 1
// Every level has its own LISTENED_IN edge, so one step up from each joins them all.
MATCH path = (me)-[visit:LISTENED_IN]->(place:Location)-[:`IN`]->(:Location)
RETURN path, place.level AS level, visit.plays AS plays
ORDER BY plays DESC, place.id
LIMIT 25  // edit: how many places
