"""From format 1 to format 2, as part of a graph's first write.

Until then, `Contents` shows the graph as it will be, so a change is worked out against that.
"""

import polars as pl

from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Change, Delta, compute_delta
from graphrec.store.contents import Contents
from graphrec.store.derived import derive_plays


def add_migration(change: Change, session: Session) -> None:
    """If the graph has format 1, make `change` also upgrade the rows that it would leave alone."""
    if session.state.format == schema.FORMAT:
        return
    stored = Contents(session)
    for level, heard in schema.HEARD.items():
        own = change.delta_of(heard)
        timed = derive_plays(stored.listening, level).unique(["user", "item"])
        rows = compute_delta(heard, session.edges(heard), timed).updated
        rows = rows.join(pl.concat([own.updated, own.dropped]), heard.keys, "anti")
        change.put(heard, own._replace(updated=pl.concat([own.updated, rows.unique(heard.keys)])))

    own, listens = change.delta_of(schema.LEDGER), stored.ledger.rows("listens")
    packed = listens.drop_nulls("duplicates")["user"].unique()
    written = {blobs.name_of(key) for rows in own for key in rows["id"]}
    pages = stored.ledger.replace_listens(listens, packed)
    more = stored.ledger.compute_delta(each for each in pages if each.page not in written)
    change.put(schema.LEDGER, Delta(*(pl.concat(both) for both in zip(own, more, strict=True))))
