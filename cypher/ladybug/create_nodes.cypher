CREATE NODE TABLE <Label>(<columns>, PRIMARY KEY (<key>))
