CALL storage_info('<Label>')
WHERE num_pages > 0
RETURN column_name, data_type, start_page_idx, num_pages, num_values, compression
