"""What any long job needs: blocks, threads, memory, progress, caches and safe file writes."""
