"""Which files a corpus is: those named, those in its folders, and what a pipe gives."""

import hashlib
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import MANIFEST
from birth_of_bias.backend.store.manifest import CorpusFile, Reading
from birth_of_bias.backend.system.cache_folder import nameless_file
from birth_of_bias.precompute.corpus.text_files import TextFile

STANDARD_INPUT = Path("-")

_CLUTTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}
# A README or a licence, and what editors leave beside a file. "license-17.txt" may be a document.
_NOT_CORPUS = re.compile(
    r"(?i:read_?me|licen[cs]e|copying|copyright)([-_][A-Z][\w-]*)?(\.\w+)*|~\$.*|.*~"
)
_FILES_LISTED = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusFiles:
    files: tuple[TextFile, ...]
    left_out: tuple[Path, ...]
    records: tuple[CorpusFile, ...]  # one for each name given, so a folder has one
    label: str

    def report(self) -> None:
        """Say what is read, unless it is just the one file that was named."""
        names = [file.label for file in self.files]
        if names != [self.label]:
            count = f"{len(names):,} files" if names[1:] else "1 file"
            logger.info("Reading %s: %s.", count, _some(names))
        if self.left_out:
            logger.info("Left out, as not part of the corpus: %s.", _some(self.left_out))


@contextmanager
def corpus_files(paths: Sequence[Path], reading: Reading) -> Iterator[CorpusFiles]:
    """A pipe can be read only once, so it is copied to a file that lasts until the context ends."""
    with ExitStack() as stack:
        found = [_files_of(path, stack) for path in paths]
        everything = [file.path for files in found for file in files]
        left_out = [path for path in everything if _NOT_CORPUS.fullmatch(path.name)]
        if reading.is_first_version or left_out == everything:
            left_out = []
        found = [[file for file in files if file.path not in left_out] for files in found]
        yield CorpusFiles(
            files=tuple(file for files in found for file in files),
            left_out=tuple(left_out),
            records=tuple(_describe(*each) for each in zip(paths, found, strict=True) if each[1]),
            label=", ".join(map(_label, paths)),
        )


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts part-2 before part-10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.as_posix())]


def file_sha256(path: Path) -> str:
    return TextFile(path, str(path)).sha256()


def _files_of(path: Path, stack: ExitStack) -> list[TextFile]:
    if path != STANDARD_INPUT and (path.is_dir() or path.is_file()):
        return [
            TextFile(each, str(each)) for each in (_files_in(path) if path.is_dir() else [path])
        ]
    if path != STANDARD_INPUT and not path.is_fifo():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"The corpus {path} {problem}. Name text files or folders.")
    if path == STANDARD_INPUT and sys.stdin.isatty():
        raise UserError("'-' reads the corpus from a pipe, and nothing is piped in.")
    pipe = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
    shutil.copyfileobj(pipe, copy := stack.enter_context(nameless_file()))
    copy.flush()
    return [TextFile(path, _label(path), copy)]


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


def _describe(path: Path, files: Sequence[TextFile]) -> CorpusFile:
    hashes = [file.sha256() for file in files]
    joint = hashlib.sha256("".join(hashes).encode()).hexdigest()
    name = path.resolve().name if path.is_dir() else path.name
    return CorpusFile(
        name="standard input" if path == STANDARD_INPUT else name,
        bytes=sum(file.size() for file in files),
        sha256=hashes[0] if len(files) == 1 else joint,
    )


def _label(path: Path) -> str:
    return "on standard input" if path == STANDARD_INPUT else str(path)


def _some(names: Sequence[object]) -> str:
    more = f", and {len(names) - _FILES_LISTED:,} more" if names[_FILES_LISTED:] else ""
    return ", ".join(map(str, names[:_FILES_LISTED])) + more
