LOAD FROM $rows
WITH <columns>
MATCH (n:<Label> {<key>: new_<key>})
SET <assignments>
RETURN count(*)
