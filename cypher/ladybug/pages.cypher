CALL storage_info('<Label>')
RETURN column_name, data_type, start_page_idx, num_pages, num_values, compression
