import subprocess
import sys

SCRIPT = """
from graphrec.data.tables import Listening, table

Listening(users=table("users", {"id": ["ann", "bob"]}))
print(table("users", {"id": ["cy"]})["id"].to_physical().item())
"""


def test_ids_leave_memory_with_their_last_table():
    """In a process of its own, since any table keeps the shared dictionary alive."""
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).strip() == "0"
