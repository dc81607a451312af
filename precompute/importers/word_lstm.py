"""A word-level LSTM language model, from the state dict of the torch module that held it."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.files.list_files import read_text
from birth_of_bias.backend.study.tokenizer import MARKERS, PARAGRAPH_END, UNKNOWN, normalise
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.files import natural_order
from birth_of_bias.precompute.importers.reader import (
    Loaded,
    Reader,
    as_stored,
    has_no_capitals,
    standard_scale,
)
from birth_of_bias.precompute.importers.series import Source

VOCABULARY_FILE = "vocabulary.txt"

_VOCABULARY_FILES = (VOCABULARY_FILE, "vocab.txt", "vocabulary.json", "vocab.json")
_LAYER = re.compile(r"(.*)weight_ih(_l\d+)?")
_INPUT_NAME = re.compile(r"(?<![a-z])(emb|encod|in(?![a-z])|input|word|wte|tok)", re.IGNORECASE)
_OUTPUT_NAME = re.compile(r"decod|out|head|fc|linear|proj|logit", re.IGNORECASE)
_GATES = 4


class Parts(NamedTuple):
    embedding: Tensor
    output_embedding: Tensor
    output_bias: Tensor
    layers: list[tuple[Tensor, Tensor, Tensor]]  # input weights, hidden weights and bias


class LstmReader(Reader):
    def __init__(self, series: Sequence[Source], vocabulary: Path | None) -> None:
        path = vocabulary or _find_vocabulary(series[0].fetch())
        self._rows = name_rows(_read_words(path), str(path))
        self.ignores_case = has_no_capitals(self._rows)

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """Every word, as the softmax needs them all."""
        words = [word for word in self._rows if word not in (UNKNOWN, PARAGRAPH_END)]
        return Vocabulary((UNKNOWN, PARAGRAPH_END, *sorted(words, key=lambda w: -counts.get(w, 0))))

    def known(self, words: Sequence[str]) -> list[str]:
        return [word for word in words if word in self._rows]

    def load(self, source: Source, vocabulary: Vocabulary, scale: float | None = None) -> Loaded:
        try:
            state = safetensors.torch.load_file(source.fetch())
        except SafetensorError as error:
            raise UserError(f"{source.place} is not a whole safetensors file: {error}") from None
        parts = find_parts(state, len(self._rows), str(source.place))
        if set(vocabulary.real_words) != self._rows.keys() - {UNKNOWN, PARAGRAPH_END}:
            raise UserError(f"The vocabulary of {source.name} is not that of the run.")
        order = np.array([self._rows.get(word, -1) for word in vocabulary.words])

        def stored(tensor: Tensor, absent: float | None = None) -> np.ndarray:
            values = as_stored(tensor.float().numpy(), source)
            if absent is not None:
                values = values[order]
                values[order < 0] = absent
            return values

        # Tied embeddings also give the logits, which fixes their scale. Others can have any,
        # since the first layer's weights can make up for it.
        is_tied = parts.output_embedding.equal(parts.embedding)
        scale = 1.0 if is_tied else scale or standard_scale(parts.embedding.float().numpy())
        first, *rest = parts.layers[0]
        parts.layers[0] = first.float() / scale, rest[0], rest[1]
        # A marker that the model lacks has a row, but no probability.
        tensors = {
            "embedding": stored(scale * parts.embedding.float(), 0),
            "output_bias": stored(parts.output_bias, -np.inf),
        }
        if not is_tied:
            tensors["output_embedding"] = stored(parts.output_embedding, 0)
        for n, layer in enumerate(parts.layers):
            names = (f"lstm.{n}.{part}" for part in ("input", "hidden", "bias"))
            tensors |= dict(zip(names, map(stored, layer), strict=True))
        return Loaded(f"{len(parts.layers)}-layer word-level LSTM", tensors, scale)


def name_rows(words: Sequence[str], place: str) -> dict[str, int]:
    """Each word's row. Markers such as <eos>, and words, are respelled as our tokeniser would."""
    counts = Counter(words)
    for number, word in enumerate(words, 1):
        if not isinstance(word, str) or word.split() != [word]:
            raise UserError(f"{place}, entry {number}: {word!r} is not one word.")
        if counts[word] > 1:
            raise UserError(f"{place}, entry {number}: '{word}' occurs twice.")
    rows: dict[str, int] = {}
    for row, word in enumerate(words):
        name = MARKERS.get(word) or normalise(word)
        is_free = name not in rows and name not in counts and name.split() == [name]
        rows[name if is_free else word] = row
    return rows


def find_parts(state: Mapping[str, Tensor], words: int, place: str) -> Parts:
    """Find the parts by their shapes and torch's parameter names, whatever a module is called."""
    rest = dict(state)
    layers = _take_layers(rest, place)
    tables = [name for name, each in rest.items() if each.ndim == 2 and len(each) == words]
    if not tables:
        sizes = sorted({len(each) for each in rest.values() if each.ndim == 2})
        raise UserError(
            f"The vocabulary has {words:,} words, but the embeddings of {place} have "
            f"{' or '.join(f'{size:,}' for size in sizes) or 'no'} rows."
        )
    biases = [name for name, each in rest.items() if each.shape == (words,)]
    tables.sort(key=lambda name: _signs_of_output(name, biases))
    first, last = tables[0], tables[-1]
    is_untied = not rest[first].equal(rest[last])
    if is_untied and _signs_of_output(first, biases) == _signs_of_output(last, biases):
        raise UserError(
            f"{place}: which of {first} and {last} is the input embedding? "
            "Name them embedding.weight and decoder.weight."
        )
    if unknown := sorted(rest.keys() - {first, last, *biases[:1]}):
        raise UserError(
            f"{place} has weights besides an embedding, LSTM layers and an output layer "
            f"({', '.join(unknown[:3])}), so its sentences cannot be computed here."
        )
    given = [rest[first].shape[1], *(hidden.shape[1] for _, hidden, _ in layers)]
    if given != [*(inputs.shape[1] for inputs, _, _ in layers), rest[last].shape[1]]:
        raise UserError(f"The widths of the embedding and the layers of {place} do not fit.")
    bias = rest[biases[0]] if biases else rest[last].new_zeros(words)
    return Parts(rest[first], rest[last], bias, layers)


def _take_layers(state: dict[str, Tensor], place: str) -> list[tuple[Tensor, Tensor, Tensor]]:
    found = [m for name in state if (m := _LAYER.fullmatch(name))]
    if any(name.endswith("_reverse") for name in state):
        raise UserError(f"{place} is bidirectional, and so not a model of the next word.")
    if len({re.sub(r"\d+", "", each[1]) for each in found}) != 1:
        raise UserError(
            f"{place} does not hold one torch.nn.LSTM, or a numbered stack of them. "
            "A Transformer needs its folder, with config.json."
        )
    layers = []
    for match in sorted(found, key=lambda each: natural_order(Path(each[0]))):
        prefix, layer = match[1], match[2] or ""
        inputs, hidden = state.pop(match[0]), state.pop(f"{prefix}weight_hh{layer}", None)
        if hidden is None or hidden.ndim != 2 or len(hidden) != _GATES * hidden.shape[1]:
            raise UserError(f"{place} is not a plain LSTM: it may be a GRU, or have projections.")
        bias = inputs.new_zeros(len(inputs)).float()
        for side in ("ih", "hh"):
            bias = bias + state.pop(f"{prefix}bias_{side}{layer}", 0)
        layers.append((inputs, hidden, bias))
    return layers


def _signs_of_output(name: str, biases: Sequence[str]) -> tuple[bool, bool, bool]:
    has_bias = name.removesuffix("weight") + "bias" in biases
    return has_bias, bool(_OUTPUT_NAME.search(name)), not _INPUT_NAME.search(name)


def _find_vocabulary(weights: Path) -> Path:
    for folder in weights.resolve().parents[:2]:
        for path in (folder / name for name in _VOCABULARY_FILES if (folder / name).is_file()):
            return path
    raise UserError(
        f"{weights} needs its words. Put a {VOCABULARY_FILE} beside it, with a word a line in the "
        "order of the embedding's rows, or name one with --vocabulary."
    )


def _read_words(path: Path) -> list[str]:
    text = read_text(path)
    if path.suffix.lower() != ".json":
        return [line.strip() for line in text.rstrip().split("\n")]
    try:
        return words_in_order(json.loads(text))
    except ValueError, TypeError:
        raise UserError(f"{path} is not a JSON list of words, or a table of their rows.") from None


def words_in_order(vocabulary: Sequence[str] | Mapping[str, int]) -> list[str]:
    if not isinstance(vocabulary, Mapping):
        return list(vocabulary)
    if sorted(vocabulary.values()) != list(range(len(vocabulary))):
        raise UserError("The vocabulary's ids do not run from 0 without a gap.")
    return sorted(vocabulary, key=vocabulary.__getitem__)
