// A listener's most played songs, and who they are by.
WITH '' AS listener  // edit: a user's id; '' takes the first who has songs
MATCH (me:User) WHERE listener IN ['', me.id] AND (me)-[:PLAYED]->(:Song)
WITH me ORDER BY me.id LIMIT 1
MATCH path = (me)-[played:PLAYED]->(song:Song)
WITH path, song, coalesce(played.plays, 1) AS plays ORDER BY plays DESC, song.id
LIMIT 15  // edit: how many songs
OPTIONAL MATCH credit = (song)-[:`BY`]->(:Artist)
RETURN path, plays, credit
ORDER BY plays DESC, song.id
