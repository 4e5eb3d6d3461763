// Nodes from a list of maps, with the table's columns in order.
COPY <Label> FROM (UNWIND $rows AS row RETURN <columns>)
