"""What becomes of a stored count when a load gives another for the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.tables import Count, Id, Listening
from graphrec.errors import InputError
from graphrec.ingest.merging.frames import anti_join, distinct, ids, semi_join, stack, sum_by
from graphrec.results import CountChange

CountMode = Literal["add", "replace"]
EXAMPLES = 5

_CHANGE = dict.fromkeys(("user", "artist", "song", "tag"), Id) | dict.fromkeys(
    ("time", "before", "after"), Count
)


class Reconciled(NamedTuple):
    """The outcome for each key that a load counts."""

    counts: pl.DataFrame  # the key and `plays`
    declined: pl.DataFrame  # keys whose stored count did not take all of the load's rows


@dataclass
class CountRule:
    """Applies `--counts` to one load, and gathers the stored counts that it changes."""

    mode: CountMode | None = None
    changes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_CHANGE))
    absorbed: int = 0  # stored counts that new plays left as they were, being larger
    # Whose dated counts are among those plays.
    absorbed_days: pl.Series = field(default_factory=lambda: ids([]))
    users: pl.Series = field(default_factory=lambda: ids([]))  # whose rows went into a count
    declined_users: pl.Series = field(default_factory=lambda: ids([]))  # with rows that did not

    def reconcile(
        self, stored: pl.DataFrame, given: Sequence[pl.DataFrame], key: Sequence[str]
    ) -> Reconciled:
        """Settle the load's rows against the stored counts.

        All frames have the key and `plays`. `given` has the flags of `count_files.flag_rows`.
        `stored` may have a `floor`: the plays that are on record one by one.
        """
        totals = sum_by(given, key)
        if stored.is_empty() or totals.is_empty():
            self._note_taken(totals)
            return Reconciled(totals, totals.select(key).clear())
        both = stored.rename({"plays": "before"}).join(totals, key, nulls_equal=True)
        rows = stack(
            [frame.select(*key, "plays", "seen", "superseded", "binding") for frame in given]
        )
        groups = semi_join(rows, both, key).group_by(key)
        plays = pl.col("plays")
        facts = groups.agg(
            pl.col("binding").any(),
            new=plays.filter(~pl.col("seen")).sum(),
            doubtful=plays.filter("superseded").sum(),
        )
        both = both.join(facts, key, nulls_equal=True)

        before, total, new = pl.col("before"), pl.col("plays"), pl.col("new")
        floor = pl.col("floor").fill_null(0) if "floor" in stored else pl.lit(0, Count)
        if self.mode == "add":
            # Totals that superseded a file may or may not hold it. Those below its rows do not.
            taken = total - new > before
            after = before + new + pl.when(taken).then("doubtful").otherwise(0)
        else:
            taken = pl.col("binding") | (total >= before)
            after = pl.when(taken).then(pl.max_horizontal(total, floor)).otherwise(before)
            self.absorbed += both.filter(total < before, new > 0, after == before).height
        both = both.with_columns(taken=taken, after=after)

        changed = both.filter(pl.col("after") != before).select(*key, "before", "after")
        self.changes = pl.concat([self.changes, changed], how="diagonal")
        counts = stack([anti_join(totals, both, key), both.select(*key, plays="after")])
        unused = both.filter(pl.col("plays") < before, pl.col("after") == before)
        self._note_taken(anti_join(totals, unused, key))
        self.declined_users = distinct([self.declined_users, distinct_ids(unused["user"])])
        return Reconciled(counts, both.filter(~pl.col("taken")).select(key))

    def _note_taken(self, rows: pl.DataFrame) -> None:
        self.users = distinct([self.users, distinct_ids(rows["user"])])

    def place_rows(
        self, stored: pl.DataFrame, given: pl.DataFrame, outcome: Reconciled, key: Sequence[str]
    ) -> pl.DataFrame:
        """The located rows that go with the new counts. A place may come more than once."""
        if self.mode == "add":
            repeated = anti_join(given.filter("superseded"), outcome.declined, key)
            new = stack([given.filter(~pl.col("seen")), repeated])
            return stack([stored, new.select(stored.columns)])
        new = anti_join(given, semi_join(outcome.declined, stored, key), key)
        if stored.height:
            located = sum_by([stored], key).join(outcome.counts, key, nulls_equal=True)
            too_many = located.filter(pl.col("plays") > pl.col("plays_right"))
            stored = anti_join(anti_join(stored, new, key), too_many, key)
        return stack([stored, new.select(stored.columns)])

    @property
    def lowered(self) -> pl.DataFrame:
        """The rows of `changes` in which a count went down."""
        return self.changes.filter(pl.col("after") < pl.col("before"))

    def refuse_lowering(self, graph: Listening) -> None:
        """Raise `InputError` if a count would go down and the user has not said that it should."""
        if self.mode is not None or not (count := self.lowered.height):
            return
        examples = "".join(f"\n  {change}" for change in describe(self.lowered, graph))
        raise InputError(
            f"This load would lower {count:,} stored count{'s' * (count > 1)}, so nothing was "
            f"written:{examples}\nUse --counts add if these are the counts of a new period, or "
            "--counts replace if they are new totals."
        )


def describe(changes: pl.DataFrame, graph: Listening) -> list[CountChange]:
    """The largest few of `CountRule.changes`, with names in place of ids."""
    if changes.is_empty():
        return []
    size = (pl.col("after") - pl.col("before")).abs()
    rows = changes.sort(-size, *_CHANGE).head(EXAMPLES)
    songs = graph.songs.select("title", song="id", by="artist")
    rows = rows.join(songs, "song", "left", maintain_order="left")
    rows = rows.with_columns(pl.coalesce("artist", "by"))
    rows = rows.join(
        graph.artists.select("name", artist="id"), "artist", "left", maintain_order="left"
    )
    words = (pl.coalesce(name, pl.col(key).cast(pl.String)) for name, key in _NAMES)
    item = pl.concat_str(
        pl.concat_str(*words, separator=" - ", ignore_nulls=True),
        pl.format("tagged {}", "tag"),
        pl.from_epoch("time").dt.strftime("on %F"),
        separator=" ",
        ignore_nulls=True,
    )
    return [CountChange(*row) for row in rows.select("user", item, "before", "after").rows()]


_NAMES = (("name", "artist"), ("title", "song"))
