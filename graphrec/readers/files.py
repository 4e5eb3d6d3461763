"""Finding the files behind a path: in folders, and in archives, which are unpacked privately."""

import gzip
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from graphrec.errors import InputError
from graphrec.progress import Advance
from graphrec.readers import limits
from graphrec.readers.backup import is_backup

# zipfile raises RuntimeError for a password.
_DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
)


@dataclass(eq=False)
class File:
    """A file, or a folder that `export` wrote."""

    name: str  # as the user knows it: "export.zip/listens/2025/6.jsonl"
    path: Path
    direct: bool  # named by the user, not met in a folder or an archive
    encoding: str | None = None
    advance: Advance | None = None  # told of the bytes read

    def starts(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


def find(path: Path, scratch: Path, seen: set[Path]) -> list[File]:
    """Whatever has to be unpacked goes below `scratch`. What is `seen` already is left out."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    seen.add(path.resolve())
    if path.is_dir():
        return list(_in_folder(path, scratch, seen))
    file = File(str(path), path, direct=True)
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as stream:
            file.path = _Unpacker(file.name, limits.UNPACKED_BYTES, scratch).save(_blocks(stream))
    return list(_opened(file, scratch))


def _in_folder(top: Path, scratch: Path, seen: set[Path]) -> Iterator[File]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(top, onerror=refuse):
        seen.add(Path(folder).resolve())
        if is_backup(Path(folder)):
            folders.clear()
            yield File(folder, Path(folder), direct=False)
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in sorted(Path(folder, name) for name in names if not name.startswith("._")):
            if path.is_file() and path.resolve() not in seen:
                seen.add(path.resolve())
                yield from _opened(File(str(path), path, direct=False), scratch)


def _opened(file: File, scratch: Path) -> Iterator[File]:
    return _Unpacker(file.name, _allowance(file.path.stat().st_size), scratch).files(file, 0)


def _allowance(packed_bytes: int) -> int:
    allowed = max(limits.ANY_RATIO_BYTES, limits.PACKING_RATIO * packed_bytes)
    return min(allowed, limits.UNPACKED_BYTES)


def _blocks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    while block := stream.read(limits.MB):
        yield block


@dataclass
class _Unpacker:
    """Opens one archive and those inside it, on one allowance."""

    name: str
    bytes_left: int
    scratch: Path
    files_met: int = 0

    def files(self, file: File, depth: int) -> Iterator[File]:
        start = file.starts(262)
        if start.startswith(b"\x1f\x8b"):
            unpack = self._gzip
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            unpack = self._zip
        elif start[257:] == b"ustar" and b"\0" in start:
            unpack = self._tar
        else:
            yield file
            return
        if depth == limits.ARCHIVE_DEPTH:
            raise InputError(f"{self.name}: archives are nested past the limit of {depth}.")
        try:
            inside = unpack(file)
        except _DAMAGE as error:
            raise InputError(f"{file.name} is damaged or needs a password: {error}") from None
        for member in inside:
            if member is file or member.path.is_dir():
                yield member
            else:
                yield from self.files(member, depth + 1)

    def save(self, blocks: Iterable[bytes], target: Path | None = None) -> Path:
        target = target or self._new_folder() / "unpacked"
        with target.open("xb") as out:
            for block in blocks:
                self._require(len(block), 0)
                self.bytes_left -= len(block)
                out.write(block)
        return target

    def _gzip(self, file: File) -> list[File]:
        def watched() -> Iterator[bytes]:
            """A gzip file states no true size, so its ratio is checked along the way."""
            for block in _blocks(stream):
                if stream.tell() > _allowance(packed.tell()):
                    raise self._too_large()
                yield block

        with file.path.open("rb") as packed, gzip.open(packed) as stream:
            return [File(file.name, self.save(watched()), file.direct)]

    def _zip(self, file: File) -> list[File]:
        with zipfile.ZipFile(file.path) as archive:
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                return [file]  # a workbook or another office document
            members = [member for member in archive.infolist() if not member.is_dir()]
            # Python cannot bound the memory of the other methods.
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise InputError(f"{file.name} is packed in an unusual way. Unpack it first.")
            self._require(sum(member.file_size for member in members), len(members))
            return self._members(file, ((m.filename, archive.open(m)) for m in members))

    def _tar(self, file: File) -> list[File]:
        with tarfile.open(file.path, "r:") as archive:
            streams = ((m.name, archive.extractfile(m)) for m in archive if m.isfile())
            return self._members(file, ((name, stream) for name, stream in streams if stream))

    def _members(self, archive: File, members: Iterator[tuple[str, IO[bytes]]]) -> list[File]:
        """Each folder gets a fresh one of ours, so the archive never decides where to write."""
        folders: dict[PurePosixPath, Path] = {}
        files: list[File] = []
        for name, stream in members:
            self._require(0, 1)
            self.files_met += 1
            inner = PurePosixPath(name.replace("\\", "/").lstrip("/"))
            with stream:
                if "__MACOSX" in inner.parts or inner.name.startswith("._"):
                    continue
                if inner.parent not in folders:
                    folders[inner.parent] = self._new_folder()
                target = folders[inner.parent] / inner.name
                # A backup is known by its files' names, so plain ones are kept.
                if not re.fullmatch(r"[a-z_-]{4,40}\.[a-z]{1,9}", inner.name) or target.exists():
                    target = folders[inner.parent] / str(len(files))
                self.save(_blocks(stream), target)
                files.append(File(f"{archive.name}/{inner}", target, direct=False))
        backups = {ours: theirs for theirs, ours in folders.items() if is_backup(ours)}
        files = [file for file in files if file.path.parent not in backups]
        files += [File(f"{archive.name}/{name}", path, False) for path, name in backups.items()]
        return sorted(files, key=lambda file: file.name)

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def _require(self, size: int, files: int) -> None:
        if self.files_met + files > limits.ARCHIVE_FILES:
            raise InputError(f"{self.name} is past the limit of {limits.ARCHIVE_FILES:,} files.")
        if size > self.bytes_left:
            raise self._too_large()

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.name} is past the limit on unpacked size: {limits.PACKING_RATIO} times its "
            f"own size, and {limits.UNPACKED_BYTES // limits.MB:,} MB in all. If you trust "
            "it, unpack it yourself and load the files."
        )
