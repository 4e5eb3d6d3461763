"""One load, step by step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.errors import InputError
from graphrec.ingest.merging import count_files, private, reasons
from graphrec.ingest.merging.artists import add_artists
from graphrec.ingest.merging.backups import add_backup, with_prefix
from graphrec.ingest.merging.claims import drop_rash_mbids
from graphrec.ingest.merging.corrections import find_moves, select_vacated
from graphrec.ingest.merging.counts import CountMode, CountRule, describe
from graphrec.ingest.merging.credits import with_lead_artists
from graphrec.ingest.merging.crowd import prepare_dump
from graphrec.ingest.merging.deletions import find_deleted
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import distinct, filter_not_null, stack
from graphrec.ingest.merging.guesses import correct_guesses
from graphrec.ingest.merging.ids import is_personal, with_graph_ids
from graphrec.ingest.merging.library import add_libraries, attach_library, detach_library
from graphrec.ingest.merging.people import (
    add_friendships,
    add_homes,
    add_pulls,
    add_tags,
    add_users,
    users_in,
)
from graphrec.ingest.merging.plays import add_plays, flag_reports
from graphrec.ingest.merging.reach import list_dropped
from graphrec.ingest.merging.reassigning import move_plays
from graphrec.ingest.merging.screening import Screen
from graphrec.ingest.merging.skips import add_skips, split_skips
from graphrec.ingest.merging.songs import add_songs
from graphrec.ingest.merging.totals import with_song_artists
from graphrec.ingest.merging.unplayed import drop_unplayed, trim_catalogues
from graphrec.ingest.merging.upgrading import upgrade_names
from graphrec.ingest.merging.user_case import settle_user_case
from graphrec.ingest.merging.variants import record_variants
from graphrec.ingest.readers import dumps
from graphrec.ingest.readers.batch import Batch, Part
from graphrec.results import CountChange
from graphrec.runtime.progress import notice


@dataclass(frozen=True)
class Merged:
    """Each row read was either stored or skipped. A row that changes nothing is skipped."""

    listening: Listening
    stored: int
    skipped: Counter[str]
    # For the owner of each personal file: how many of their artists were known, and of how many.
    matched: dict[str, tuple[int, int]]
    raised: int  # stored counts
    lowered: int
    examples: list[CountChange]
    erased: int  # stored listens that proved to be private
    # Each `artist` and `song` that was dropped or lost plays, so it matters who else played it.
    unsettled: pl.DataFrame
    twins: dict[str, str] = field(default_factory=dict)  # listeners left out, and who each is
    doubtful: int = 0  # listens left out or erased because they may be private


def merge(
    old: Listening,
    batch: Batch,
    *,
    prefix: str | None = None,
    counts: CountMode | None = None,
    remember_files: bool = True,
) -> Merged:
    """`old` with the batch added. `prefix` goes before the ids that the batch's files give.

    Without `counts`, a load that would lower a stored count raises `InputError`. Tables that no
    later load will add to are made sooner without `remember_files`.
    """
    whole, old = old, detach_library(old)
    restored, skipped, rule = old, Counter(batch.skipped), CountRule(counts)
    screen, backups = Screen(old, skipped), list(map(detach_library, batch.backups))
    backups = screen.filter_backups([with_prefix(b, prefix) if prefix else b for b in backups])
    for backup in backups:
        restored = add_backup(restored, backup, skipped)
    library = add_libraries(whole, batch.backups, skipped)

    parts = [with_graph_ids(part, prefix) for part in batch.parts if part.rows.height]
    parts = screen.filter_users(parts, prefix)
    screen.refuse_nothing_left(parts, backups)
    parts = drop_rash_mbids(restored, parts) if batch.from_member else parts
    parts = [prepare_dump(part, restored, skipped) for part in parts]
    parts = split_skips(parts)
    parts = settle_user_case(parts, restored.users["id"], batch.user_case, skipped)
    parts = screen.filter_friendships(parts)
    parts = trim_catalogues(restored, count_files.drop_copies(parts, skipped), skipped)
    users = users_in(parts)
    start = private.add_spans(
        add_users(upgrade_names(restored) if parts else restored, users), parts
    )
    files = [
        count_files.describe_file(part, restored, counts)
        if remember_files
        else table("count_files")
        for part in parts
    ]
    parts = [
        flag_reports(count_files.flag_rows(part, file, restored, counts))
        for part, file in zip(parts, files, strict=True)
    ]

    graph, resolved, moves, catalogued = _resolve(restored, start, parts, users["id"])
    if (deleted := find_deleted(graph, resolved)).height:  # nothing is learned from these either
        dropped: Counter[str] = Counter()
        deleted = deleted.with_columns(doubtful=False)
        parts = private.drop_private_rows(parts, resolved, graph, deleted, dropped)
        skipped[reasons.DELETED] += dropped.total()
        graph, resolved, moves, catalogued = _resolve(restored, start, parts, users["id"])
    hidden = private.find_private([old, *batch.backups], graph, resolved)
    doubtful = int(hidden["doubtful"].sum())
    if hidden.height:  # again, so that nothing is learned from the private rows
        parts = private.drop_private_rows(parts, resolved, graph, hidden, skipped)
        hidden = private.add_former_items(hidden, moves)
        graph, resolved, moves, catalogued = _resolve(restored, start, parts, users["id"])
    skipped.update(catalogued)
    graph, erased = private.erase_private(graph, hidden)

    def of(name: str) -> list[Part]:
        return [part for part in resolved if part.table == name and part.rows.height]

    # A member cannot give the zone of a file that the operator loaded.
    may_ask = not batch.from_member or any("zone_unknown" in part.rows for part in parts)
    graph, displaced = add_plays(graph, of("listens"), users["id"], rule, skipped, may_ask)
    graph = add_skips(graph, of("skips"), skipped)
    graph = add_friendships(graph, of("friendships"), skipped)
    graph = add_pulls(graph, [part.rows for part in of("pulls")])
    graph = add_homes(graph, of("homes"), skipped)
    graph = add_tags(graph, of("tags"), rule, skipped)
    rule.refuse_lowering(graph)
    graph, corrected = correct_guesses(graph, of("listens"))
    vacated = stack([select_vacated(moves), select_vacated(corrected)])
    removed = stack([rows.select(displaced.columns) for rows in (vacated, displaced, erased)])
    if removed.height:
        graph = drop_traces(graph, removed, origin=dumps.SOURCE if erased.height else None)
    graph = drop_unplayed(count_files.record_files(graph, files, rule), resolved)
    if parts and 0 < skipped[reasons.UNKNOWN_ARTIST] == sum(part.rows.height for part in parts):
        raise InputError(
            f"{parts[0].file} tags only artists that the graph does not know. "
            "Load their listens first, or in the same command."
        )
    if rule.absorbed and counts is None:
        notice(
            f"{rule.absorbed:,} stored counts are above the plays that this load gives for them, "
            "and are taken to include those. For a new period, load it again with --counts add."
        )
    linked = attach_library(graph, library)
    return Merged(
        linked,
        batch.read - skipped.total(),
        +skipped,
        _count_known_artists(graph, resolved, restored.artists["id"]),
        rule.changes.height - rule.lowered.height,
        rule.lowered.height,
        describe(rule.changes, graph),
        erased.height,
        stack([removed.drop("user"), list_dropped(old, graph), list_dropped(whole, linked)]),
        doubtful=doubtful,
    )


def _resolve(
    stored: Listening, start: Listening, parts: Sequence[Part], users: pl.Series
) -> tuple[Listening, list[Part], pl.DataFrame, Counter[str]]:
    """`start` with the parts' artists and songs, and the parts with their ids.

    Also returns the stored plays that this moved to another artist, and the idle rows.
    """
    skipped: Counter[str] = Counter()
    credited = with_lead_artists(start, parts)
    graph, resolved = add_artists(start, credited, users, skipped)
    graph, resolved = add_songs(graph, resolved, users, skipped)
    moves = find_moves(stored, graph, parts, resolved)
    return record_variants(move_plays(graph, moves), credited, resolved), resolved, moves, skipped


def _count_known_artists(
    graph: Listening, parts: Sequence[Part], known: pl.Series
) -> dict[str, tuple[int, int]]:
    crowd, own = [known], defaultdict(list)
    for part in parts:
        if _is_one_users(part):
            rows = filter_not_null(with_song_artists(part.rows, graph.songs), "artist")
            for user in part.rows["user"].unique():
                own[user].append(rows.filter(pl.col("user") == user)["artist"])
        elif "artist" in part.rows:
            crowd.append(part.rows["artist"])
    if not own:
        return {}
    shared = distinct(crowd).implode()
    artists = {user: distinct(columns) for user, columns in own.items()}
    return {user: (int(keys.is_in(shared).sum()), len(keys)) for user, keys in artists.items()}


def _is_one_users(part: Part) -> bool:
    if part.table != "listens" or part.origin:
        return False
    return is_personal(part) or len(distinct([part.rows["user"]])) == 1
