"""The manifest: how a run was made, and which files belong to it."""

import json
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field, TypeAdapter, ValidationError

from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL, WORD_VECTORS, Ability
from birth_of_bias.backend.store.corpus_formats import CorpusFormat
from birth_of_bias.backend.store.migrations import upgrade_manifest
from birth_of_bias.backend.study.coverage import Coverage, cover
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary

FORMAT = 3
NEAR_TOKENS = 200  # how far `near` reaches on each side of a word
# Of an imported model's median embedding. The SVM's C = 1 suits about the demo's, which is 3.3.
# With much shorter vectors, it only finds the difference of the groups' means.
STANDARD_LENGTH = 4

ModelKind = Literal["lstm", "transformer", "vectors"]
Clock = Literal["tokens", "steps", "checkpoints"]

# For each kind of model: what it can do, and what the weights that a run keeps of it can do.
_ABILITIES = {
    "lstm": (LANGUAGE_MODEL, LANGUAGE_MODEL),
    "transformer": (LANGUAGE_MODEL, WORD_VECTORS),
    "vectors": (WORD_VECTORS, WORD_VECTORS),
}

# No part may start with a dot or hold a backslash or colon, so no name leaves the run's folder.
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]
StudyKey = Annotated[str, Field(pattern=r"^\w+$")]  # it names a folder


@dataclass(frozen=True)
class Settings:
    """Everything besides the corpus and the study that decides a run's results."""

    preset: str
    seed: int
    layers: int
    width: int
    vocabulary_size: int
    # Training ends at whichever of these two comes first. At least one is set.
    epochs: int | None
    tokens: int | None
    softmax: Literal["sampled", "exact"]
    negatives: int
    dropout: float
    learning_rate: float
    schedule: Literal["falling", "linear", "plateau"]
    clip: float
    batch_size: int
    sequence_length: int
    first_epoch_checkpoints: int
    later_epoch_checkpoints: int
    debiased_checkpoints: int
    perplexity_tokens: int
    debias_perplexity_tokens: int
    max_templates: int | None
    spacing: Literal["log", "square"] = "log"  # of the first epoch's checkpoints
    swap_fraction: float = 0.0
    near: tuple[str, ...] = ()  # if given, only the text around these words is swapped
    drop: tuple[str, ...] = ()  # the articles that hold these words are left out of training
    heldout_tokens: int | None = None  # only the first version of `Reading` has such a limit

    kind: ClassVar[ModelKind] = "lstm"
    max_sets: ClassVar[None] = None
    read_steps: ClassVar[None] = None
    is_masked: ClassVar[bool] = False
    ignores_case: ClassVar[bool] = False

    @property
    def named_words(self) -> tuple[str, ...]:
        return tuple(sorted({*self.near, *self.drop}))


@dataclass(frozen=True)
class Imported:
    """Takes the place of `Settings` for a model that was trained elsewhere."""

    kind: ModelKind
    architecture: str
    width: int
    preset: str
    checkpoints: int  # in the whole series
    debiased_checkpoints: int
    perplexity_tokens: int
    debias_perplexity_tokens: int
    max_templates: int | None
    max_sets: int | None = None  # of each benchmark
    read_steps: tuple[int, ...] | None = None  # an eraser's that get sentences, if not all do
    is_masked: bool = False  # it fills a gap in a sentence, and does not predict the next word
    ignores_case: bool = False  # it has no capitals, so every study is read in lower case
    is_scaled: bool = False  # each checkpoint's embeddings are stored times its `scale`

    @property
    def has_more_words(self) -> bool:
        """Whether the model may know words that the run has not kept."""
        return self.kind != "lstm"


@dataclass(frozen=True)
class Reading:
    """How a corpus's files become tokens."""

    format: CorpusFormat = "auto"
    text_field: str = "text"
    tokenised: bool = False
    encoding: str = "utf-8"
    wrapped: bool | None = None  # None refuses a text that looks wrapped
    # The rules for reading, sampling and shuffling. A run keeps its own, to find its text again.
    version: Literal[1, 2] = 2

    @property
    def is_first_version(self) -> bool:
        return self.version == 1


@dataclass(frozen=True)
class CorpusFile:
    name: str
    bytes: int
    sha256: str


@dataclass(frozen=True)
class CorpusRecord:
    """`sha256` is that of the tokens, so the same text matches however it is compressed."""

    files: tuple[CorpusFile, ...]
    sha256: str
    articles: int
    training_tokens: int
    heldout_tokens: int
    reading: Reading
    share: float | None = None  # of the text, in training or held out. Version 1 did not know it.
    near_tokens: int = 0  # of the training tokens: those in the stretches that `near` swapped
    dropped_tokens: int = 0  # that `drop` left out. They are not among the training tokens.

    @property
    def is_sampled(self) -> bool:
        return self.share is not None and self.share < 1


@dataclass(frozen=True)
class Checkpoint:
    """None is what an imported checkpoint does not tell."""

    checkpoint: int
    step: int | None
    tokens: int | None
    epoch: float | None
    train_seconds: float | None
    perplexity: float | None
    debiased: bool
    # An imported one's name, and the hash of the files that it was read from.
    source: str | None = None
    sha256: str | None = None
    commit: str | None = None  # on the Hugging Face hub, if it came from there
    scale: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0


@dataclass(frozen=True)
class Manifest:
    format: int
    finished: bool
    description: str
    settings: Settings | Imported
    corpus: CorpusRecord | None
    # The first is the one that the run was made with. `study` is the key of the one shown.
    studies: dict[StudyKey, Study]
    study: str
    environment: dict[str, str]
    checkpoints: tuple[Checkpoint, ...]
    files: dict[FileName, str]

    def __post_init__(self) -> None:
        if self.study not in self.studies:
            raise ValueError(f"study {self.study} is not among the studies")
        for study in self.studies.values():
            study.check()
        if self.trained and not (self.corpus and self.clock == "tokens"):
            raise ValueError("a trained run has a corpus, and its checkpoints have tokens")
        if [entry.checkpoint for entry in self.checkpoints] != list(range(len(self.checkpoints))):
            raise ValueError("the checkpoints are not numbered from 0")

    @property
    def imported(self) -> Imported | None:
        return self.settings if isinstance(self.settings, Imported) else None

    @property
    def trained(self) -> Settings | None:
        return self.settings if isinstance(self.settings, Settings) else None

    @property
    def abilities(self) -> frozenset[Ability]:
        """What the model could do when it was measured."""
        return _ABILITIES[self.settings.kind][0]

    @property
    def stored_abilities(self) -> frozenset[Ability]:
        """What the run's own weights can do."""
        return _ABILITIES[self.settings.kind][1]

    @property
    def reads_sentences(self) -> bool:
        return "sentence_vectors" in self.abilities

    @property
    def weights_read_sentences(self) -> bool:
        return "sentence_vectors" in self.stored_abilities

    @property
    def can_measure_again(self) -> bool:
        return self.stored_abilities == self.abilities

    @property
    def is_on_the_hub(self) -> bool:
        """Then the model can be fetched again, exactly as it was measured."""
        return bool(self.checkpoints) and all(entry.commit for entry in self.checkpoints)

    @property
    def knows_training(self) -> bool:
        """Whether the corpus is the training text, and the run knows the order of its reading."""
        return self.trained is not None

    @property
    def clock(self) -> Clock:
        """The finest count of training that every checkpoint has."""
        if all(entry.tokens is not None for entry in self.checkpoints):
            return "tokens"
        return "steps" if all(e.step is not None for e in self.checkpoints) else "checkpoints"

    @property
    def times(self) -> list[int]:
        """Each checkpoint's place on that clock."""
        field = {"tokens": "tokens", "steps": "step", "checkpoints": "checkpoint"}[self.clock]
        return [getattr(entry, field) for entry in self.checkpoints]

    @property
    def training_study(self) -> Study:
        return next(iter(self.studies.values()))

    def as_read(self, study: Study) -> Study:
        return study.in_lower_case() if self.settings.ignores_case else study

    def coverage(self, study: Study, vocabulary: Vocabulary) -> Coverage:
        limits = self.settings
        return cover(study, vocabulary, limits.max_templates, self.reads_sentences, limits.max_sets)

    def key_of(self, study: Study) -> str | None:
        """Where this study's results are, even if stored with more or fewer optional parts."""
        keys = [key for key, stored in self.studies.items() if study.agrees_with(stored)]
        return max(keys, key=lambda key: self.studies[key] == study, default=None)


_ADAPTER = TypeAdapter(Manifest)


def encode_manifest(manifest: Manifest) -> bytes:
    return _ADAPTER.dump_json(manifest, indent=1) + b"\n"


def decode_manifest(data: bytes, name: str) -> Manifest:
    try:
        fields = json.loads(data)
        version = int(fields["format"])
    except ValueError, KeyError, TypeError, OverflowError, RecursionError:
        raise UserError(f"{name} is damaged, or is not a run's manifest.") from None
    if version > FORMAT:
        raise UserError(
            f"{name} has run format {version}, and this version reads up to {FORMAT}. "
            "Upgrade birth-of-bias."
        )
    try:
        return _ADAPTER.validate_python(upgrade_manifest(fields))
    except ValidationError as error:
        raise UserError(f"{name} is damaged: {first_problem(error)}") from None
