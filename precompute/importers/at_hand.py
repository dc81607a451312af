"""An imported run together with its model, which can read words that the run did not keep."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.interface import Ability, Model
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder, weights_file
from birth_of_bias.backend.store.manifest import Checkpoint
from birth_of_bias.backend.study.vocabulary import ADDED
from birth_of_bias.precompute.importers.huggingface.hub import Revision
from birth_of_bias.precompute.importers.kinds import reader_of
from birth_of_bias.precompute.importers.reader import Loaded, Reader
from birth_of_bias.precompute.importers.series import Source, find_series, on_the_hub
lazy from birth_of_bias.precompute.importers.huggingface import export
lazy from birth_of_bias.precompute.importers.huggingface.export import export_model
lazy from birth_of_bias.precompute.importers.huggingface.model import CausalModel

logger = logging.getLogger(__name__)


class RunAtHand(Run):
    """`models` are as `import` takes them. Without any, the run's commits on the hub are used.

    It writes nothing, and keeps one checkpoint's model at a time.
    """

    def __init__(
        self, run: Run, models: Sequence[str], tokenizer: str | None, device: torch.device
    ) -> None:
        super().__init__(run.folder, run.study)
        if not super().lacks_words:
            raise UserError(f"{run.folder.path} holds its whole model. Leave out --model.")
        if not (models or self.manifest.is_on_the_hub):
            raise UserError(
                f"{run.folder.path} holds only some word vectors of its model. Name the model with "
                "--model, as it was given to `import`."
            )
        self._named = find_series(models) if models else []
        self._tokenizer, self._device = tokenizer, device
        self._loaded: dict[int, tuple[Loaded, VectorModel]] = {}

    @property
    def abilities(self) -> frozenset[Ability]:
        return self.manifest.abilities

    @property
    def lacks_words(self) -> bool:
        return False

    @cached_property
    def reader(self) -> Reader:
        series = self._named or [self.source(0)]
        if series[0].kind != self.manifest.settings.kind:
            raise UserError(f"{series[0].name} is another kind of model than the run's.")
        return reader_of(series, self._tokenizer, None, self._device)

    def learn(self, words: Sequence[str]) -> None:
        """Adds those of the words that the model knows to the vocabulary, in memory."""
        self.vocabulary = self.reader.extended(self.vocabulary, words)

    def source(self, checkpoint: int) -> Source:
        entry = self.manifest.checkpoints[checkpoint]
        if not self._named:
            revision = replace(Revision.named(entry.source or ""), commit=entry.commit)
            return on_the_hub(revision.listed() if self.manifest.checkpoints[1:] else revision)
        # A folder may have been renamed, so the name only says which one to try first.
        for each in sorted(self._named, key=lambda each: each.name != entry.source):
            source = pinned(each, entry) if each.name == entry.source else each
            if (
                entry.commit and source.commit() == entry.commit
            ) or source.sha256() == entry.sha256:
                return source
        raise UserError(
            f"--model does not have the weights of checkpoint {checkpoint} ({entry.source}). "
            "Name the model as it was given to `import`."
        )

    def load(self, checkpoint: int) -> tuple[Loaded, VectorModel]:
        kept = self._loaded.get(checkpoint)
        if kept and all(map(kept[1].knows, self.vocabulary.added)):
            return kept
        self._loaded, kept = {}, None
        source, stored = self.source(checkpoint), self.tensors(checkpoint)
        logger.info("Loading %s.", source.name)
        loaded = self.reader.load(
            source, self.vocabulary, self.manifest.checkpoints[checkpoint].scale
        )
        fresh = loaded.tensors["embedding"][stored.get("word_ids", slice(None))]
        if not np.allclose(fresh, stored["embedding"], rtol=2e-3, atol=1e-5):
            raise UserError(
                f"{source.name} does not give the embeddings that the run has. Name the tokenizer "
                "that it was imported with, with --tokenizer."
            )
        model = loaded.model or VectorModel.from_tensors(loaded.tensors, self.vocabulary)
        self._loaded[checkpoint] = loaded, model
        return loaded, model

    def model(self, checkpoint: int, *_: Any, **__: Any) -> VectorModel:
        """The whole model, whichever words are asked for."""
        return self.load(checkpoint)[1]

    def check_saving(self, method: str, words: Sequence[str] | None, out: Path) -> None:
        """Refuses what `save` would, before the work of debiasing."""
        export.check_target(out)
        chosen = self.as_read(
            words or (self.coverage.targets if ERASERS[method].moves_words else ())
        )
        export.check_whole_words(chosen, self.reader.in_pieces(chosen))

    def save(self, checkpoint: int, model: Model, out: Path) -> None:
        """Writes a debiased copy of a Hugging Face model, for `from_pretrained`."""
        assert isinstance(model, CausalModel)
        export_model(model, self.source(checkpoint), self.coverage, out)


def pinned(source: Source, entry: Checkpoint) -> Source:
    """A branch may have moved since the run's checkpoint was taken from it."""
    place = source.place
    if not (isinstance(place, Revision) and entry.commit) or place.commit == entry.commit:
        return source
    at_commit = replace(place, commit=entry.commit)
    return replace(source, place=at_commit.listed() if place.weights else at_commit)


def store_added(folder: RunFolder, checkpoint: int, loaded: Loaded) -> None:
    """Gives a stored checkpoint the rows of the words that the vocabulary has gained."""
    name, added = weights_file(checkpoint), loaded.tensors.get(ADDED)
    if added is not None:
        stored = folder.decode(name, safetensors.numpy.load)
        if len(stored.get(ADDED, ())) < len(added):
            folder.commit({name: safetensors.numpy.save(stored | {ADDED: added})})
