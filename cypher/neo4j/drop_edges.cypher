// Without a direction, since a friendship made in Browser may point either way.
UNWIND range(0, size($source) - 1) AS row
MATCH (:<From> {id: $source[row]})-[r:<TYPE>]-(:<To> {<key>: $target[row]})
DELETE r
