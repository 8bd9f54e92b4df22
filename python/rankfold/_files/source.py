"""A file's bytes, out of any archive, and its text."""

import codecs
import io
import mmap
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO

import numpy as np
import pyarrow as pa

from rankfold._cells import unpacked
from rankfold._warnings import warn

BLOCK_BYTES = 1 << 20  # With its columns, it fits the cache.
LONGEST_LINE = 1 << 23

type Span = tuple[int, int]

_LINE_END = re.compile(rb"\n|\r(?=[^\n])")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_START_BYTES = 1 << 16
_LEAST_BYTES_TO_MAP = 1 << 20
_LINES_FOR_A_STRAY_BYTE = 10_000


@dataclass
class Text:
    name: str
    data: bytes | mmap.mmap  # UTF-8.
    describe: Callable[[int], str] | None = None  # A line's place, if it is not a line of a file.

    def place(self, line: int) -> str:
        return self.describe(line) if self.describe else f"{self.name}, line {line}"

    def start_matching(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        return pattern.match(self.data, 0, _START_BYTES)

    def blocks(self, start: int, end: int) -> Iterator[Span]:
        """These bytes in spans of whole lines. One that is too long is refused."""
        while cut := _LINE_END.search(
            self.data, start + BLOCK_BYTES, min(start + BLOCK_BYTES + LONGEST_LINE, end)
        ):
            yield start, cut.end()
            start = cut.end()
        if end - start > BLOCK_BYTES + LONGEST_LINE:
            place = self.place(self.count_lines((0, start + BLOCK_BYTES)))
            raise ValueError(f"{place}: this line is too long, at over {LONGEST_LINE} bytes")
        yield start, end

    def take(self, span: Span) -> bytes:
        """A copy. A mapped file's pages go back to the system's cache, where it has the call."""
        start, end = span
        taken = self.data[start:end]
        if taken and hasattr(self.data, "madvise"):
            page = start - start % mmap.PAGESIZE
            self.data.madvise(mmap.MADV_DONTNEED, page, end - page)
        return taken

    def count_lines(self, span: Span) -> int:
        """With the one that begins after the last line end."""
        text = np.frombuffer(self.data, np.uint8)[slice(*span)]
        ends = text == ord("\n")
        if self.data.find(b"\r", *span) >= 0:
            ends[:-1] |= (text[:-1] == ord("\r")) & ~ends[1:]
            ends[-1] |= text[-1] == ord("\r") and self.data[span[1] : span[1] + 1] != b"\n"
        return int(np.count_nonzero(ends)) + 1


@dataclass
class Source:
    name: str  # For messages.
    suffix: str  # In lower case, and without that of an archive.
    content: Path | bytes

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def text(self, encoding: str) -> Text:
        raw = _mapped(self.content) if isinstance(self.content, Path) else self.content
        if encoding == "utf-8" and _is_utf8(raw):  # Spares two copies of the file.
            return Text(self.name, raw[3:] if raw[:3] == codecs.BOM_UTF8 else raw)
        if raw[:4].startswith((b"\x1f\x8b", b"PK\3\4", b"PAR1")):
            raise ValueError(
                f"{self.name} is not text: end its name in .gz, .zip, .xlsx or .parquet"
            )
        try:
            # In blocks, for Ctrl-C.
            blocks = (raw[k : k + BLOCK_BYTES] for k in range(0, len(raw), BLOCK_BYTES))
            data = b"".join(map(str.encode, codecs.iterdecode(blocks, encoding)))
        except LookupError as error:
            raise ValueError(f"{self.name}: {error}") from None
        except UnicodeError:
            data = self._with_stray_bytes(bytes(raw), encoding).encode()
        return Text(self.name, data.removeprefix(codecs.BOM_UTF8))

    def _with_stray_bytes(self, raw: bytes, encoding: str) -> str:
        """Published sets have the odd damaged byte in an id, which stays distinct when escaped."""
        try:
            return raw.decode(encoding)  # Unlike a stream, it takes UTF-16 without a mark.
        except UnicodeDecodeError as error:
            first = error.start
        line = raw[:first].decode(encoding, "ignore").count("\n") + 1
        problem = f"{self.name}, line {line}: this is not {encoding} text"
        remedy = "name the file's encoding with encoding=, such as 'cp1252' or 'utf-16'"
        strays = len(raw.decode(encoding, "replace")) - len(raw.decode(encoding, "ignore"))
        if strays * _LINES_FOR_A_STRAY_BYTE > raw.count(b"\n"):
            raise ValueError(f"{problem}; {remedy}") from None
        warn(f"{problem}; kept {strays} stray byte(s) as \\xNN, or {remedy}")
        return raw.decode(encoding, "backslashreplace")


def open_source(path: Path, member: str | None) -> Source:
    path.stat()  # The same error for a missing file, whichever library would read it.
    name, inner = str(path), PurePath(path.name.lower())
    content: Path | bytes = path
    if inner.suffix == ".zip":
        member, content = _unzipped(path, member)
        name, inner = f"{path}/{member}", PurePath(member.lower())
    elif member is not None:
        raise ValueError(f"member= applies only to .zip files, not to {path}")
    source = Source(name, inner.suffix, content)
    if inner.suffix not in _CODECS:
        return source
    packed = pa.BufferReader(source.read())
    try:
        content = _all_of(pa.CompressedInputStream(packed, _CODECS[inner.suffix]))
    except OSError as error:
        raise ValueError(f"{name}: this is not a whole {inner.suffix} file ({error})") from None
    return Source(name, PurePath(inner.stem).suffix, content)


def is_data(file: PurePath) -> bool:
    """Whether it is not one of those that systems, Spark and publishers put beside the data."""
    is_hidden = any(part.startswith((".", "_")) for part in file.parts)
    return not is_hidden and not file.name.lower().startswith(("readme", "license", "licence"))


def _all_of(stream: IO[bytes]) -> bytes:
    """In steps, for Ctrl-C."""
    with stream:
        shutil.copyfileobj(stream, whole := io.BytesIO(), 1 << 20)
    return whole.getvalue()


def _mapped(path: Path) -> bytes | mmap.mmap:
    with path.open("rb") as file:
        if path.stat().st_size < _LEAST_BYTES_TO_MAP:  # A pipe's size is 0.
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _is_utf8(data: bytes | mmap.mmap) -> bool:
    try:
        unpacked(np.array([0, len(data)], np.int64), data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _unzipped(path: Path, member: str | None) -> tuple[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            data = [file for file in files if is_data(PurePath(file))] or files
            chosen = (
                data if member is None else [f for f in files if f"/{f}".endswith(f"/{member}")]
            )
            chosen = [member] if member in files else chosen
            if len(chosen) != 1:
                listed = ", ".join(data[:30]) or "it has none"
                raise ValueError(f"{path}: choose one of its files with member=: {listed}")
            return chosen[0], _all_of(archive.open(chosen[0]))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{path}: {error}") from None
