"""Knowing the files of a ListenBrainz dump by their content, and streaming them from its archive.

A full dump unpacks to hundreds of gigabytes, so its archive is only ever read from start to end.
"""

import io
import json
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal, cast

from graphrec.errors import InputError
from graphrec.ingest.readers import limits
from graphrec.runtime.progress import Advance

Form = Literal["json", "spark"]

METADATA = {"COPYING", "SCHEMA_SEQUENCE", "TIMESTAMP", "START_TIMESTAMP", "END_TIMESTAMP"}
_SPARK_COLUMNS = (b"listened_at", b"recording_msid", b"artist_credit_id", b"artist_credit_mbids")
_CODECS = {b"\x28\xb5": "zstd", b"\x1f\x8b": "gzip", b"BZ": "bz2"}
_MEMBERS_BEFORE_LISTENS = 1000


def find_form(stream: IO[bytes]) -> Form | None:
    """Which form of dump a file is part of. The stream must be able to seek."""
    start = stream.read(limits.LINE_BYTES)
    if not start.startswith(b"PAR1"):
        return "json" if _has_dump_lines(start) else None
    stream.seek(-min(8, len(start)), os.SEEK_END)
    footer_bytes = min(int.from_bytes(stream.read(4), "little"), limits.LINE_BYTES)
    stream.seek(max(0, stream.tell() - 4 - footer_bytes))
    footer = stream.read()
    return "spark" if all(name in footer for name in _SPARK_COLUMNS) else None


def _has_dump_lines(start: bytes) -> bool:
    for line in start.split(b"\n", limits.LINES_ABOVE_HEADER)[: limits.LINES_ABOVE_HEADER]:
        with suppress(ValueError, RecursionError):
            if b"track_metadata" in line and isinstance(record := json.loads(line), dict):
                # A person's own export has `listened_at` instead.
                return {"timestamp", "track_metadata"} <= record.keys()
    return False


def is_archive(name: str, packed: IO[bytes]) -> bool:
    """Whether this is a tar file, compressed or not, whose first data is that of a dump."""
    with suppress(InputError, OSError):  # whoever opens it next names the damage
        members = read_members(name, packed, lambda _: None)
        for _, (_, form, _) in zip(range(_MEMBERS_BEFORE_LISTENS), members, strict=False):
            return form is not None
    return False


def read_members(
    name: str, packed: IO[bytes], advance: Advance
) -> Iterator[tuple[str, Form | None, IO[bytes]]]:
    """The name, form and content of each file of a tar archive, but for a dump's metadata."""
    stream = _Unpacking(name, packed, advance)
    with name_damage(name), tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:") as archive:
        for number, member in enumerate(archive):
            if number == limits.ARCHIVE_FILES:
                raise InputError(f"{name} is past the limit of {number:,} files.")
            base = member.name.rpartition("/")[2]
            is_data = member.size and base not in METADATA and not base.startswith("._")
            if is_data and member.isfile() and not member.issparse():
                yield f"{name}/{member.name}", *_open_member(name, stream, archive, member)
        # tarfile takes a damaged header for the end, and a checksum comes only after the end.
        if not (rest := stream.read(limits.MB)) or rest.strip(b"\0"):
            raise tarfile.ReadError("it does not end as a tar file does")


def _open_member(
    name: str, stream: "_Unpacking", archive: tarfile.TarFile, member: tarfile.TarInfo
) -> tuple[Form | None, IO[bytes]]:
    content = cast(IO[bytes], archive.extractfile(member))
    start = stream.peek(min(member.size, limits.LINE_BYTES))
    if not start.startswith(b"PAR1"):
        return find_form(io.BytesIO(start)), content
    if member.size > limits.DUMP_PARQUET_BYTES:
        most = limits.DUMP_PARQUET_BYTES // limits.MB
        raise InputError(f"{name}/{member.name} is past the limit of {most:,} MB. Unpack it first.")
    data = content.read()  # Parquet is read from its end
    if not data.endswith(b"PAR1"):  # as when a download that stopped had reserved its room
        raise tarfile.ReadError(f"{member.name[:200]} does not end as a Parquet file does")
    return find_form(io.BytesIO(data)), io.BytesIO(data)


@contextmanager
def name_damage(name: str) -> Iterator[None]:
    """Turn the errors of reading an archive into one that names it."""
    try:
        yield
    except (tarfile.TarError, OSError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from None


class _Unpacking:
    """The unpacked bytes of a file, for a reader that only seeks ahead."""

    def __init__(self, name: str, packed: IO[bytes], advance: Advance) -> None:
        self._name, self._packed, self._advance = name, packed, advance
        self._position, self._packed_position, self._ahead = 0, 0, b""
        self._stream, codec = packed, _CODECS.get(packed.read(2))
        packed.seek(0)
        if codec:
            import pyarrow as pa  # slow to import

            self._stream = pa.CompressedInputStream(packed, codec)

    def peek(self, size: int) -> bytes:
        self._ahead += self._stream.read(max(0, size - len(self._ahead)))
        return self._ahead[:size]

    def read(self, size: int) -> bytes:
        packed = self._packed.tell()
        self._advance(packed - self._packed_position)
        self._packed_position = packed
        allowed = max(limits.ANY_RATIO_BYTES, limits.PACKING_RATIO * packed)
        if self._position > allowed or size > limits.DUMP_PARQUET_BYTES:
            raise InputError(
                f"{self._name} is past the limit on unpacked size: {limits.PACKING_RATIO} times "
                "its own size. If you trust it, unpack it yourself and load the files."
            )
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        data += self._stream.read(size - len(data))
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while self._position < position and self.read(min(position - self._position, limits.MB)):
            pass

    def seekable(self) -> bool:
        return True
