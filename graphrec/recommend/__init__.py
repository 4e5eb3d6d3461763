"""From a query to a list with reasons, and the other questions that a graph answers."""
