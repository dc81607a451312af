"""Finding a run's own text again, in the files that it was made from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Corpus, load_corpus
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.corpus.split import reading_limit, split


def reading_of(folder: RunFolder | None, asked: Reading) -> Reading:
    """Unless told otherwise, a run's corpus is read as it was the first time."""
    if not (folder and (record := folder.manifest.corpus)):
        return asked
    return record.reading if asked == Reading() else replace(asked, version=record.reading.version)


def check_same_corpus(folder: RunFolder | None, sha256: str, other_cure: str = "") -> None:
    if folder and (record := folder.manifest.corpus) and sha256 != record.sha256:
        names = ", ".join(file.name for file in record.files)
        text = f"the text that was in {names}" if names else "the same text"
        verb = "trained" if folder.manifest.knows_training else "measured"
        raise UserError(f"{folder.path} was {verb} on a different corpus. Give {text}{other_cure}.")


def corpus_of(
    folder: RunFolder, paths: Sequence[Path], asked: Reading, keep_tokens: bool = False
) -> Corpus:
    """The files, read and sampled by the run's rules. They may still hold another text."""
    reading, trained = reading_of(folder, asked), folder.manifest.trained
    limit = reading_limit(trained, reading) if trained else None
    return load_corpus(paths, limit, reading, keep_tokens)


def dataset_of(folder: RunFolder, corpus: Corpus, vocabulary: Vocabulary) -> Dataset:
    """The text as the run's model read it. An imported model is measured on all of it."""
    check_same_corpus(folder, corpus.sha256)
    if not (trained := folder.manifest.trained):
        return Dataset.of_whole(corpus, vocabulary, folder.manifest.settings.ignores_case)
    dataset = Dataset(*split(corpus, trained), vocabulary)
    return dataset.changed(folder.manifest.training_study, trained)
