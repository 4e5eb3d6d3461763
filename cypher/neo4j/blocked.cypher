SHOW TRANSACTIONS YIELD metaData, status
WHERE metaData.waiter = $waiter AND status STARTS WITH 'Blocked'
RETURN status
