// Parameters are columns, which the driver packs faster than rows.
UNWIND range(0, size($<key>) - 1) AS row
<VERB> (n:<Label> {<key>: $<key>[row]})
<assignments>
