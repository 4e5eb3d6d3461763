"""The tables in memory, their ids and matrices, and splits and metrics on them."""
