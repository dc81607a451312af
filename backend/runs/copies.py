"""Copies of a run to give to others: one without its rare words, and one that is also small."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress, groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder, is_vacant, weights_file
from birth_of_bias.backend.store.results import Result
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.study.vocabulary import BY_WORD, MIN_COUNT, Vocabulary

Weights = Literal["debiased", "study", "none"]

_COMMONEST_WORDS = 2_000  # three quarters of an English text


def write_clean_copy(run: Run, out: Path, min_count: int = MIN_COUNT) -> int:
    """Keeps all but the corpus's rare words and file names. Returns how many words it left out."""
    vocabulary = _shareable(run, min_count)
    hidden = set(run.public_vocabulary.words) - set(vocabulary.words)
    _write_copy(run, out, vocabulary, run.folder.names, hidden=hidden)
    return len(run.vocabulary.words) - len(vocabulary.words)


def write_slim_copy(run: Run, out: Path, weights: Weights = "debiased") -> None:
    """A clean copy with all tables, and with fewer weights.

    "debiased" keeps the last checkpoint whole, and at debiased checkpoints what the lab needs.
    "study" keeps what a later measure of the studies' words needs, at the last checkpoint alone.
    "none" keeps no weights, and of the vocabulary only the studies' words.
    """
    if not run.manifest.finished:
        raise UserError(f"{run.folder.path} is unfinished. Finish it before slimming it.")
    vocabulary, (*earlier, last) = _shareable(run, MIN_COUNT), run.manifest.checkpoints
    names = {name for name in run.folder.names if not name.endswith(".safetensors")}
    words = set(run.studied_words)
    if weights == "none":
        studied = [word for word in vocabulary.real_words if word in words]
        _write_copy(run, out, vocabulary.reduced(studied), names)
        return
    for study in run.manifest.studies.values():
        words.update(reference_words(study, vocabulary))
    if weights == "study":
        if last.checkpoint not in run.checkpoints_with_weights:
            raise UserError(f"{run.folder.path} holds no weights. Slim the run that it came from.")
        words.update(_words_for_new_prompts(run, vocabulary))
        cut = {weights_file(last.checkpoint): words}
        names |= cut.keys()
    else:
        cut = {weights_file(entry.checkpoint): words for entry in earlier}
        dropped = {weights_file(entry.checkpoint) for entry in earlier if not entry.debiased}
        names = set(run.folder.names) - dropped
    _write_copy(run, out, vocabulary, names, {} if words >= {*vocabulary.real_words} else cut)


def _words_for_new_prompts(run: Run, vocabulary: Vocabulary) -> list[str]:
    """The commonest, and those that begin with a measured word, such as "Nurse" and "nurses"."""
    studies = run.manifest.studies.values()
    stems = tuple(word.casefold() for study in studies for word in study.target_words)
    forms = [word for word in vocabulary.real_words if word.casefold().startswith(stems)]
    return [*vocabulary.real_words[:_COMMONEST_WORDS], *forms]


def _shareable(run: Run, min_count: int) -> Vocabulary:
    """Words of equal count get into alphabetical order. In the text's own, they could be read."""
    vocabulary, words = run.vocabulary, run.words_to_share(min_count)
    if vocabulary.counts:
        words = [word for _, alike in groupby(words, vocabulary.count) for word in sorted(alike)]
    elif len(words) < len(vocabulary.real_words):  # A Transformer's last words are from the text.
        own = vocabulary.ids[vocabulary.pieced[0]] - 2
        words[own:] = sorted(words[own:])
    return vocabulary.reduced(words)


def _write_copy(
    run: Run,
    out: Path,
    vocabulary: Vocabulary,
    names: Collection[str],
    cut: Mapping[str, Collection[str]] = {},
    hidden: Collection[str] = (),
) -> None:
    """`cut` has, for some files of weights, the only words to keep there.

    The words `hidden` are taken out of the lists of likeliest next words.
    """
    if not is_vacant(out):
        raise UserError(f"{out} is not empty. Name a new folder.")
    run.folder.check(*names)  # before anything is written
    manifest = run.manifest
    corpus = manifest.corpus and replace(manifest.corpus, files=())
    start = replace(manifest, corpus=corpus, finished=False, checkpoints=(), files={})
    copy, files = RunFolder.create(out, start), {}
    for name in sorted(names):
        files[name] = vocabulary.encode() if name == VOCABULARY else run.folder.read(name)
        if name.endswith(".next_words.json.gz") and hidden:
            files[name] = _without_next_words(run, name, hidden)
        if name.endswith(".safetensors") and (name in cut or vocabulary != run.vocabulary):
            tensors = run.folder.decode(name, safetensors.numpy.load)
            with run.folder.decoding(name):
                tensors = _rearranged(tensors, run.vocabulary, vocabulary)
                if name in cut:
                    if "word_ids" not in tensors:
                        typical = np.median(tensors["embedding"][2:], axis=0, keepdims=True)
                        tensors["typical_embedding"] = typical
                    tensors = vocabulary.cut_down(tensors, cut[name])
            files[name] = safetensors.numpy.save(tensors)
        if name.startswith("weights/"):  # They come last, and are too large to hold all at once.
            copy.commit(files)
            files = {}
    copy.commit(files, finished=manifest.finished, checkpoints=manifest.checkpoints)


def _without_next_words(run: Run, name: str, hidden: Collection[str]) -> bytes:
    result = run.folder.decode(name, partial(Result.decode, Place(File.NEXT_WORDS)))
    with run.folder.decoding(name):
        table = result.tables["next_words"]
        is_kept = [word not in hidden for word in table["next_word"]]
    result.tables["next_words"] = {key: list(compress(table[key], is_kept)) for key in table}
    return result.encode()


def _rearranged(
    tensors: Mapping[str, NDArray[Any]], old: Vocabulary, new: Vocabulary
) -> dict[str, NDArray[Any]]:
    """Weights, or the scores of every word, with their rows for the new vocabulary."""
    if "output_bias" not in tensors and tensors.get("embedding", np.empty(0)).ndim < 2:
        places = [old.ids[word] - 2 for word in new.real_words]
        return {name: each if ":" in name else each[places] for name, each in tensors.items()}
    rows = old.rows(tensors.get("word_ids"))
    words = [word for word in new.words if word in rows]
    changed = {name: tensors[name][[rows[word] for word in words]] for name in BY_WORD & {*tensors}}
    if "word_ids" in tensors:
        changed["word_ids"] = np.array([new.ids[word] for word in words], np.int32)
    return {**tensors, **changed}
