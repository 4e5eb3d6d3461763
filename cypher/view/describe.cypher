UNWIND $ids AS id
MATCH (i:<Item> {id: id})
RETURN i.id AS item, coalesce(i.<name>, i.id) AS name, coalesce(i.listeners, 0) AS listeners
