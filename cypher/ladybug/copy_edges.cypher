COPY `<TYPE>` FROM $rows (from = '<From>', to = '<To>')
