MATCH (:User)-[r:LISTENED_TO]->(:Artist)
RETURN sum(coalesce(r.plays, 1))
