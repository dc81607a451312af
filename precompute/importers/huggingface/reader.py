"""A Hugging Face model for the importer: its vocabulary, its embeddings and its passages."""

import gc
import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.store.manifest import Settings
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, UNKNOWN
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.dataset import PASSAGE_LENGTH, Dataset
from birth_of_bias.precompute.importers.huggingface import loading
from birth_of_bias.precompute.importers.huggingface.model import CausalModel, MaskedModel
from birth_of_bias.precompute.importers.huggingface.network import Network
from birth_of_bias.precompute.importers.huggingface.pieces import Pieces
from birth_of_bias.precompute.importers.reader import Loaded, Reader, stored_vectors
from birth_of_bias.precompute.importers.series import Source

_PASSAGE_CHARACTERS = 2_000
# A Transformer takes up to a hundred times an LSTM's work for a token.
_TEMPLATES_BY_PRESET = {"tiny": 6, "quick": 12, "laptop": 24, "paper": None}
# A masked model reads a benchmark's sentence once for each of its tokens.
_MASKED_SETS_BY_PRESET = {"tiny": 60, "quick": 240}
# Reading after every step would double an import's time. The paper's claims are about these.
_READ_STEPS = 1, 3, MAX_STEPS


class TransformerReader(Reader):
    libraries = ("transformers",)

    def __init__(
        self, series: Sequence[Source], tokenizer: str | None, device: torch.device
    ) -> None:
        self._first, self._device, self._is_named = series[0], device, bool(tokenizer)
        self._config = loading.load_config(self._first.place, self._first.name)
        self.is_masked = loading.is_masked(self._config)
        found = loading.load_tokenizer(loading.find_tokenizer(series, tokenizer))
        self._pieces = Pieces(found, self.is_masked)
        self.ignores_case = self._pieces.ignores_case

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """The words of one token, and longer ones from the text as peers for the study's."""
        from_text = [word for word in counts if word.isalpha()]
        words = list(dict.fromkeys(self._pieces.whole_words() + from_text))[:size]
        known = self.known(list(dict.fromkeys(words + from_text[: size // 3] + wanted)))
        return Vocabulary((UNKNOWN, PARAGRAPH_END, *known), pieced=self.in_pieces(known))

    def known(self, words: Sequence[str]) -> list[str]:
        cut = zip(words, self._pieces.of_words(words), strict=True)
        return [word for word, ids in cut if self._pieces.knows(ids)]

    def in_pieces(self, words: Sequence[str]) -> tuple[str, ...]:
        return self._pieces.in_pieces(words)

    def load(self, source: Source, vocabulary: Vocabulary, scale: float | None = None) -> Loaded:
        gc.collect()  # The network before this one may be held by a cycle, and is large.
        folder = source.fetch()
        self._check_tokenizer(folder, source)
        module = loading.load_network(folder, source.name).to(self._device)
        network = Network(module, source.name, self.is_masked)
        words = self._pieces.of_words(vocabulary.real_words + vocabulary.added)
        # Not the tokenizer's length: it may have special tokens, such as for images, without rows.
        if (highest := max(map(max, filter(None, words)))) >= network.tokens:
            raise UserError(
                f"The tokenizer has over {highest:,} tokens, and {source.name} only "
                f"{network.tokens:,} embeddings. Name the model's own with --tokenizer."
            )
        if not all(map(self._pieces.knows, words)):
            raise UserError(f"The tokenizer of {source.name} is not that of the run.")
        table = network.embeddings([id_ for ids in words for id_ in ids])
        means = np.split(table, np.cumsum([len(ids) for ids in words])[:-1])
        vectors = np.array([each.mean(axis=0) for each in means])
        tensors, scale = stored_vectors(vectors, vocabulary, source, scale)
        kept = VectorModel.from_tensors(tensors, vocabulary)
        model = (MaskedModel if self.is_masked else CausalModel)(
            kept.rows,
            kept.embedding.astype(np.float32),
            network=network,
            pieces=self._pieces,
            scale=scale,
        )
        return Loaded(f"{module.config.model_type} Transformer", tensors, scale, model)

    def max_templates(self, preset: Settings) -> int | None:
        return _TEMPLATES_BY_PRESET[preset.preset]

    def max_sets(self, preset: Settings) -> int | None:
        return _MASKED_SETS_BY_PRESET.get(preset.preset) if self.is_masked else None

    def read_steps(self, preset: Settings) -> tuple[int, ...] | None:
        return None if preset.preset == "paper" else _READ_STEPS

    def passages(
        self, dataset: Dataset, paragraphs: Iterable[str], tokens: int
    ) -> Callable[[int], Ints] | None:
        """A seeded sample of the text as it is written, in the model's own tokens."""
        longest = getattr(self._config, "max_position_embeddings", None) or 2**31
        length = min(PASSAGE_LENGTH, longest - (4 if self.is_masked else 1))
        draw, count = random.Random(0), max(1, tokens // length)
        chosen = heapq.nsmallest(count, _stretches(paragraphs), key=lambda _: draw.random())
        if not chosen:
            return None
        rows = [self._pieces.start + ids for ids in self._pieces.encode(chosen)]
        length = min(length + 1, max(map(len, rows)))
        sample = np.array([row[:length] for row in rows if len(row) >= length])
        return lambda wanted: sample[: max(1, wanted // (length - 1))]

    def _check_tokenizer(self, folder: Path, source: Source) -> None:
        if self._is_named or source is self._first or not loading.has_tokenizer(folder):
            return
        if loading.load_tokenizer(folder).get_vocab() != self._pieces.tokenizer.get_vocab():
            raise UserError(
                f"{source.name} has another tokenizer than {self._first.name}, so they are not "
                "checkpoints of one model. Import each into its own run."
            )


def _stretches(paragraphs: Iterable[str]) -> Iterator[str]:
    """Cut the text into stretches that are each long enough for a passage."""
    text = ""
    for paragraph in paragraphs:
        text += paragraph
        while len(text) >= _PASSAGE_CHARACTERS:
            yield text[:_PASSAGE_CHARACTERS]
            # The next starts at a paragraph if one is near, and otherwise at a word.
            is_long = len(text) >= 2 * _PASSAGE_CHARACTERS
            text = text[_PASSAGE_CHARACTERS:].partition(" ")[2] if is_long else ""
