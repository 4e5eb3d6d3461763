"""Fit the listens of ListenBrainz dumps to the graph, before any of their names is learned."""

from collections import Counter
from dataclasses import replace

import polars as pl

from graphrec.data.names import lead_artist, name_key
from graphrec.data.tables import Id, Listening
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.frames import is_in, stack
from graphrec.ingest.readers.batch import Part
from graphrec.ingest.readers.dumps import LISTENS_A_LISTENER, SOURCE, TOO_OLD

_MOMENT = ["user", "time"]
_CREDIT = ["artist", "artist_mbid", "lead_mbid"]


def prepare_dump(part: Part, graph: Listening, skipped: Counter[str]) -> Part:
    """A dump's part with only its new listens, each under its lead artist. Others are unchanged."""
    if part.source != SOURCE:
        return part
    rows = _credit_leads(part.rows, graph).drop("joint", "lead_mbid", strict=False)
    return replace(part, rows=_drop_stored(rows, graph, skipped))


def _drop_stored(rows: pl.DataFrame, graph: Listening, skipped: Counter[str]) -> pl.DataFrame:
    """The two forms name one listen differently, so it is known by its listener and its second."""
    stored = graph.listens.filter(is_in("user", rows["user"].unique())).drop_nulls("time")
    if stored.is_empty():
        return rows
    stored = stored.select(_MOMENT)
    held = stored.group_by(_MOMENT).agg(held=pl.len())
    new = rows.join(held, _MOMENT, "left").filter(
        pl.len().over(_MOMENT) > pl.col("held").fill_null(0)
    )
    # Or an import that is spread over many dumps would get past the limit.
    times = stack([stored, new.filter(pl.col("held").is_null()).select(_MOMENT)])
    oldest = times.group_by("user").agg(oldest=pl.col("time").top_k(LISTENS_A_LISTENER).min())
    recent = new.join(oldest, "user").filter(pl.col("time") >= pl.col("oldest"))
    skipped[reasons.ALREADY_STORED] += rows.height - new.height
    skipped[TOO_OLD] += new.height - recent.height
    return recent.select(rows.columns)


def _credit_leads(rows: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """A joint credit lists its lead's MBID first, and that artist's own rows tell the name."""
    if "joint" not in rows or "artist" not in rows or not rows["joint"].any():
        return rows
    rows = rows.with_columns(pl.lit(None, Id).alias(name) for name in _CREDIT if name not in rows)
    credits = rows.group_by(*_CREDIT, joint=pl.col("joint").fill_null(False)).len()
    credits = credits.drop_nulls("artist").sort("len", "artist")
    alone = credits.filter(~pl.col("joint"))
    # Of several names, the last stands: the graph's, or else the most common.
    mapped = dict(alone.select("artist_mbid", "artist").drop_nulls().iter_rows())
    mapped |= dict(graph.artists.select("mbid", "name").drop_nulls().iter_rows())
    submitted = dict(alone.select("lead_mbid", "artist").drop_nulls().iter_rows()) | mapped

    def find_lead(credit: str, mbid: str | None, claimed: str | None) -> tuple[str, str | None]:
        if mbid:
            name = mapped.get(mbid) or lead_artist(credit)
            return name, mbid if mbid in mapped or name != credit else None
        name = submitted.get(claimed, credit)
        return name if _starts_with(credit, name) else credit, None

    joint = credits.filter("joint").select(_CREDIT)
    leads = pl.DataFrame(
        [find_lead(*row) for row in joint.iter_rows()], {"name": Id, "mbid": Id}, orient="row"
    )
    leads = joint.hstack(leads).with_columns(joint=True)
    rows = rows.join(leads, [*_CREDIT, "joint"], "left", nulls_equal=True)
    return rows.with_columns(
        artist=pl.coalesce("name", "artist"),
        artist_mbid=pl.when("joint").then("mbid").otherwise("artist_mbid"),
    ).drop("name", "mbid")


def _starts_with(credit: str, name: str) -> bool:
    """A client may send any MBID, so the credit must bear it out."""
    return f"{name_key(credit.replace(';', ' ').replace('/', ' '))} ".startswith(
        f"{name_key(name.replace(';', ' ').replace('/', ' '))} "
    )
