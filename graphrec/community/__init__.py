"""A live group: what a member sees and does, and the server's upkeep in the background."""
