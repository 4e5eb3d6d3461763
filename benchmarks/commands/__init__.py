"""Every command, route and background job, on a small generated graph and a large one."""
