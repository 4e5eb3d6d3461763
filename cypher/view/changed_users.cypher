MATCH (u:User)
WHERE u.changed > $revision
RETURN u.id
