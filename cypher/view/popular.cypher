MATCH (i:<Item>)
WHERE i.listeners > 0
RETURN i.id AS id, i.listeners AS listeners
ORDER BY listeners DESC, id
LIMIT $most
