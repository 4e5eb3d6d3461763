"""Add what the readers found to the tables of a graph, under the rules of identity."""

from graphrec.ingest.merging.load import Merged, merge
from graphrec.ingest.merging.reach import users_touched

__all__ = ["Merged", "merge", "users_touched"]
