"""All that the graph and the inbox hold of one member, as a zip.

It is JSON, in which a name needs no escape against spreadsheets and so loads back as it was.
"""

from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from pydantic_core import to_json

from graphrec.data.sources import EXPORTS, is_from
from graphrec.data.tables import MARKS, PLACE, Id, Listening, Text
from graphrec.data.vocabulary import LEVELS
from graphrec.graph import Graph
from graphrec.ingest.merging.events import apply_events
from graphrec.ingest.merging.frames import filter_null
from graphrec.ingest.merging.ids import is_made_column
from graphrec.ingest.merging.totals import (
    HAS_PLACE,
    IS_ABSORBED_COUNT,
    sum_details,
    with_song_artists,
)
from graphrec.ingest.readers.download import ABSORBED
from graphrec.recommend.live import LiveOverlay
from graphrec.store import catalogue
from graphrec.store.base import Session
from graphrec.store.contents import Contents
from graphrec.store.inbox import accounts, logins, members, requests, roster, uploads

# The other tables about a user, by their names in the download.
_TABLES = {name: name for name in (*MARKS, "skips", "private_spans", "deletions", "count_files")}
_TABLES |= {"taggings": "tags", "pulls": "pulled_accounts", "playlists": "playlists"}
_TABLES |= {"spellings": "artist_names", "recordings": "song_titles", "variants": "spellings"}
_NAMES = ["artist", "artist_mbid", "artist_id", "song", "song_mbid", "song_id"]
_DETAILS = ["album", "credit", "seconds", "began", "utc_offset", "has_seconds", "zone_unknown"]
_DETAILS += PLACE


def pack_data(graph: Graph, user: str) -> bytes:
    """`listens.jsonl`, which `load` reads, and `account.json`. `graph` is as the member sees it."""

    def read(session: Session, overlay: LiveOverlay) -> tuple[Listening, dict[str, Any]]:
        events = overlay.pending.list_events(["join", "listens", "delete", "mark", "know"], user)
        data = Contents(session, [user]).listening
        data = apply_events(data, events).listening if events else data
        # Whoever brought a song to an old playlist may have stopped sharing.
        offered = data.playlists.filter(user=user)["song"].unique().to_list()
        listeners = {
            song.id: song.listeners for song in catalogue.read_items(session, "song", offered)
        }
        visible = [*overlay.select_visible("song", listeners)]
        data = data.replace(playlists=data.playlists.filter(pl.col("song").is_in(visible)))
        return data, _describe_member(graph, user) | {"friends": overlay.consent.list_friends(user)}

    data, account = graph.live.read_live(read)
    listens = data.listens.filter(user=user)
    reports = listens.select("artist", "song", "duplicates").drop_nulls("duplicates")
    tables = {title: getattr(data, name).filter(user=user) for name, title in _TABLES.items()} | {
        "home": data.users.filter(id=user).select(*PLACE),
        "places_with_no_time": filter_null(listens, "time").filter(HAS_PLACE),
        "other_reports": reports.explode("duplicates").unnest("duplicates"),
    }
    for title, rows in tables.items():
        records = _add_names(rows.drop("user", strict=False), data).iter_rows(named=True)
        account[title] = [{k: v for k, v in record.items() if v is not None} for record in records]
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("listens.jsonl", _list_plays(data, user).write_ndjson())
        archive.writestr("account.json", to_json(account, indent=1))
    return packed.getvalue()


def _describe_member(graph: Graph, user: str) -> dict[str, Any]:
    inbox = graph.store.inbox
    return {
        "member": user,
        "joined": next(
            (one.joined for one in roster.list_members(inbox) if one.user == user), None
        ),
        "settings": members.read_settings(inbox, user)._asdict(),
        "asked": requests.list_outgoing(inbox, user),
        "asked_by": requests.list_incoming(inbox, user),
        "followed_accounts": {row[0]: row[1] for row in accounts.list_accounts(inbox, user)},
        "subsonic_account": logins.describe_login(inbox, user)[0],
        "uploads": [row[1] for row in uploads.list_uploads(inbox, user)],
    }


def _list_plays(data: Listening, user: str) -> pl.DataFrame:
    """The timed listens, and then what each total has beyond them. Within one table they add up."""
    listens = data.listens.filter(user=user).drop_nulls("time")
    # A table's rows with equal times would be one listen. An export's load back as that export's.
    is_export = is_from(*EXPORTS)
    summed = listens.filter(~is_export).group_by("artist", "song", "time")
    parts = [summed.agg(pl.col("plays").sum(), pl.col(*_DETAILS).first())]
    parts += [listens.filter(is_export).select(*parts[0].columns, reported_by="source")]
    absorbed = data.listens.filter(IS_ABSORBED_COUNT, user=user).select("artist", "song", "plays")
    parts = [
        absorbed.with_columns(reported_by=pl.lit(ABSORBED, Id)),  # first, for the reader to see
        pl.concat(parts, how="diagonal").sort("time", "song"),
    ]
    for level in LEVELS:
        details = sum_details(data, level).filter(user=user).select(level, timed="plays")
        totals = getattr(data, f"{level}_plays").filter(user=user).join(details, level, "left")
        rest = totals.select(level, plays=pl.col("plays") - pl.col("timed").fill_null(0))
        parts.append(rest.filter(pl.col("plays") > 0))
    rows = _add_names(pl.concat(parts, how="diagonal"), data).with_columns(user=pl.lit(user))
    filled = [column.name for column in rows if column.null_count() < rows.height]
    return rows.select(name for name in dict.fromkeys(["user", *_NAMES, *filled]) if name in filled)


def _add_names(rows: pl.DataFrame, data: Listening) -> pl.DataFrame:
    """Names and MBIDs take the place of ids. An id that a file gave stays beside them."""
    rows = with_song_artists(rows, data.songs)
    for level, items, name in (("artist", data.artists, "name"), ("song", data.songs, "title")):
        if level in rows:
            given = pl.when(~is_made_column()).then(pl.col("id").cast(Text))
            columns = {level: pl.col(name), f"{level}_mbid": pl.col("mbid"), f"{level}_id": given}
            rows = rows.rename({level: "id"}).cast({"id": Id})
            rows = rows.join(items.select("id", **columns), "id", "left", maintain_order="left")
            rows = rows.drop("id")
    return rows
