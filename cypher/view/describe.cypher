UNWIND $ids AS id
MATCH (i:<Item> {id: id})
RETURN i.id, coalesce(i.<name>, i.id), coalesce(i.listeners, 0)
