"""Text to the ids of its tokens, quickly.

No token holds a space, so text can be cut at its spaces first. Arrow does that and finds a block's
distinct chunks, which leaves the tokeniser a small part of the text to read.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, UNKNOWN, split_tokenised, tokenize
from birth_of_bias.precompute.corpus.stream import Stretch

Encoder = Callable[[list[str]], list[bytes]]
Block = list[tuple[str, bool, int]]  # pieces, each with its document

_BLOCK_CHARACTERS = 4_000_000
_REMEMBERED_CHUNKS = 200_000
_LONGEST_REMEMBERED = 30


class TypeTable(dict[str, bytes]):
    """Each distinct token's id, as the four bytes that are stored. A new token gets the next."""

    def __init__(self) -> None:
        for token in (UNKNOWN, PARAGRAPH_END):
            self.__missing__(token)

    def __missing__(self, token: str) -> bytes:
        self[token] = id_ = len(self).to_bytes(4, sys.byteorder)
        return id_


def encode_paragraphs(
    stretches: Iterable[Stretch], types: TypeTable
) -> Iterator[tuple[bytes, bool, int]]:
    """Each piece's ids, whether it starts an article, and its stretch's document."""
    starts_article, line_has_text = True, False
    for encoder, block in _blocks(stretches, types):
        encoded = _encode([text for text, _, _ in block], encoder)
        for ids, (_, ends_line, document) in zip(encoded, block, strict=True):
            line_has_text = line_has_text or bool(ids)
            if ends_line and line_has_text:
                ids += types[PARAGRAPH_END]
            if ids:
                yield ids, starts_article, document
                starts_article = False
            if ends_line:
                starts_article, line_has_text = not line_has_text, False


def _blocks(stretches: Iterable[Stretch], types: TypeTable) -> Iterator[tuple[Encoder, Block]]:
    for is_tokenised, alike in groupby(stretches, lambda stretch: stretch.is_tokenised):
        encoder = _encoder(split_tokenised if is_tokenised else tokenize, types)
        pieces = ((*piece, stretch.document) for stretch in alike for piece in stretch.pieces)
        while block := _take(pieces):
            yield encoder, block


def _encoder(cut: Callable[[str], list[str]], types: TypeTable) -> Encoder:
    def encode(chunk: str) -> bytes:
        return b"".join(map(types.__getitem__, cut(chunk)))

    remembered = lru_cache(_REMEMBERED_CHUNKS)(encode)

    def encode_all(chunks: list[str]) -> list[bytes]:
        return [
            types[chunk]  # plain letters and digits are one token
            if chunk.isalnum() and chunk.isascii()
            else (remembered if len(chunk) <= _LONGEST_REMEMBERED else encode)(chunk)
            for chunk in chunks
        ]

    return encode_all


def _take(pieces: Iterable[tuple[str, bool, int]]) -> Block:
    block, size = [], 0
    for piece in pieces:
        block.append(piece)
        if (size := size + len(piece[0]) + 1) > _BLOCK_CHARACTERS:
            break
    return block


def _encode(texts: Sequence[str], encoder: Encoder) -> Iterator[bytes]:
    chunks = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    distinct = chunks.values.dictionary_encode()
    encoded = pa.array(encoder(distinct.dictionary.to_pylist()), pa.large_binary())
    _, offsets, ids = encoded.take(distinct.indices).buffers()
    bounds = np.frombuffer(offsets, np.int64)[chunks.offsets.to_numpy()]
    data = ids.to_pybytes()
    return (data[start:end] for start, end in pairwise(bounds.tolist()))
