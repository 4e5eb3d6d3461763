"""Stop a load where times with no zone may be another source's listens, or a habit."""

import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.merging import clocks
from graphrec.ingest.merging.frames import is_in, stack

_FEWEST_LISTENS = 3
_SOURCE_NAMES = {"rockbox": "a portable player's log", "deezer": "Deezer's history"}


def refuse_unknown_zones(listens: pl.DataFrame) -> None:
    """Raise `InputError` if a zone would match many listens that are now counted apart."""
    is_local = pl.col("zone_unknown").fill_null(False)
    others = pl.col("duplicates").list.eval(
        pl.element().struct.field("zone_unknown").fill_null(False)
    )
    if not (users := listens.select(pl.col("user").filter(is_local).unique())["user"]).len():
        return
    # A listen with reports on both clocks is settled.
    is_settled = pl.when(is_local).then(~others.list.all()).otherwise(others.list.any())
    rows = listens.filter(is_in("user", users), pl.col("plays") == 1, ~is_settled.fill_null(False))
    rows = rows.filter(is_in("user", rows.filter(~is_local)["user"].unique()))
    rows = clocks.add_stated_times(rows).with_row_index("voter")
    own, zoned = (clocks.select_voters(rows.filter(side)) for side in (is_local, ~is_local))
    votes = clocks.vote_for_zones(_with_other_ends(own), _with_starts(zoned))
    votes = votes.filter(pl.col("zone") != 0).sort("start").unique(["voter", "zone"], keep="first")
    votes = votes.with_columns(count=pl.len().over("user", "zone"))
    votes = votes.filter(pl.col("count") >= _FEWEST_LISTENS)
    votes = votes.sort(-pl.col("count").cast(pl.Int64), pl.col("zone").abs(), "zone")
    for (user,), theirs in votes.partition_by("user", as_dict=True).items():
        best = theirs.filter(zone=theirs["zone"][0])
        most = clocks.count_comparable(best, own.filter(user=user), zoned.filter(user=user))
        # A third is enough, as summer time splits the votes.
        if _FEWEST_LISTENS <= most < 3 * best.height:
            source = _SOURCE_NAMES.get(rows["source"][best["voter"][0]], "a table")
            raise InputError(
                f"The times in {source} of {user!r} state no zone, and another source has "
                f"{best.height:,} of its listens {abs(best['zone'][0]) / 2:g} hours off. They may "
                "be the same listens. Load the file with no zone again with --timezone, such as "
                "--timezone Europe/Helsinki or --timezone UTC, and then the rest."
            )


def _with_other_ends(listens: pl.DataFrame) -> pl.DataFrame:
    """Each listen also at its neighbours' times: in a sitting, one of those is its other end."""
    start = pl.col("start")
    times = (start.shift(step).over("user") for step in (0, -1, 1))
    return stack(
        [
            listens.with_columns(start=pl.when((time - start).abs() <= clocks.WINDOW).then(time))
            for time in times
        ]
    ).drop_nulls("start")


def _with_starts(listens: pl.DataFrame) -> pl.DataFrame:
    """Each listen also a length earlier, as a scrobbler may have stamped its end."""
    earlier = listens.with_columns(start=2 * pl.col("start") - pl.col("end"), end="start")
    return stack([listens, earlier.filter(pl.col("start") < pl.col("end"))])
