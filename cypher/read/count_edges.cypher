MATCH ()-[r:`<TYPE>`]->()
RETURN count(r)
