"""The work behind each method of `Graph`: where readers, models and the store meet."""
