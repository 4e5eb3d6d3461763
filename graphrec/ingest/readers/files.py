"""Finding the files behind a path: in folders, and in archives, which are unpacked privately."""

import bz2
import gzip
import os
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from graphrec.errors import InputError
from graphrec.ingest.readers import dump_files, limits
from graphrec.ingest.readers.backup import is_backup
from graphrec.ingest.readers.spool import Spool, SpooledFile, SpooledPath
from graphrec.runtime.progress import Advance

# zipfile raises RuntimeError for a password, and the decompressors a plain OSError.
_DAMAGE = (
    zipfile.BadZipFile,
    OSError,
    tarfile.TarError,
    zlib.error,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
)


@dataclass(frozen=True, eq=False)
class File:
    """A file on disk, or one that was unpacked."""

    name: str  # as the user knows it: "export.zip/listens/2025/6.jsonl"
    content: Path | SpooledFile
    direct: bool  # named by the user, not met in a folder or an archive
    packing: float = 1  # the share of its size that it took in its archive
    encoding: str | None = None  # as its format or the user states it
    streamed: bool = False  # the archive of a ListenBrainz dump, which is not unpacked
    watchers: list[Advance] = field(default_factory=list)  # told of the bytes read

    @property
    def size(self) -> int:
        """Its bytes, once unpacked."""
        return self.content.stat().st_size if isinstance(self.content, Path) else self.content.size

    def open(self) -> IO[bytes]:
        """A stream of its bytes."""
        return self.content.open("rb")

    def read_start(self, size: int) -> bytes:
        """Its first `size` bytes."""
        with self.open() as stream:
            return stream.read(size)


# Besides files, a search finds the folders that `export` wrote.
Found = File | Path | SpooledPath


def find(path: Path, spool: Spool, seen: set[Path]) -> list[Found]:
    """Whatever has to be unpacked goes into `spool`. What is `seen` already is left out."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    seen.add(path.resolve())
    if path.is_dir():
        return list(_search_folder(path, spool, seen))
    file = File(str(path), path, direct=True)
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as stream:
            content = _Unpacker(file.name, limits.UNPACKED_BYTES, spool).save(_read_blocks(stream))
        file = replace(file, content=content)
    return _unpack(file, spool)


def _search_folder(top: Path, spool: Spool, seen: set[Path]) -> Iterator[Found]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(top, onerror=refuse):
        seen.add(Path(folder).resolve())
        if is_backup(Path(folder)):
            folders.clear()
            yield Path(folder)
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in sorted(Path(folder, name) for name in names if not name.startswith("._")):
            if path.is_file() and path.resolve() not in seen:
                seen.add(path.resolve())
                yield from _unpack(File(str(path), path, direct=False), spool)


def _unpack(file: File, spool: Spool) -> list[Found]:
    found = list(_Unpacker(file.name, _compute_allowance(file.size), spool).unpack(file, 0))
    unpacked = sum(one.size for one in found if isinstance(one, File))
    packing = file.size / max(unpacked, file.size, 1)
    return [replace(one, packing=packing) if isinstance(one, File) else one for one in found]


def _compute_allowance(packed_bytes: int) -> int:
    """The bytes to which an archive of this size may unpack."""
    allowed = max(limits.ANY_RATIO_BYTES, limits.PACKING_RATIO * packed_bytes)
    return min(allowed, limits.UNPACKED_BYTES)


def _open_zstandard(packed: IO[bytes]) -> IO[bytes]:
    import pyarrow  # slow to import

    return pyarrow.CompressedInputStream(packed, "zstd")


def find_decompressor(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    """What opens a stream that starts with these bytes, if it is gzip, bzip2 or Zstandard."""
    if start.startswith(b"\x1f\x8b"):
        return gzip.open
    if re.match(rb"BZh[1-9](?:1AY&SY|\x17rE8P)", start):
        return bz2.open
    return _open_zstandard if re.match(rb"\(\xb5/\xfd|[P-_]\*M\x18", start) else None


def _read_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(limits.MB):
        yield block


@dataclass
class _Unpacker:
    """Opens one archive and those inside it, on one allowance."""

    name: str
    bytes_left: int
    spool: Spool
    files_met: int = 0

    def unpack(self, file: File, depth: int) -> Iterator[Found]:
        with file.open() as packed:
            if dump_files.is_archive(file.name, packed):
                yield replace(file, streamed=True)
                return
        start = file.read_start(262)
        unpack: Callable[[File], list[Found]]
        if decompress := find_decompressor(start):
            unpack = partial(self._unpack_stream, decompress)
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            unpack = self._unpack_zip
        elif start[257:] == b"ustar" and b"\0" in start:
            unpack = self._unpack_tar
        else:
            yield file
            return
        if depth == limits.ARCHIVE_DEPTH:
            raise InputError(f"{self.name}: archives are nested past the limit of {depth}.")
        try:
            inside = unpack(file)
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno:  # such as a full disk
                raise
            other = "needs a password" if unpack == self._unpack_zip else "cut short"
            raise InputError(f"{file.name} is damaged or {other}: {error}") from None
        for member in inside:
            if member is file or not isinstance(member, File):
                yield member
            else:
                yield from self.unpack(member, depth + 1)

    def save(self, blocks: Iterable[bytes]) -> SpooledFile:
        def count_bytes() -> Iterator[bytes]:
            for block in blocks:
                self._require(len(block), 0)
                self.bytes_left -= len(block)
                yield block

        return self.spool.add(count_bytes())

    def _unpack_stream(self, decompress: Callable[[IO[bytes]], Any], file: File) -> list[Found]:
        def check_ratio() -> Iterator[bytes]:
            """A compressed stream states no true size, so its ratio is checked along the way."""
            size = 0
            for block in _read_blocks(stream):
                if (size := size + len(block)) > _compute_allowance(packed.tell()):
                    raise self._explain_too_large()
                yield block

        with file.open() as packed, decompress(packed) as stream:
            return [File(file.name, self.save(check_ratio()), file.direct)]

    def _unpack_zip(self, file: File) -> list[Found]:
        with file.open() as packed, zipfile.ZipFile(packed) as archive:
            names = set(archive.namelist())
            is_workbook = {"[Content_Types].xml", "xl/workbook.xml"} <= names
            if {"[Content_Types].xml", "mimetype"} & names and not is_workbook:
                return [file]  # another office document
            members = [member for member in archive.infolist() if not member.is_dir()]
            # Python cannot bound the memory of the other methods.
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise InputError(f"{file.name} is packed in an unusual way. Unpack it first.")
            self._require(sum(member.file_size for member in members), len(members))
            if is_workbook:
                return self._unpack_workbook(file, packed, members)
            return self._save_members(file, ((m.filename, archive.open(m)) for m in members))

    def _unpack_workbook(
        self, file: File, packed: IO[bytes], members: list[zipfile.ZipInfo]
    ) -> list[Found]:
        from graphrec.ingest.readers import workbook  # openpyxl is slow to import

        if sum(member.file_size for member in members) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{file.name} is past the limit of {limits.WORKBOOK_BYTES // limits.MB:,} MB for "
                "an unpacked workbook. Save its sheets as CSV."
            )
        sheets = workbook.save_sheets(file.name, packed, self.save)
        direct = file.direct and len(sheets) == 1
        return [File(f"{file.name}/{title}", lines, direct) for title, lines in sheets.items()]

    def _unpack_tar(self, file: File) -> list[Found]:
        with file.open() as packed, tarfile.open(fileobj=packed, mode="r:") as archive:
            streams = ((m.name, archive.extractfile(m)) for m in archive if m.isfile())
            return self._save_members(file, ((name, stream) for name, stream in streams if stream))

    def _save_members(self, archive: File, members: Iterator[tuple[str, IO[bytes]]]) -> list[Found]:
        folders: dict[PurePosixPath, dict[str, SpooledFile]] = defaultdict(dict)
        saved: list[tuple[PurePosixPath, SpooledFile]] = []
        for name, stream in members:
            self._require(0, 1)
            self.files_met += 1
            inner = PurePosixPath(name.replace("\\", "/").lstrip("/"))
            with stream:
                if "__MACOSX" not in inner.parts and not inner.name.startswith("._"):
                    content = self.save(_read_blocks(stream))
                    folders[inner.parent].setdefault(inner.name, content)
                    saved.append((inner, content))
        paths = {at: SpooledPath(f"{archive.name}/{at}", files) for at, files in folders.items()}
        backups = {at: path for at, path in paths.items() if is_backup(path)}
        files = [
            File(f"{archive.name}/{inner}", content, direct=False)
            for inner, content in saved
            if inner.parent not in backups
        ]
        return [*sorted(files, key=lambda file: file.name), *backups.values()]

    def _require(self, size: int, files: int) -> None:
        """Raise `InputError` unless there is room for this many more bytes and files."""
        if self.files_met + files > limits.ARCHIVE_FILES:
            raise InputError(f"{self.name} is past the limit of {limits.ARCHIVE_FILES:,} files.")
        if size > self.bytes_left:
            raise self._explain_too_large()

    def _explain_too_large(self) -> InputError:
        return InputError(
            f"{self.name} is past the limit on unpacked size: {limits.PACKING_RATIO} times its "
            f"own size, and {limits.UNPACKED_BYTES // limits.MB:,} MB in all. If you trust "
            "it, unpack it yourself and load the files."
        )
