"""Add what the readers found to the tables of a graph, under the rules of identity."""

from graphrec.ingest.merging.load import Merged, merge, users_touched

__all__ = ["Merged", "merge", "users_touched"]
