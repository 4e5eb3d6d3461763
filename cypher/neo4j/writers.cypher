SHOW TRANSACTIONS YIELD metaData, status
WHERE metaData.graphrec = 'writer' AND NOT status STARTS WITH 'Blocked'
RETURN count(*)
