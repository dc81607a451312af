"""Writing a debiased model as a folder that `from_pretrained` loads."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.system.disk import check_space
from birth_of_bias.precompute.importers.huggingface import loading
from birth_of_bias.precompute.importers.huggingface.model import CausalModel
from birth_of_bias.precompute.importers.huggingface.network import Network
from birth_of_bias.precompute.importers.series import Source

_WORDS_CHECKED = 8
_WORDS_NAMED = 5

logger = logging.getLogger(__name__)


def check_target(out: Path) -> None:
    if not out.parent.is_dir() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise UserError(f"Cannot write the model to {out}. Name a new folder, in one that exists.")


def check_whole_words(words: list[str], pieced: tuple[str, ...]) -> None:
    """A saved model has one row for a token, whichever word that token is part of."""
    if not pieced:
        return
    named = ", ".join(pieced[:_WORDS_NAMED]) + (", …" if pieced[_WORDS_NAMED:] else "")
    cure = "Use a method that changes every word, without --words"
    if whole := [word for word in words if word not in pieced]:
        cure += f", or change only the others: --words {','.join(whole)}"
    raise UserError(
        f"A saved model cannot change only {named}: other words share their tokens. {cure}."
    )


def export_model(model: CausalModel, source: Source, coverage: Coverage, out: Path) -> None:
    """In the number format of `source`. The folder appears only once it has been loaded again."""
    check_target(out)
    check_whole_words(model.changed_words, model.pieces.in_pieces(model.changed_words))
    module = loading.load_network(source.fetch(), source.name, dtype="auto")
    _untie(module)
    weight = module.get_input_embeddings().weight
    weight.copy_(_debiased_weight(model, weight.float()))
    check_space(out, sum(each.nbytes for each in module.state_dict().values()))
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as temporary:
        folder = Path(temporary) / "model"
        with loading.quietly(f"{source.name} cannot be saved"):
            module.save_pretrained(folder)
            model.pieces.tokenizer.save_pretrained(folder)
        saved = loading.load_network(folder, out.name)
        for layer in ("get_input_embeddings", "get_output_embeddings"):
            if not getattr(saved, layer)().weight.equal(getattr(module, layer)().weight.float()):
                raise UserError(
                    f"{source.name} ties its input and output embeddings again as it loads, so "
                    "the input side cannot be changed alone. `export eraser` gives the matrix."
                )
        _report_difference(model, saved, coverage, weight.dtype)
        if out.exists():
            out.rmdir()
        folder.rename(out)


def _untie(module: Any) -> None:
    """Erasers change the input side alone, so a tied output layer needs weights of its own."""
    seen = set()
    for name, parameter in list(module.named_parameters(remove_duplicate=False)):
        if id(parameter) in seen:
            owner, _, own_name = name.rpartition(".")
            copy = torch.nn.Parameter(parameter.clone(), requires_grad=False)
            setattr(module.get_submodule(owner), own_name, copy)
        seen.add(id(parameter))
    for config in (module.config, module.config.get_text_config()):
        config.tie_word_embeddings = False


def _debiased_weight(model: CausalModel, weight: torch.Tensor) -> torch.Tensor:
    words = model.changed_words
    word_of = {ids[0]: word for word, ids in zip(words, model.pieces.of_words(words), strict=True)}
    row = tuple((id_, word_of.get(id_, "")) for id_ in range(len(weight)))
    before = torch.tensor(model.network.embeddings(range(len(weight))))
    change = model.changed(before.clone()[None], [row])[0] - before
    layers_factor = before.double().norm() / weight.double().norm()  # Some scale their weights.
    return weight + change / float(layers_factor)


def _report_difference(model: CausalModel, saved: Any, coverage: Coverage, dtype: Any) -> None:
    if not (prompts := coverage.prompts):
        return
    network = Network(
        saved.to(model.network.module.device), "the saved model", model.network.is_masked
    )
    plain = replace(model, network=network, erasures=(), shifts={}, memory={})
    words = (model.changed_words or coverage.targets)[:_WORDS_CHECKED]
    ours, theirs = (
        np.diff(each.next_word_scores(prompts, words, coverage.study.pronouns)).mean(axis=1)
        for each in (model, plain)
    )
    logger.info(
        "Loaded again (%s), its log odds of “%s” and “%s” are within %.1g of those reported.",
        str(dtype).removeprefix("torch."),
        *coverage.study.pronouns,
        max(np.abs(ours - theirs).max(), 1e-6),
    )
