"""Correct a lead artist who was picked from a list in no telling order, as Maloja's is.

Such a listen keeps the list as its `credit`. Each load picks anew among those artists, by who has
the song from another source, so the order of loading makes no difference.
"""

from collections.abc import Sequence

import polars as pl

from graphrec.data.duplicates import split_duplicates
from graphrec.data.tables import Id, Listening, Text
from graphrec.ingest.merging.corrections import list_moves
from graphrec.ingest.merging.credits import list_names, split_credits
from graphrec.ingest.merging.frames import anti_join, distinct, is_in, look_up, stack
from graphrec.ingest.merging.ids import is_made_column
from graphrec.ingest.merging.reassigning import move_plays
from graphrec.ingest.merging.songs import combine_records, find_titles
from graphrec.ingest.merging.timed import SAME_ITEM
from graphrec.ingest.merging.titles import name_keys, with_titles
from graphrec.ingest.readers.batch import Part

_GUESS = [*SAME_ITEM, "credit"]


def correct_guesses(graph: Listening, parts: Sequence[Part]) -> tuple[Listening, pl.DataFrame]:
    """The graph with the best lead for each guess, and the moves that this took.

    The graph holds the listens of the `parts` and of all its `guessers`.
    """
    credited = (part.rows.drop_nulls("credit") for part in parts if "credit" in part.rows)
    users = stack([graph.guessers, *(rows.select("user") for rows in credited)]).unique()
    graph = graph.replace(guessers=users)
    listens = graph.listens.filter(is_in("user", users["user"])).drop_nulls(["song", "time"])
    if listens.is_empty() or (guesses := _select_guesses(listens)).is_empty():
        return graph, list_moves([], [], [])
    wrong = _choose_leads(graph, guesses).filter(pl.col("new_artist") != pl.col("artist"))
    if wrong.is_empty():
        return graph, list_moves([], [], [])
    titles = look_up(wrong["song"], graph.songs["id"], graph.songs["title"])
    wanted = wrong.select(artist="new_artist", title=titles).with_row_index()
    found, made = find_titles(graph, wanted, set())
    moved = guesses.join(wrong.with_columns(new_song=found.sort("index")["id"]), _GUESS)
    staying = anti_join(listens, moved, [*SAME_ITEM, "time"])
    moves = list_moves([], [moved.drop("credit").with_columns(stamp="time")], [staying])
    return move_plays(graph.replace(songs=combine_records(graph.songs, made)), moves), moves


def _select_guesses(listens: pl.DataFrame) -> pl.DataFrame:
    """The listens with a `credit`, of which no other report names the lead."""
    richest, others = split_duplicates(listens)
    richest, columns = richest.with_row_index("listen"), ["listen", "credit", "recredited"]
    reports = stack([side.select(columns).cast({"credit": Id}) for side in (richest, others)])
    sure = reports.filter(pl.col("credit").is_null(), pl.col("recredited").is_null())
    guessed = anti_join(reports.drop_nulls("credit"), sure, ["listen"])
    credits = guessed.group_by("listen").agg(pl.col("credit").min())
    return richest.select("listen", *SAME_ITEM, "time").join(credits, "listen").drop("listen")


def _choose_leads(graph: Listening, guesses: pl.DataFrame) -> pl.DataFrame:
    """The `new_artist` of the guesses: one who has the song, best in the user's own plays."""
    distinct_guesses = with_titles(guesses.select(_GUESS).unique(), graph.songs)
    names = list_names(graph)
    names = names.select(name_keys(names["name"]), new_artist="artist")
    listed = split_credits(distinct_guesses).with_row_index("place").join(names, "key")
    # Another source may have given an artist outside the list, such as a duo.
    options = pl.concat(
        [listed, distinct_guesses.with_columns(new_artist="artist")], how="diagonal"
    )

    songs = graph.songs.filter(is_in("artist", options["new_artist"].unique()))
    plays = graph.song_plays.filter(is_in("song", songs["id"]))
    counts = plays.join(guesses.group_by("user", "song").len(), ["user", "song"], "left")
    sure = counts.filter(pl.col("plays") > pl.col("len").fill_null(0))
    # These may be there only for a guess. Any other song may have listeners who were not read.
    doubtful = distinct(rows["song"] for rows in (guesses, graph.song_hides, graph.song_loves))
    is_known = ~is_in("id", doubtful) | is_in("id", sure["song"])
    songs = songs.filter(is_known | ~is_made_column() | pl.col("origin").is_not_null())
    known = with_titles(songs.select(song="id", new_artist="artist"), songs).rename({"song": "has"})

    own = sure.select("user", has="song", own=True)
    options = options.join(known, ["new_artist", "title"]).join(own, ["user", "has"], "left")
    is_other = pl.col("new_artist") != pl.col("artist")
    best_first = options.sort(
        "own", "place", is_other, pl.col("new_artist").cast(Text), nulls_last=True
    )
    return best_first.unique(_GUESS, keep="first").select(*_GUESS, "new_artist")
