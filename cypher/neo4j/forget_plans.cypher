// Neo4j keeps a plan for a while, and one made for a tiny graph may pair every user with every item.
CALL db.clearQueryCaches()
