"""Which files a corpus is: those named, those in its folders, and what a pipe gives."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import MANIFEST
from birth_of_bias.backend.store.manifest import CorpusFile
from birth_of_bias.backend.system.cache_folder import cache_folder

STANDARD_INPUT = Path("-")

_CLUTTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}


@dataclass(frozen=True)
class TextFile:
    path: Path
    label: str  # in messages


@dataclass(frozen=True)
class CorpusFiles:
    files: tuple[TextFile, ...]
    records: tuple[CorpusFile, ...]  # one for each name given, so a folder has one
    label: str


@contextmanager
def corpus_files(paths: Sequence[Path]) -> Iterator[CorpusFiles]:
    """A pipe can be read only once, so it is copied to the cache until the context ends."""
    files, records = [], []
    with ExitStack() as stack:
        for path in paths:
            if path.is_dir():
                found = [TextFile(each, str(each)) for each in _files_in(path)]
            elif path.is_file():
                found = [TextFile(path, str(path))]
            else:
                folder = stack.enter_context(tempfile.TemporaryDirectory(dir=cache_folder("pipes")))
                found = [_copy_of_pipe(path, Path(folder) / "text")]
            files += found
            records.append(_describe(path, found))
        yield CorpusFiles(tuple(files), tuple(records), ", ".join(map(_label, paths)))


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts part-2 before part-10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.as_posix())]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_in(folder: Path) -> list[Path]:
    found, seen = [], set()
    for root, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := Path(root).resolve()) in seen:  # a link may lead back up
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_content, folders))
        found += [Path(root, name) for name in filter(_is_content, names)]
    if runs := [path.parent for path in found if path.name == MANIFEST]:
        raise UserError(
            f"{runs[0]} holds a {MANIFEST}, as a run does. Name the text apart from it."
        )
    if not found:
        raise UserError(f"The corpus folder {folder} holds no file.")
    return sorted(found, key=natural_order)


def _is_content(name: str) -> bool:
    return not name.startswith(".") and name not in _CLUTTER


def _raise(error: OSError) -> None:
    raise error


def _copy_of_pipe(path: Path, copy: Path) -> TextFile:
    if path != STANDARD_INPUT and not path.is_fifo():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"The corpus {path} {problem}. Name text files or folders.")
    if path == STANDARD_INPUT and sys.stdin.isatty():
        raise UserError("'-' reads the corpus from a pipe, and nothing is piped in.")
    with ExitStack() as stack:
        pipe = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        shutil.copyfileobj(pipe, stack.enter_context(copy.open("wb")))
    return TextFile(copy, _label(path))


def _describe(path: Path, files: Sequence[TextFile]) -> CorpusFile:
    hashes = [file_sha256(file.path) for file in files]
    joint = hashlib.sha256("".join(hashes).encode()).hexdigest()
    name = path.resolve().name if path.is_dir() else path.name
    return CorpusFile(
        name="standard input" if path == STANDARD_INPUT else name,
        bytes=sum(file.path.stat().st_size for file in files),
        sha256=hashes[0] if len(files) == 1 else joint,
    )


def _label(path: Path) -> str:
    return "on standard input" if path == STANDARD_INPUT else str(path)
