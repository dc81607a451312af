"""Tokenising text files as a stream, into a cache outside the run."""

import hashlib
import itertools
import json
import lzma
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from xopen import xopen

from birth_of_bias.backend.cache_folder import cache_folder
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.manifest import CorpusFile
from birth_of_bias.backend.run_folder import write_atomically
from birth_of_bias.backend.tokenizer import PARAGRAPH_END, TOKENIZER_VERSION, UNKNOWN, tokenize
from birth_of_bias.precompute.progress import progress_bar

Ints = NDArray[np.int64]
TypeIds = NDArray[np.uint32]

_PIECE_CHARACTERS = 16_384
_BLOCK_LENGTH = 1_000_000


@dataclass(frozen=True)
class Corpus:
    """Every distinct token has an id here, so one cache serves any vocabulary and study."""

    files: tuple[CorpusFile, ...]
    sha256: str
    types: list[str]
    ids: TypeIds  # mapped from the cache, not loaded
    article_starts: Ints


def blocks(length: int) -> Iterator[Ints]:
    """All positions of a text, a bounded number at a time."""
    for start in range(0, length, _BLOCK_LENGTH):
        yield np.arange(start, min(start + _BLOCK_LENGTH, length))


def load_corpus(paths: Sequence[Path], limit: int | None) -> Corpus:
    """The files' tokens, up to a paragraph's end, or a long one's piece, past `limit`."""
    files = tuple(_describe(path) for path in paths)
    recipe = json.dumps([TOKENIZER_VERSION, limit, [file.sha256 for file in files]])
    stem = cache_folder("corpora") / hashlib.sha256(recipe.encode()).hexdigest()[:32]
    ids_path, index_path = stem.with_suffix(".ids"), stem.with_suffix(".json")
    with FileLock(stem.with_suffix(".lock")):
        if not _is_whole(ids_path, index_path):
            _tokenize_into(ids_path, index_path, paths, limit)
    index = json.loads(index_path.read_bytes())
    text = json.dumps([index["ids_sha256"], index["types"], index["article_starts"]])
    return Corpus(
        files=files,
        sha256=hashlib.sha256(text.encode()).hexdigest(),
        types=index["types"],
        ids=np.memmap(ids_path, dtype=np.uint32, mode="r"),
        article_starts=np.array(index["article_starts"], dtype=np.int64),
    )


def _describe(path: Path) -> CorpusFile:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"The corpus {path} {problem}. Name one or more text files.")
    return CorpusFile(path.name, path.stat().st_size, _sha256(path))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_whole(ids_path: Path, index_path: Path) -> bool:
    try:
        return bool(json.loads(index_path.read_bytes())["ids_sha256"] == _sha256(ids_path))
    except (FileNotFoundError, ValueError):
        return False


def _tokenize_into(
    ids_path: Path, index_path: Path, paths: Sequence[Path], limit: int | None
) -> None:
    type_ids = defaultdict(itertools.count(2).__next__, {UNKNOWN: 0, PARAGRAPH_END: 1})
    article_starts: list[int] = []
    total = 0
    with (
        ids_path.open("wb") as ids_file,
        progress_bar("Tokenising", unit=" tokens", unit_scale=True) as bar,
    ):
        for tokens, starts_article in itertools.chain.from_iterable(map(_paragraphs, paths)):
            if starts_article:
                article_starts.append(total)
            ids_file.write(array("I", map(type_ids.__getitem__, tokens)))
            total += len(tokens)
            bar.update(len(tokens))
            if limit is not None and total >= limit:
                break
    if total == 0:
        raise UserError(f"The corpus {', '.join(map(str, paths))} holds no text.")
    index = {
        "ids_sha256": _sha256(ids_path),
        "types": list(type_ids),
        "article_starts": article_starts,
    }
    write_atomically(index_path, json.dumps(index).encode())


def _paragraphs(path: Path) -> Iterator[tuple[list[str], bool]]:
    """Tokens, and whether they start an article, as after a blank line or at the file's start."""
    starts_article, line_has_text = True, False
    try:
        with xopen(path, "rt", encoding="utf-8-sig", threads=0) as file:
            for text, ends_line in _pieces(file):
                if "\0" in text:
                    raise UserError(f"The corpus {path} is not UTF-8 text: it holds NUL bytes.")
                tokens = tokenize(text)
                line_has_text = line_has_text or bool(tokens)
                if ends_line and line_has_text:
                    tokens.append(PARAGRAPH_END)
                if tokens:
                    yield tokens, starts_article
                    starts_article = False
                if ends_line:
                    starts_article, line_has_text = not line_has_text, False
    except UnicodeError:
        raise UserError(
            f"The corpus {path} is not UTF-8 text. Save it as UTF-8, plain or as .gz, .bz2 or .xz."
        ) from None
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"The corpus {path} cannot be read: {error}") from None


def _pieces(file: IO[str]) -> Iterator[tuple[str, bool]]:
    """Lines, and long ones in pieces that end at a space, with whether each ends its line."""
    rest = ""
    while piece := file.readline(_PIECE_CHARACTERS):
        ends_line = piece.endswith("\n")
        is_cut_short = not ends_line and len(piece) == _PIECE_CHARACTERS
        cut = (is_cut_short and piece.rfind(" ") + 1) or len(piece)
        yield rest + piece[:cut], ends_line
        rest = piece[cut:]
    yield rest, True
