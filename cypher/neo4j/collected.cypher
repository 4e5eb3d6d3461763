// A query's rows as one record, since the driver takes longer for each than the server does.
// Not for Ladybug, which drops an ORDER BY that comes before `collect`, even with a LIMIT.
CALL () {
<query>
}
RETURN collect([<columns>])
