MATCH (n:<Item>)
RETURN n.id, n.<name>, coalesce(n.listeners, 0)
