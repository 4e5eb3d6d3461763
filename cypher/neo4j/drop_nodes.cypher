UNWIND $<key> AS key
MATCH (n:<Label> {<key>: key})
DETACH DELETE n
