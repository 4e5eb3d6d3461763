"""Leave out a twin: a dump's listener who is the same person as a named user.

The table `pulls` keeps the twin as one of that user's accounts, as a later dump may hold only
listens that the user still lacks.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import LEVELS
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.edits import without_user
from graphrec.ingest.merging.frames import distinct, filter_not_null, ids, is_in
from graphrec.ingest.merging.load import Merged
from graphrec.ingest.merging.people import add_pulls
from graphrec.ingest.merging.same_person import Overlap, find_overlaps
from graphrec.ingest.readers.batch import Batch
from graphrec.ingest.readers.dumps import SOURCE, USER_PREFIX

_SONG_SECONDS = 6 * 60  # sources stamp either end of a play
_PARTY_SECONDS = 12 * 3600


def skip_known_twins(batch: Batch, graph: Listening) -> Batch:
    """The batch without the dump rows of twins whom earlier loads found."""
    known = graph.pulls.filter(service=SOURCE)["account"]
    if known.is_empty():
        return batch
    parts, skipped = [], Counter(batch.skipped)
    for part in batch.parts:
        rows = part.rows.filter(~is_in("user", known)) if part.source == SOURCE else part.rows
        skipped[reasons.TWIN] += part.rows.height - rows.height
        parts.append(replace(part, rows=rows))
    return replace(batch, parts=parts, skipped=skipped)


def remove_twins(
    old: Listening, merged: Merged, list_heard_elsewhere: Callable[[], pl.Series]
) -> Merged:
    """What a load made of `old`, without twins.

    `list_heard_elsewhere` gives the artists and songs of users whose plays `old` does not hold.
    """
    graph = merged.listening
    if not (twins := _find_twins(graph)):
        return merged
    theirs, elsewhere = is_in("user", ids(twins)), list_heard_elsewhere()
    added = max(graph.listens.filter(theirs).height - old.listens.filter(theirs).height, 0)
    for listener in twins:
        graph = without_user(graph, listener, elsewhere)
    crowd = is_in("user", graph.users.drop_nulls("origin")["id"])
    for level in LEVELS:  # what only the twin made public goes when the user is forgotten
        public = distinct([elsewhere, graph.plays(level).filter(crowd)["item"]])
        own = is_in("id", merged.listening.plays(level).filter(theirs)["item"])
        own &= pl.col("origin").eq_missing(SOURCE) & ~is_in("id", public)
        items = getattr(graph, f"{level}s").with_columns(pl.when(~own).then("origin"))
        graph = graph.replace(**{f"{level}s": items})
    accounts = {"user": twins.values(), "service": SOURCE, "account": map(_account_of, twins)}
    return replace(
        merged,
        listening=add_pulls(graph, [table("pulls", accounts)]),
        stored=merged.stored - added,
        skipped=merged.skipped + Counter({reasons.TWIN: added}),
        twins=twins,
    )


def select_named_listens(graph: Listening) -> pl.DataFrame:
    """Every report of a timed listen of the users from no research set or dump."""
    named = is_in("user", graph.users.filter(pl.col("origin").is_null())["id"])
    return timed.unpack(filter_not_null(graph.listens.filter(named), "time")).filter(~timed.IS_DAY)


def _find_twins(graph: Listening) -> dict[str, str]:
    """Each twin's user."""
    listeners = graph.users.filter(origin=SOURCE)["id"]
    if len(listeners) in (0, graph.users.height):
        return {}
    known = dict(graph.pulls.filter(service=SOURCE).select("account", "user").rows())
    # A backup may bring one back.
    twins = {one: known[account] for one in listeners if (account := _account_of(one)) in known}
    if (own := select_named_listens(graph)).height:
        others = graph.listens.select("user", "song", "time").filter(is_in("user", listeners))
        for overlap in filter(_is_twin, find_overlaps(own, others, _SONG_SECONDS)):
            twins.setdefault(overlap.user, overlap.owner)
    return twins


def _is_twin(overlap: Overlap) -> bool:
    """Friends share the songs of a party too, but their players do not agree to the second."""
    shared = overlap.shared.sort()
    stray = len(shared) // 10
    outlasts_a_party = shared[-1 - stray] - shared[stray] > _PARTY_SECONDS
    is_copy = overlap.user_times.is_in(overlap.owner_times.implode()).all()
    is_covered = overlap.covers_user() or overlap.covers_owners_days()
    return is_covered and (outlasts_a_party or is_copy)


def _account_of(listener: str) -> str:
    """A listener's id without any `--prefix`."""
    return USER_PREFIX + listener.rpartition(USER_PREFIX)[2]
