"""Loading a member's file, which can add their own listens and nothing else."""

import os
import re
from collections import Counter
from dataclasses import replace

import polars as pl

from graphrec.community.child import tells_of_full_disk
from graphrec.data.tables import Id
from graphrec.errors import (
    DataError,
    InputError,
    NotMemberError,
    SettingError,
    TooLargeError,
)
from graphrec.ingest.readers import Batch, dumps, limits, read
from graphrec.ingest.readers.checks import LOCAL_TIMES
from graphrec.results import LoadReport
from graphrec.runtime.progress import collect_notices
from graphrec.store.base import Store
from graphrec.store.inbox import uploads
from graphrec.writes.loading import load

UNPACKED_BYTES = 4_000 * limits.MB
_LONGEST_MESSAGE = 1000
_OPTIONS = {"--timezone": "timezone", "--encoding": "encoding", "--date-order": "date_order"}
_OPTIONS |= {"--counts": "counts"}
_OWN_TABLES = ("listens", "private_spans")
_NOT_ONES_OWN = "Send an export of your own listens."


def limit_unpacking() -> None:
    """For this process, which loads nothing but uploads."""
    limits.UNPACKED_BYTES = UNPACKED_BYTES


def load_upload(store: Store, key: str) -> None:
    """Load it, and note for the member how that went. It goes on waiting if the store fails."""
    if not (upload := uploads.read_upload(store.inbox, key)):
        return
    options = dict(upload.options)
    counts = options.pop("counts", None)

    def check() -> None:
        if not uploads.read_upload(store.inbox, key):
            raise NotMemberError

    try:
        with collect_notices() as remarks:  # those of merging may name other users
            batch = read([upload.path], user=upload.user, user_case="merge", **options)  # type: ignore[arg-type]
        # Sent again with its zone, it would double what was stored without one.
        if any(remark.endswith(LOCAL_TIMES) for remark in remarks):
            raise InputError(f"{upload.path.name} has local times. Give their --timezone.")
        own = keep_own_listens(batch, upload.user, upload.path.name)
        report = load(store, own, counts=counts, check=check)  # type: ignore[arg-type]
    except NotMemberError:
        uploads.sweep_uploads(store.inbox)
    except (InputError, SettingError, DataError, TooLargeError) as error:
        if tells_of_full_disk(error):
            raise
        message = _reword(str(error), upload) or f"This file cannot be loaded. {_NOT_ONES_OWN}"
        uploads.end_upload(store.inbox, key, "failed", message)
    else:
        message = _reword(" ".join([_summarise(report), *remarks]), upload)
        uploads.end_upload(store.inbox, key, "loaded", message)


def keep_own_listens(batch: Batch, member: str, name: str) -> Batch:
    """The batch's listens as the member's. Its ids go, which could rename or join music."""
    if batch.backups:
        raise InputError(f"{name} is a backup of a graph. {_NOT_ONES_OWN}")
    if any(part.origin or part.source == dumps.SOURCE for part in batch.parts):
        raise InputError(f"{name} is from a research set or a dump. {_NOT_ONES_OWN}")
    parts, owners, skipped = [], set[str](), Counter(batch.skipped)
    for part in batch.parts:
        if part.table not in _OWN_TABLES:
            skipped["not a listen"] += part.rows.height
            continue
        rows = part.rows.drop("artist_id", "song_id", strict=False)
        owners.update(user.casefold() for user in rows["user"].unique())
        if part.table == "listens":
            rows = rows.drop_nulls("artist") if "artist" in rows else rows.clear()
            skipped["no artist's name"] += part.rows.height - rows.height
        if rows.height:
            parts.append(replace(part, rows=rows.with_columns(user=pl.lit(member, Id))))
    if len(owners - {member.casefold()}) > 1:
        raise InputError(f"{name} holds the listens of several people. {_NOT_ONES_OWN}")
    if not parts:
        raise InputError(f"{name} holds no listens with an artist's name. {_NOT_ONES_OWN}")
    return replace(batch, parts=parts, skipped=+skipped, user_case="keep", from_member=True)


def _summarise(report: LoadReport) -> str:
    skipped = ", ".join(f"{why}: {count:,}" for why, count in report.skipped.items())
    return f"Stored {report.stored:,} of {report.read:,} rows{f' ({skipped})' * bool(skipped)}."


def _reword(text: str, upload: uploads.Upload) -> str:
    """Without the server's paths, and without advice that only the operator could follow."""
    text = text.replace(f"{upload.path.parent}{os.sep}", "").replace(str(upload.path.parent), "")
    text = re.sub(r"--user .*? would merge", "This would merge", text)
    for flag, option in _OPTIONS.items():
        text = re.sub(f"{flag} ?", f"{option} ", text).replace(f"{option} .", f"{option}.")
    text = re.sub(r"; other names can be mapped.*?HEADER", "", text)
    sentences = re.split(r"(?<=[.!?])\s+", text)
    kept = (each for each in sentences if not re.search(r"(?<![\w-])--[a-z]|`graphrec ", each))
    return " ".join(" ".join(kept).split())[:_LONGEST_MESSAGE]
