"""Tokenising text as a stream, into files that vanish with the process unless they are kept."""

import hashlib
import io
import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
from filelock import FileLock
from numpy.typing import NDArray

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import write_atomically
from birth_of_bias.backend.store.manifest import CorpusFile, Reading
from birth_of_bias.backend.study.tokenizer import TOKENIZER_VERSION
from birth_of_bias.backend.system.cache_folder import cache_folder, cache_root, nameless_file
from birth_of_bias.precompute.corpus.files import CorpusFiles, corpus_files, file_sha256
from birth_of_bias.precompute.corpus.stream import Sample, stretches
from birth_of_bias.precompute.corpus.token_ids import TypeTable, encode_paragraphs
from birth_of_bias.precompute.progress import progress_bar

Ints = NDArray[np.int64]
TypeIds = NDArray[np.uint32]

_BLOCK_LENGTH = 1_000_000
_PARTS = {".ids": np.uint32, ".starts": np.int64, ".documents": np.int64, ".types": np.uint8}
_ID_BYTES = 4


@dataclass(frozen=True)
class Corpus:
    """Every distinct token, or type, has an id here, so it serves any vocabulary and study.

    All that grows with the text stays on disk.
    """

    files: tuple[CorpusFile, ...]
    reading: Reading
    ids: TypeIds
    article_starts: Ints
    documents: Ints  # for each article, as `Stretch.document`
    type_lines: NDArray[np.uint8]  # UTF-8, with a line for each type
    type_count: int
    sha256: str
    # A short run's tokens are a sample. These two describe the files that it was drawn from.
    articles_in_all: int
    share: float

    def types(self) -> Iterator[str]:
        lines = io.TextIOWrapper(pa.BufferReader(self.type_lines), "utf-8", newline="\n")
        return (line[:-1] for line in lines)

    def by_type(
        self, values: Mapping[str, int], otherwise: int, ignore_case: bool = False
    ) -> NDArray[np.int32]:
        types = map(str.lower, self.types()) if ignore_case else self.types()
        found = (values.get(token, otherwise) for token in types)
        return np.fromiter(found, np.int32, self.type_count)


# The runs of a sweep share a corpus for as long as one of them holds it.
_in_use = WeakValueDictionary[tuple[str, tuple[CorpusFile, ...]], Corpus]()


def blocks(length: int) -> Iterator[Ints]:
    """All positions of a text, a bounded number at a time."""
    for start in range(0, length, _BLOCK_LENGTH):
        yield np.arange(start, min(start + _BLOCK_LENGTH, length))


def load_corpus(
    paths: Sequence[Path], limit: int | None, reading: Reading = Reading(), keep: bool = False
) -> Corpus:
    with corpus_files(paths, reading) as files:
        return tokenised(files, limit, reading, keep)


def tokenised(
    files: CorpusFiles, limit: int | None, reading: Reading, keep: bool = False
) -> Corpus:
    """The files' tokens, or a sample that ends with the paragraph that passes `limit`.

    `keep` leaves them in the cache, where any later command finds them.
    """
    hashes = [record.sha256 for record in files.records]
    recipe = json.dumps([TOKENIZER_VERSION, limit, hashes, asdict(reading)])
    key = hashlib.sha256(recipe.encode()).hexdigest()[:32]
    stem = (cache_folder("corpora") if keep else cache_root() / "corpora") / key
    corpus = _in_use.get((key, files.records))
    if not corpus:
        files.report()
        if corpus := _kept(stem, files, reading):
            keep = False  # They are there already.
        corpus = corpus or _tokenize(files, limit, reading)
    if keep:
        _keep(stem, corpus)
    return _in_use.setdefault((key, files.records), corpus)


def _tokenize(files: CorpusFiles, limit: int | None, reading: Reading) -> Corpus:
    type_ids, starts, documents, total = TypeTable(), array("q"), array("q"), 0
    text, sample = stretches(files, reading), None
    if limit is not None and not reading.is_first_version:  # which read from the start instead
        sample = Sample(limit)
        drawn = sample.draw(text)
        text = chain(list(islice(drawn, 1)), drawn)  # Its progress bar ends before the next begins.
    with nameless_file() as ids_file, nameless_file() as types_file:
        with progress_bar("Tokenising", unit=" tokens", unit_scale=True) as bar:
            for piece, starts_article, document in encode_paragraphs(text, type_ids):
                if starts_article:
                    starts.append(total)
                    documents.append(document)
                total += ids_file.write(piece) // _ID_BYTES
                if limit is not None and total >= limit:
                    break
                if total - bar.n > _BLOCK_LENGTH:
                    bar.update(total - bar.n)
            bar.update(total - bar.n)
        if total == 0:
            raise UserError(f"The corpus {files.label} holds no text.")
        ids_file.seek(0)
        ids_sha256 = hashlib.file_digest(ids_file, "sha256").hexdigest()
        ids, count = np.memmap(ids_file, np.uint32, "r"), len(type_ids)
        if limit is not None:  # text is encoded a block at a time, so some types are from past it
            count = int(ids.max(initial=1)) + 1
        types_file.writelines(f"{token}\n".encode() for token in islice(type_ids, count))
        return Corpus(
            files.records,
            reading,
            ids,
            np.frombuffer(starts, np.int64),
            np.frombuffer(documents, np.int64),
            np.memmap(types_file, np.uint8, "r"),
            type_count=count,
            sha256=_corpus_sha256(ids_sha256, islice(type_ids, count), starts),
            articles_in_all=sample.articles if sample else len(starts),
            share=sample.share(len(starts)) if sample else 1,
        )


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


def _keep(stem: Path, corpus: Corpus) -> None:
    with FileLock(stem.with_suffix(".lock")):
        if _index(stem):
            return
        parts: tuple[NDArray[Any], ...] = (
            corpus.ids,
            corpus.article_starts,
            corpus.documents,
            corpus.type_lines,
        )
        for suffix, values in zip(_PARTS, parts, strict=True):
            write_atomically(stem.with_suffix(suffix), values.data)
        names = "type_count", "sha256", "articles_in_all", "share"
        index = {"hashes": _hashes(stem), "fields": {name: getattr(corpus, name) for name in names}}
        write_atomically(stem.with_suffix(".json"), json.dumps(index).encode())


def _kept(stem: Path, files: CorpusFiles, reading: Reading) -> Corpus | None:
    if not (index := _index(stem)):
        return None
    parts: list[Any] = [np.memmap(stem.with_suffix(s), kind, "r") for s, kind in _PARTS.items()]
    return Corpus(files.records, reading, *parts, **index["fields"])


def _index(stem: Path) -> Any:
    """None unless the tokens are in the cache, and whole."""
    with suppress(OSError, ValueError, KeyError):
        index = json.loads(stem.with_suffix(".json").read_bytes())
        return index if index["hashes"] == _hashes(stem) else None


def _hashes(stem: Path) -> list[str]:
    return [file_sha256(stem.with_suffix(suffix)) for suffix in _PARTS]
