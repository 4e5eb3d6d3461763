"""Who supplied each recording MBID and each further title of a song.

A row of the table `recordings` has no `user` if a research set supplied it, and no `name` if that
is the song's own title. Two kinds of row are left out, as they would be most: that of a listener
who uses only the own title, and that of a research set which supplied the song's only MBID.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from graphrec.data.tables import Id, Listening, Text, table
from graphrec.ingest.merging.frames import (
    anti_join,
    distinct,
    ids,
    is_in,
    look_up,
    replace_ids,
    semi_join,
    stack,
)
from graphrec.ingest.merging.ids import MBID_GUESSERS, is_made_column, trusts_mbids
from graphrec.ingest.merging.titles import bare_titles, title_keys
from graphrec.ingest.readers.batch import Part

_PAIR = ["user", "song"]
_IS_TRUSTED_SET = ~pl.col("origin").is_in(MBID_GUESSERS).fill_null(False)
# Services that look MBIDs up often give a version that of the original.
_VERSION = r"\b(?:live|remix|acoustic|demo|instrumental|karaoke)\b"


def list_supplied(
    parts: Sequence[Part], resolved: Sequence[Part], songs: pl.Series | None = None
) -> pl.DataFrame:
    """The parts' rows with an MBID, or else all those of `songs`. `resolved` has their ids."""
    found = [table("recordings")]
    for part, twin in zip(parts, resolved, strict=True):
        if songs is None and "song_mbid" not in part.rows:
            continue
        names = {"song": "name", "song_mbid": "mbid"} | ({} if part.origin else {"user": "user"})
        rows = twin.rows.select("song").hstack(
            [part.rows[old].alias(new) for old, new in names.items() if old in part.rows]
        )
        rows = (
            rows.drop_nulls(["song", "mbid"])
            if songs is None
            else rows.filter(is_in("song", songs))
        )
        rows = table("recordings", rows.unique())
        trusted = pl.when(pl.col("mbid").is_not_null()).then(trusts_mbids(part.source))
        found.append(rows.with_columns(name=bare_titles(rows["name"]), trusted=trusted))
    return stack(found)


def add_recordings(graph: Listening, rows: pl.DataFrame) -> Listening:
    """The graph with these rows in its table."""
    if rows.is_empty():
        return graph
    songs = rows["song"].unique()
    # Only beside another title does it matter who uses the own one.
    rows = _blank_own_titles(rows, graph.songs)
    listeners = semi_join(_list_listeners(graph, rows.drop_nulls("name")["song"]), rows, _PAIR)
    rows = stack([expand_recordings(graph, songs), listeners, rows])
    return settle_recordings(graph.replace(recordings=rows), songs)


def expand_recordings(graph: Listening, songs: pl.Series) -> pl.DataFrame:
    """The table, with a row also for each of `songs` whose MBID has none."""
    public = graph.songs.drop_nulls("mbid").filter(is_in("id", songs))
    public = public.select("mbid", song="id", trusted=_IS_TRUSTED_SET)
    public = anti_join(table("recordings", public), graph.recordings.drop_nulls("mbid"), ["song"])
    return stack([graph.recordings, public])


def reassign_recordings(graph: Listening, into: Mapping[str, str]) -> pl.DataFrame:
    """The table's rows once each key of `into` is part of its value. They are not yet settled."""
    songs = ids({*into, *into.values()})
    public = graph.songs.drop_nulls("origin").filter(is_in("id", songs)).select(song="id")
    implied = [_list_listeners(graph, songs), table("recordings", public)]
    rows = stack([expand_recordings(graph, songs), *implied])
    dropped = graph.songs.filter(is_in("id", ids(into)))
    titles = look_up(rows["song"], dropped["id"], bare_titles(dropped["title"]).cast(Id))
    return replace_ids(rows.with_columns(name=pl.coalesce("name", titles)), "song", into)


def settle_recordings(graph: Listening, songs: pl.Series) -> Listening:
    """Give `songs` the best MBID of their rows, and leave out the rows that go without saying."""
    theirs = is_in("song", songs)
    rows = _blank_own_titles(graph.recordings.filter(theirs), graph.songs).unique()
    is_bare = pl.col("name").is_null() & pl.col("mbid").is_null()
    bare, rows = rows.filter(is_bare).drop_nulls("user"), rows.filter(~is_bare)
    bare = semi_join(bare, rows.drop_nulls("name"), _PAIR)

    mbids = rows.drop_nulls("mbid")
    is_sole = ~pl.col("song").is_duplicated()
    best_first = ~pl.col("trusted"), pl.col("user").is_not_null(), pl.col("mbid").cast(Text)
    best = mbids.filter(~is_sole).sort(best_first).unique("song", keep="first")
    best = stack([mbids.filter(is_sole), best])
    mbid = look_up(graph.songs["id"], best["song"], best["mbid"]).cast(Text)
    catalogue = graph.songs.with_columns(
        mbid=pl.when(is_in("id", songs)).then(mbid).otherwise("mbid")
    )

    of_set = look_up(mbids["song"], catalogue["id"], catalogue.select(_IS_TRUSTED_SET).to_series())
    implied = is_sole & pl.col("user").is_null() & pl.col("name").is_null()
    kept = [mbids.filter(~(implied & (pl.col("trusted") == of_set))), bare]
    kept += [rows.filter(pl.col("mbid").is_null()), graph.recordings.filter(~theirs)]
    return graph.replace(songs=catalogue, recordings=stack(kept))


def list_other_titles(graph: Listening) -> pl.DataFrame:
    """Columns `artist`, `key` and `song`: the titles that an MBID joined to a song."""
    if graph.recordings["name"].count() == 0:
        return pl.DataFrame(schema={"artist": Id, "key": Text, "song": Id})
    rows = graph.recordings.drop_nulls("name").select("song", "name").unique()
    artists = look_up(rows["song"], graph.songs["id"], graph.songs["artist"])
    return rows.select(artists.alias("artist"), title_keys(rows["name"]), "song").unique()


def find_same_songs(graph: Listening, artists: pl.Series) -> dict[str, str]:
    """The song that each title-only song of `artists` joins, by a trusted MBID or a title."""
    songs = graph.songs.filter(is_in("artist", artists))
    rows = expand_recordings(graph, songs["id"]).filter("trusted", is_in("song", songs["id"]))
    rows = rows.with_columns(artist=look_up(rows["song"], songs["id"], songs["artist"]))
    rows = rows.filter(pl.col("mbid").is_duplicated())
    rows = rows.filter(pl.col("song").n_unique().over("artist", "mbid") > 1)
    titles = look_up(rows["song"], songs["id"], songs["title"].cast(Id))
    versions = title_keys(rows["name"].fill_null(titles)).str.extract_all(_VERSION)
    groups = rows.group_by("artist", "mbid", versions.list.sort().list.join("")).agg("song")["song"]

    others = list_other_titles(graph).filter(is_in("artist", artists))
    own = songs.filter(is_in("artist", others["artist"])).drop_nulls("title")
    own = own.select("artist", title_keys(own["title"]), song="id")
    shared = stack([others, semi_join(own, others, ["artist", "key"])])
    groups = pl.concat([groups, shared.group_by("artist", "key").agg("song")["song"]])
    groups = groups.filter(groups.list.n_unique() > 1)
    if groups.is_empty():
        return {}
    from scipy.sparse.csgraph import connected_components  # a load starts sooner without it

    linked = songs.filter(is_in("id", distinct([groups.explode()]))).with_columns(
        made=is_made_column()
    )
    title_length = pl.col("title").str.len_chars()
    linked = linked.sort("made", pl.col("origin").is_null(), title_length, pl.col("id").cast(Text))
    keys, made = linked["id"], linked["made"].to_numpy()
    pairs = groups.to_frame().with_columns(first=groups.list.first()).explode("song")
    ends = tuple(
        look_up(end, keys, pl.int_range(len(keys), eager=True)).to_numpy() for end in pairs
    )
    links = coo_array((np.ones(pairs.height), ends), (len(keys), len(keys)))
    labels = connected_components(links, directed=False)[1]
    best = np.unique(labels, return_index=True)[1][labels]
    joins = made & (best != np.arange(len(keys)))
    return dict(zip(keys.filter(joins), keys[best[joins]], strict=True))


def withdraw_recordings(graph: Listening, removed: pl.DataFrame) -> Listening:
    """Take back what users supplied about the songs of `removed` that they no longer play."""
    gone = anti_join(removed.drop_nulls(_PAIR), graph.song_plays, _PAIR)
    songs = [semi_join(graph.recordings, gone, _PAIR)["song"]]
    if "mbid" in gone:  # rows of the table itself
        songs.append(gone.drop_nulls("mbid")["song"])
    rest = graph.replace(recordings=anti_join(graph.recordings, gone, _PAIR))
    return settle_recordings(rest, distinct(songs))


def find_new_titles(graph: Listening, songs: pl.Series) -> pl.DataFrame:
    """Those of `songs` whose own title nobody uses, each with its most common other `title`."""
    rows = graph.recordings.filter(is_in("song", songs))
    rows = stack([rows, _list_listeners(graph, rows["song"])])
    titles = rows.group_by(id="song").agg(
        title=pl.col("name").cast(Text).mode().min(), used=pl.col("name").has_nulls()
    )
    own = graph.songs.drop("title").join(titles.filter(~pl.col("used")), "id")
    return table("songs", own.filter(is_made_column(), pl.col("origin").is_null()))


def _list_listeners(graph: Listening, songs: pl.Series) -> pl.DataFrame:
    """The rows that are left out for those who use only the own title of one of `songs`."""
    if songs.is_empty():
        return table("recordings")
    private = graph.songs.filter(is_in("id", songs), pl.col("origin").is_null())["id"]
    pairs = graph.song_plays.filter(is_in("song", private))
    return table("recordings", anti_join(pairs, graph.recordings, _PAIR))


def _blank_own_titles(rows: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    if rows["name"].is_null().all():
        return rows
    songs = songs.filter(is_in("id", rows["song"]))
    own = look_up(rows["song"], songs["id"], songs["title"].cast(Id))
    rows = rows.with_columns(pl.when(pl.col("name") != own).then("name"), own=own)
    named = rows.drop_nulls("name")
    differs = title_keys(named["name"]) != title_keys(named["own"])
    named = named.with_columns(pl.when(differs).then("name"))
    return stack([rows.filter(pl.col("name").is_null()), named]).drop("own")
