MATCH (i:<Item>)
RETURN offset(id(i)), i.id, i.<name>, coalesce(i.listeners, 0)
