// Through the index of keys, and not by a scan.
UNWIND $keys AS wanted
MATCH (n:<Label> {<key>: wanted})
WITH wanted, n.<key> AS found
RETURN sum(CASE WHEN found = wanted THEN 1 ELSE 0 END)
