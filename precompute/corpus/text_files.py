"""Opening a plain or compressed file, with errors that say where it cannot be read."""

import codecs
import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from birth_of_bias.backend.errors import UserError

_BUFFER_BYTES = 2**16

# No text holds a NUL, so one search finds both that and the bytes which cannot be decoded.
codecs.register_error("as_nul", lambda error: ("\0", error.end))


class NotText(UnicodeError):
    """A reader has met a NUL character. Raise it within `TextFile.text`, which finds the line."""


@dataclass(frozen=True)
class TextFile:
    path: Path
    label: str  # in messages
    copy: IO[bytes] | None = None  # of a pipe

    def raw(self) -> io.BufferedReader:
        if not self.copy:
            return self.path.open("rb")
        file = os.fdopen(os.dup(self.copy.fileno()), "rb")
        file.seek(0)
        return file

    def size(self) -> int:
        with self.raw() as file:
            return file.seek(0, os.SEEK_END)

    def sha256(self) -> str:
        with self.raw() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def unpacked(self, name: str) -> Iterator[io.BufferedReader]:
        """`name` is what an error message calls the file."""
        with self.raw() as file, xopen(file, "rb", threads=0) as unpacking:
            yield io.BufferedReader(_Reported(unpacking, name), _BUFFER_BYTES)

    @contextmanager
    def text(self, name: str, encoding: str, cure: str) -> Iterator[IO[str]]:
        codec = "utf-8-sig" if encoding == "utf-8" else encoding
        try:
            with self.unpacked(name) as file:
                if encoding != "utf-8" and file.peek().startswith(codecs.BOM_UTF8):
                    raise UserError(
                        f"{name} is marked as UTF-8, and --encoding says {encoding}. "
                        "Save all files in one encoding."
                    )
                yield io.TextIOWrapper(file, codec)
        except UnicodeError:
            place = f", line {line}" if (line := self._first_bad_line(name, codec)) else ""
            raise UserError(f"{name}{place}: this is not {encoding.upper()} text. {cure}") from None

    def _first_bad_line(self, name: str, codec: str) -> int | None:
        line = 1
        with self.unpacked(name) as file:
            text = io.TextIOWrapper(file, codec, errors="as_nul")
            try:
                while block := text.read(_BUFFER_BYTES):
                    if "\0" in block:
                        return line + block.count("\n", 0, block.index("\0"))
                    line += block.count("\n")
            except UnicodeError:  # UTF-16 refuses a file without its mark as a whole
                pass
        return None


class _Reported(io.RawIOBase):
    """Each decompressor has errors of its own, and which one is used depends on the platform."""

    def __init__(self, file: Any, name: str) -> None:
        self._file, self._name = file, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._file.readinto(buffer))
        except Exception as error:
            raise UserError(f"{self._name} cannot be read, and may be damaged: {error}") from None


@contextmanager
def open_text(path: Path, name: str) -> Iterator[IO[str]]:
    cure = "Save it as UTF-8, plain or as .gz, .bz2, .xz or .zst."
    with TextFile(path, name).text(name, "utf-8", cure) as text:
        yield text
