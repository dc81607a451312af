"""A copy of a run that is small enough to ship: all results, and few weights."""

from dataclasses import replace
from pathlib import Path

import safetensors.numpy

from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder, is_vacant, weights_file


def write_slim_copy(run: Run, out: Path, results_only: bool = False) -> None:
    """Keeps the last weights whole, and at debiased checkpoints what live debiasing needs.

    With `results_only` it keeps the tables alone: nothing that has a number for every word.
    """
    if not run.manifest.finished:
        raise UserError(f"{run.folder.path} is unfinished. Finish it before slimming it.")
    if not is_vacant(out):
        raise UserError(f"{out} is not empty. Name a new folder.")
    *earlier, _ = run.manifest.checkpoints
    dropped = {weights_file(entry.checkpoint) for entry in earlier}
    if results_only:
        dropped = {name for name in run.manifest.files if name.endswith(".safetensors")}
    files = {name: run.folder.read(name) for name in run.manifest.files.keys() - dropped}
    for entry in earlier:
        if entry.debiased and entry.checkpoint in run.checkpoints_with_weights and not results_only:
            files[weights_file(entry.checkpoint)] = _slim_weights(run, entry.checkpoint)
    copy = RunFolder.create(out, replace(run.manifest, finished=False, checkpoints=(), files={}))
    copy.commit(files, finished=True, checkpoints=run.manifest.checkpoints)


def _slim_weights(run: Run, checkpoint: int) -> bytes:
    stored = run.folder.read(weights_file(checkpoint))
    tensors = safetensors.numpy.load(stored)
    if "word_ids" in tensors:
        return stored
    words = set[str]()
    for study in run.manifest.studies.values():
        words.update(study.all_words(), study.weat_words, reference_words(study, run.vocabulary))
    return safetensors.numpy.save(run.vocabulary.cut_down(tensors, words))
