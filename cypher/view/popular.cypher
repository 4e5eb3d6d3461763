MATCH (i:<Item>)
WHERE i.listeners > 0
RETURN i.id AS id, i.<name> AS name, i.listeners AS listeners
ORDER BY listeners DESC, id
LIMIT $most
