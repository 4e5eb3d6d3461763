MATCH (n:<Item>)
WHERE n.<name> = $name
RETURN n.id, n.<name>, coalesce(n.listeners, 0)
