"""The write path: each job reads the tables, works out the new ones and commits the difference."""
