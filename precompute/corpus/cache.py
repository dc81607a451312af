"""Tokenising text files as a stream, into a cache outside the run."""

import hashlib
import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import write_atomically
from birth_of_bias.backend.store.manifest import CorpusFile, Reading
from birth_of_bias.backend.study.tokenizer import TOKENIZER_VERSION
from birth_of_bias.backend.system.cache_folder import cache_folder
from birth_of_bias.precompute.corpus.files import CorpusFiles, corpus_files, file_sha256
from birth_of_bias.precompute.corpus.token_ids import TypeTable, encode_paragraphs
from birth_of_bias.precompute.progress import progress_bar

Ints = NDArray[np.int64]
TypeIds = NDArray[np.uint32]

_BLOCK_LENGTH = 1_000_000
_PARTS = (".ids", ".types", ".starts")
_ID_BYTES = 4


@dataclass(frozen=True)
class Corpus:
    """Every distinct token, or type, has an id here, so one cache serves any vocabulary and study.

    All that grows with the text stays on disk.
    """

    files: tuple[CorpusFile, ...]
    reading: Reading
    sha256: str
    ids: TypeIds
    article_starts: Ints
    type_count: int
    types_path: Path

    def types(self) -> Iterator[str]:
        with self.types_path.open(encoding="utf-8", newline="\n") as file:
            yield from (line[:-1] for line in file)

    def by_type(self, values: Mapping[str, int], otherwise: int) -> NDArray[np.int32]:
        found = (values.get(token, otherwise) for token in self.types())
        return np.fromiter(found, np.int32, self.type_count)


def blocks(length: int) -> Iterator[Ints]:
    """All positions of a text, a bounded number at a time."""
    for start in range(0, length, _BLOCK_LENGTH):
        yield np.arange(start, min(start + _BLOCK_LENGTH, length))


def load_corpus(paths: Sequence[Path], limit: int | None, reading: Reading = Reading()) -> Corpus:
    with corpus_files(paths) as files:
        return tokenised(files, limit, reading)


def tokenised(files: CorpusFiles, limit: int | None, reading: Reading) -> Corpus:
    """The files' tokens. Reading stops with the paragraph, or piece of one, that passes `limit`."""
    hashes = [record.sha256 for record in files.records]
    recipe = json.dumps([TOKENIZER_VERSION, limit, hashes, asdict(reading)])
    stem = cache_folder("corpora") / hashlib.sha256(recipe.encode()).hexdigest()[:32]
    with FileLock(stem.with_suffix(".lock")):
        if not _is_whole(stem):
            try:
                _tokenize_into(stem, files, limit, reading)
            except BaseException as error:
                if isinstance(error, OSError):
                    error.filename = error.filename or str(stem.parent)
                for part in _PARTS:  # they may be what filled the disk
                    stem.with_suffix(part).unlink(missing_ok=True)
                raise
    index = json.loads(stem.with_suffix(".json").read_bytes())
    return Corpus(
        files=files.records,
        reading=reading,
        sha256=index["sha256"],
        ids=np.memmap(stem.with_suffix(".ids"), dtype=np.uint32, mode="r"),
        article_starts=np.memmap(stem.with_suffix(".starts"), dtype=np.int64, mode="r"),
        type_count=index["types"],
        types_path=stem.with_suffix(".types"),
    )


def _is_whole(stem: Path) -> bool:
    try:
        return bool(json.loads(stem.with_suffix(".json").read_bytes())["parts"] == _hashes(stem))
    except (FileNotFoundError, ValueError, KeyError):
        return False


def _hashes(stem: Path) -> list[str]:
    return [file_sha256(stem.with_suffix(part)) for part in _PARTS]


def _tokenize_into(stem: Path, files: CorpusFiles, limit: int | None, reading: Reading) -> None:
    type_ids, starts, total = TypeTable(), array("q"), 0
    with (
        stem.with_suffix(".ids").open("wb") as ids_file,
        progress_bar("Tokenising", unit=" tokens", unit_scale=True) as bar,
    ):
        for ids, starts_article in encode_paragraphs(files, reading, type_ids):
            if starts_article:
                starts.append(total)
            total += ids_file.write(ids) // _ID_BYTES
            if limit is not None and total >= limit:
                break
            if total - bar.n > _BLOCK_LENGTH:
                bar.update(total - bar.n)
        bar.update(total - bar.n)
    if total == 0:
        raise UserError(f"The corpus {files.label} holds no text.")
    count = len(type_ids)
    if limit is not None:  # text is encoded a block at a time, so some types are from past it
        count = int(np.memmap(stem.with_suffix(".ids"), np.uint32, mode="r").max(initial=1)) + 1
    with stem.with_suffix(".types").open("w", encoding="utf-8", newline="\n") as types_file:
        types_file.writelines(token + "\n" for token in islice(type_ids, count))
    stem.with_suffix(".starts").write_bytes(starts)
    parts = _hashes(stem)
    sha256 = _corpus_sha256(parts[0], islice(type_ids, count), starts)
    index = {"parts": parts, "types": count, "sha256": sha256}
    write_atomically(stem.with_suffix(".json"), json.dumps(index).encode())


def _corpus_sha256(ids_sha256: str, types: Iterable[str], starts: Iterable[int]) -> str:
    """The hash that identifies a corpus in a run: of these three as one JSON list, streamed."""

    def listed(items: Iterator[str | int]) -> Iterator[str]:
        opening = ", ["
        while some := list(islice(items, 10_000)):
            yield opening + json.dumps(some)[1:-1]
            opening = ", "
        yield "]"

    digest = hashlib.sha256()
    for text in chain([f'["{ids_sha256}"'], listed(iter(types)), listed(iter(starts)), "]"):
        digest.update(text.encode())
    return digest.hexdigest()
