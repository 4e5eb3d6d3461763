COPY <Label> FROM $rows
