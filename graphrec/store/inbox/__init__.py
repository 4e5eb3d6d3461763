"""The inbox: an SQLite file beside either store, for members, their secrets and their writes."""
