MATCH (s:Song)
WHERE s.mbid = $mbid
RETURN s.id
