"""Add a backup to a graph. Where the two differ, the graph stands, as does the larger count."""

from collections import Counter

import polars as pl

from graphrec.data.tables import MARKS, PLACE, Listening
from graphrec.data.vocabulary import LEVELS
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.corrections import find_backup_moves, select_vacated
from graphrec.ingest.merging.directory import Directory
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    ids,
    is_in,
    max_counts,
    replace_ids,
    semi_join,
    stack,
)
from graphrec.ingest.merging.ids import (
    add_prefix,
    is_made,
    is_made_column,
    refuse_other_names,
    refuse_shared_ids,
)
from graphrec.ingest.merging.people import TAGGING, add_pulls
from graphrec.ingest.merging.playlists import add_playlists, prefix_playlists
from graphrec.ingest.merging.reassigning import move_plays, reassign_artists
from graphrec.ingest.merging.recordings import expand_recordings, settle_recordings
from graphrec.ingest.merging.recrediting import join_reports
from graphrec.ingest.merging.skips import drop_repeated_skips
from graphrec.ingest.merging.songs import combine_records, with_catalogue
from graphrec.ingest.merging.spellings import IS_NAME, compact_spellings, expand_spellings
from graphrec.ingest.merging.totals import HAS_PLACE, loaded_counts, recompute_totals
from graphrec.ingest.merging.upgrading import upgrade_names


def add_backup(graph: Listening, backup: Listening, skipped: Counter[str]) -> Listening:
    """The graph with all that the backup has and it lacks."""
    if not graph.count_rows():
        return backup
    _refuse_clashes(graph, backup)
    backup = _with_namesakes_apart(graph, backup)
    ours, theirs = _with_one_catalogue(upgrade_names(graph), upgrade_names(backup))
    moves = find_backup_moves(theirs, ours)
    merged = _union(ours, move_plays(theirs, moves))
    if moves.height:
        merged = drop_traces(merged, select_vacated(moves), origin=None)
    stored = graph.tables()
    new = sum(
        anti_join(rows, stored[name], rows.columns).height for name, rows in merged.tables().items()
    )
    skipped[reasons.ALREADY_STORED] += max(backup.count_rows() - new, 0)
    return merged


def with_prefix(backup: Listening, prefix: str) -> Listening:
    """The backup with `prefix` before its ids. Its tombstones are of the bare ids, and go."""

    def given(*columns: pl.Series) -> dict[str, str]:
        return {
            key: add_prefix(key, prefix) for keys in columns for key in keys if not is_made(key)
        }

    users = {key: prefix + key for key in backup.users["id"]}
    artists, songs = given(backup.artists["id"], backup.aliases["id"]), given(backup.songs["id"])
    new_ids = {"user": users, "friend": users, "artist": artists, "song": songs}
    own_ids = {"users": users, "artists": artists, "aliases": artists, "songs": songs}
    tables = backup.replace(tombstones=backup.tombstones.clear()).tables()
    for name, rows in tables.items():
        for column in rows.columns:
            rows = replace_ids(
                rows, column, own_ids[name] if column == "id" else new_ids.get(column, {})
            )
        tables[name] = rows
    backup = prefix_playlists(Listening(**tables), prefix)
    return with_catalogue(backup, backup.songs, backup.songs)


def _refuse_clashes(graph: Listening, backup: Listening) -> None:
    refuse_shared_ids("user", graph.users, backup.users)
    for kind, name in (("artist", "name"), ("song", "title")):
        stored, given = (getattr(side, f"{kind}s") for side in (graph, backup))
        refuse_shared_ids(kind, stored, given)
        both = stored.filter(~is_made_column()).join(given, "id")
        both = both.filter(pl.col("origin").ne_missing(pl.col("origin_right")))
        refuse_other_names(kind, both.select("id", name, f"{name}_right").drop_nulls().rows())


def _with_namesakes_apart(graph: Listening, backup: Listening) -> Listening:
    """One name makes the same id on both sides, even where trusted MBIDs tell two artists apart."""
    ours, theirs = Directory(graph), Directory(backup)
    for directory in (ours, theirs):
        directory.index(join=False)
    holders = {mbid: key for key in filter(is_made, ours.artists) for mbid in ours.get_mbids(key)}
    into = {}
    for key in filter(is_made, theirs.artists):
        mbid, own = theirs.artists[key].mbid or "", ours.get_mbids(key)
        if mbid in theirs.get_mbids(key) and mbid not in own and (own or mbid in holders):
            into[key] = holders.get(mbid, f"{key}#{mbid}")
    # By way of ids that nobody has, since two namesakes may swap theirs.
    for step in ({key: f"{key}##" for key in into}, {f"{key}##": into[key] for key in into}):
        renamed = replace_ids(backup.artists.filter(is_in("id", ids(step))), "id", step)
        backup = reassign_artists(
            backup.replace(artists=combine_records(backup.artists, renamed)), step
        )
    return backup


def _with_one_catalogue(graph: Listening, backup: Listening) -> tuple[Listening, Listening]:
    """Both sides with the same artists and songs, and with the merges of both."""
    directory = Directory(graph.replace(artists=combine_records(graph.artists, backup.artists)))
    for key, alias in Directory(backup).aliases.items():
        alias.artist = directory.current(alias.artist)
        if key not in directory.aliases and key != alias.artist:
            for earlier in directory.aliases.values():
                if earlier.artist == key:
                    earlier.artist = alias.artist
            directory.aliases[key] = alias
    merged = directory.aliases.keys() & directory.artists.keys()
    for key in merged:
        del directory.artists[key]
    into = directory.index(join=True)
    into |= {key: directory.current(key) for key in merged}

    graph, backup = (reassign_artists(directory.write_to(side), into) for side in (graph, backup))
    songs = combine_records(graph.songs, backup.songs)
    recordings = stack([expand_recordings(side, songs["id"]) for side in (graph, backup)])
    both = settle_recordings(Listening(songs=songs, recordings=recordings), songs["id"])
    graph, backup = (
        with_catalogue(side.replace(recordings=both.recordings), both.songs, both.songs)
        for side in (graph, backup)
    )
    return graph, backup


def _union(graph: Listening, backup: Listening) -> Listening:
    homeless = pl.all_horizontal(pl.col(*PLACE).is_null())
    users = stack([graph.users, backup.users]).sort(homeless, maintain_order=True)
    users = users.group_by("id").agg(pl.col("origin").max(), pl.col(*PLACE).first())

    reports, _, displaced = join_reports(*_choose_reports(graph, backup), graph)
    artists = stack([graph.spellings, backup.spellings]).filter(IS_NAME)["artist"].unique()
    files = stack([graph.count_files, backup.count_files])
    places = filter_null(graph.listens, "time")
    more_places = anti_join(
        filter_null(backup.listens, "time"), places.filter(HAS_PLACE), timed.SAME_ITEM
    )
    taggings = stack([graph.taggings, backup.taggings]).group_by(TAGGING)
    both = add_playlists(graph, backup).replace(
        users=users,
        listens=stack([timed.pack(reports), places, more_places]),
        friendships=stack([graph.friendships, backup.friendships]).unique(),
        taggings=taggings.agg(pl.col("count").max()),
        **{name: stack([getattr(graph, name), getattr(backup, name)]).unique() for name in MARKS},
        skips=drop_repeated_skips(stack([graph.skips, backup.skips])),
        private_spans=stack([graph.private_spans, backup.private_spans]).unique(),
        tombstones=stack([graph.tombstones, backup.tombstones]).unique(),
        deletions=stack([graph.deletions, backup.deletions]).unique(),
        settings=stack([graph.settings, backup.settings]).unique("user", keep="first"),
        guessers=stack([graph.guessers, backup.guessers]).unique(),
        recordings=stack([graph.recordings, backup.recordings]).unique(),
        variants=stack([graph.variants, backup.variants]).unique(),
        pulls=add_pulls(backup, [graph.pulls]).pulls,
        count_files=files.unique(["user", "digest"], keep="first"),
        spellings=stack([expand_spellings(side, artists) for side in (graph, backup)]),
    )
    # Each side's totals go with its own listens, some of which may now count for another item.
    counts = {
        f"{level}_plays": max_counts(
            [loaded_counts(side, level) for side in (graph, backup)], level
        )
        for level in LEVELS
    }
    after = recompute_totals(Listening(**counts), compact_spellings(both))
    return drop_traces(after, displaced, origin=None) if displaced.height else after


def _choose_reports(graph: Listening, backup: Listening) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The timed listens of both. Of two counts for one day the larger stands, with its places."""
    rows = stack(
        [
            timed.unpack(filter_not_null(side.listens, "time")).with_columns(side=number)
            for number, side in enumerate((graph, backup))
        ]
    )
    days = rows.filter(timed.IS_DAY)
    totals = days.group_by(*timed.SAME_LISTEN, "side").agg(pl.col("plays").sum())
    larger = totals.sort(-pl.col("plays"), "side").unique(timed.SAME_LISTEN, keep="first")
    days = semi_join(days, larger, [*timed.SAME_LISTEN, "side"])
    rows = stack([rows.filter(~timed.IS_DAY), days])
    return rows.filter(side=0).drop("side"), rows.filter(side=1).drop("side")
