"""Loading Hugging Face causal language models: from safetensors only, and with no remote code."""

import heapq
import json
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.store.manifest import Settings
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, UNKNOWN
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.dataset import PASSAGE_LENGTH, Dataset
from birth_of_bias.precompute.importers import hub
from birth_of_bias.precompute.importers.pieces import Pieces
from birth_of_bias.precompute.importers.reader import Loaded, Reader, as_stored
from birth_of_bias.precompute.importers.series import CONFIG, Source
from birth_of_bias.precompute.importers.transformer_model import TransformerModel

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model")
_SAFE: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_PASSAGE_CHARACTERS = 2_000
# A Transformer reads every sentence whole, at up to a hundred times an LSTM's cost for a token.
_TEMPLATES_BY_PRESET = {"tiny": 6, "quick": 12, "laptop": 24, "paper": None}


class TransformerReader(Reader):
    libraries = ("transformers",)

    def __init__(
        self, series: Sequence[Source], tokenizer: str | None, device: torch.device
    ) -> None:
        self._first, self._device, self._is_named = series[0], device, bool(tokenizer)
        self._pieces = Pieces(_load_tokenizer(_find_tokenizer(series, tokenizer)))

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """The words of one token, and longer ones from the text as peers for the study's."""
        from_text = [word for word in counts if word.isalpha()]
        words = list(dict.fromkeys(self._pieces.whole_words() + from_text))[:size]
        words = list(dict.fromkeys(words + from_text[: size // 3] + wanted))
        cut = dict(zip(words, self._pieces.of_words(words), strict=True))
        known = [word for word in words if self._pieces.knows(cut[word])]
        pieced = tuple(word for word in known if len(cut[word]) > 1)
        return Vocabulary((UNKNOWN, PARAGRAPH_END, *known), pieced=pieced)

    def load(self, source: Source, vocabulary: Vocabulary) -> Loaded:
        folder = source.fetch()
        self._check_tokenizer(folder, source)
        network = _load_network(folder, source).to(self._device)
        layer = network.get_input_embeddings()
        words = self._pieces.of_words(vocabulary.real_words)
        if (tokens := len(self._pieces.tokenizer)) > len(layer.weight):
            raise UserError(
                f"The tokenizer has {tokens:,} tokens, and {source.name} only "
                f"{len(layer.weight):,} embeddings. Name the model's own with --tokenizer."
            )
        if not all(map(self._pieces.knows, words)):
            raise UserError(f"The tokenizer of {source.name} is not that of the run.")
        with torch.inference_mode():
            # Through the layer, since some scale their weights.
            table = layer(torch.arange(tokens, device=self._device)).cpu().numpy()
        means = [table[list(ids)].mean(axis=0) for ids in words]
        tensors = {"embedding": as_stored(np.vstack([np.zeros_like(table[:2]), means]), source)}
        kept = VectorModel.from_tensors(tensors, vocabulary)
        model = TransformerModel(kept.rows, kept.embedding, network=network, pieces=self._pieces)
        return Loaded(f"{network.config.model_type} Transformer", tensors, model)

    def max_templates(self, preset: Settings) -> int | None:
        return _TEMPLATES_BY_PRESET[preset.preset]

    def passages(
        self, dataset: Dataset, paragraphs: Iterable[str], tokens: int
    ) -> Callable[[int], Ints] | None:
        """A seeded sample of the text as it is written, in the model's own tokens."""
        first = self._first.place
        folder = first if isinstance(first, Path) else first.download(weights=False)
        with _loading(self._first.name):
            config = transformers.AutoConfig.from_pretrained(folder, **_SAFE)
        length = min(PASSAGE_LENGTH, getattr(config, "max_position_embeddings", 2**31) - 1)
        draw, count = random.Random(0), max(1, tokens // length)
        chosen = heapq.nsmallest(count, _stretches(paragraphs), key=lambda _: draw.random())
        if not chosen:
            return None
        rows = [self._pieces.start + ids for ids in self._pieces.encode(chosen)]
        length = min(length + 1, max(map(len, rows)))
        sample = np.array([row[:length] for row in rows if len(row) >= length])
        return lambda wanted: sample[: max(1, wanted // (length - 1))]

    def _check_tokenizer(self, folder: Path, source: Source) -> None:
        if self._is_named or not _has_tokenizer(folder):
            return
        if _load_tokenizer(folder).get_vocab() != self._pieces.tokenizer.get_vocab():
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


def _has_tokenizer(folder: Path) -> bool:
    """Without these files, `transformers` would make up an empty tokenizer."""
    return any((folder / name).is_file() for name in _TOKENIZER_FILES)


def _find_tokenizer(series: Sequence[Source], chosen: str | None) -> Path:
    places: list[Path | hub.Revision]
    if chosen:
        path = Path(chosen).expanduser()
        places = [path if path.is_dir() else path.parent] if path.exists() else []
        places = places or [*hub.revisions_of(chosen, ())]
    elif isinstance(first := series[0].place, Path):
        places = [*(source.place for source in series), first.resolve().parent]
    else:
        places = [first, hub.Revision(first.model)]
    for place in places:
        if _has_tokenizer(folder := place if isinstance(place, Path) else place.download(False)):
            return folder
    raise UserError(
        f"There is no tokenizer in {chosen or f'{series[0].name} or beside it'}. "
        "Name its folder, or its model on the hub, with --tokenizer."
    )


def _load_tokenizer(folder: Path) -> Any:
    with _loading(f"The tokenizer in {folder}"):
        return transformers.AutoTokenizer.from_pretrained(folder, **_SAFE)


def _load_network(folder: Path, source: Source) -> Any:
    with _loading(source.name):
        _refuse_other_weights(folder, source)
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # a config may name a kernel to download
            output_loading_info=True,
            **_SAFE,
        )
    network, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"{source.name} is not a whole causal language model: it lacks {missing[0]}, which "
            "would be filled in at random."
        )
    network.eval().requires_grad_(False)
    # An encoder such as BERT loads too, and would see the very word that it is to predict.
    first, second = network(input_ids=torch.tensor([[1, 2, 3], [1, 4, 5]])).logits[:, 0]
    if not first.isfinite().any():
        raise UserError(f"{source.name} has weights that are not numbers.")
    if not torch.allclose(first, second, rtol=1e-4, atol=1e-4):
        raise UserError(f"{source.name} reads ahead, so it is not a causal language model.")
    return network


def _refuse_other_weights(folder: Path, source: Source) -> None:
    """An index or a config can make `transformers` load a pickle, despite `use_safetensors`."""
    config = json.loads((folder / CONFIG).read_bytes())
    named = [config.get("transformers_weights") or ".safetensors"]
    for index in folder.glob("*.safetensors.index.json"):
        named += json.loads(index.read_bytes())["weight_map"].values()
    is_safe = all(name.endswith((".safetensors", ".safetensors.index.json")) for name in named)
    if not (is_safe and any(folder.glob("*.safetensors"))) or any(folder.glob("adapter_*")):
        raise UserError(
            f"{source.name} does not have all its weights as safetensors, and nothing else is "
            "loaded. docs/importing.md shows how to convert them."
        )
    if config.get("auto_map") and config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise UserError(f"{source.name} needs code of its own, and such code is never run.")


@contextmanager
def _loading(name: str) -> Iterator[None]:
    logs = transformers.utils.logging
    verbosity = logs.get_verbosity()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        with hub.reported_as(f"{name} cannot be loaded"):
            yield
    finally:
        logs.set_verbosity(verbosity)
