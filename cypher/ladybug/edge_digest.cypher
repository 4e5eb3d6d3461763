// Each edge is stored twice, once at each end. The hint says at which end to read it.
// Without the casts, Ladybug computes in 128 bits, which takes 17 times as long.
MATCH (a:<From>)-[r:`<TYPE>`]->(b:<To>)
HINT (<first> JOIN r) JOIN <last>
WITH r, to_int64(hash(offset(id(a)) * 2147483647 + offset(id(b))) % to_uint64(1000003)) + 1 AS pair
RETURN count(*), sum(pair), <sums>
