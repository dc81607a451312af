"""The manifest: how a run was made, and which files belong to it."""

import json
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.study import Study

FORMAT = 1

# No part may start with a dot or hold a backslash or colon, so no name leaves the run's folder.
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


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
    schedule: Literal["linear", "plateau"]
    clip: float
    batch_size: int
    sequence_length: int
    first_epoch_checkpoints: int
    later_epoch_checkpoints: int
    debiased_checkpoints: int
    heldout_tokens: int
    perplexity_tokens: int
    debias_perplexity_tokens: int
    max_templates: int | None
    swap_fraction: float = 0.0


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


@dataclass(frozen=True)
class Checkpoint:
    checkpoint: int
    step: int
    tokens: int
    epoch: float
    train_seconds: float
    perplexity: float
    debiased: bool


@dataclass(frozen=True)
class Manifest:
    format: int
    finished: bool
    description: str
    settings: Settings
    corpus: CorpusRecord
    # By key, the one that the run was trained with first. `study` is the key of the one shown.
    studies: dict[str, Study]
    study: str
    environment: dict[str, str]
    checkpoints: tuple[Checkpoint, ...]
    files: dict[FileName, str]

    def __post_init__(self) -> None:
        if self.study not in self.studies:
            raise ValueError(f"study {self.study} is not among the studies")

    @property
    def training_study(self) -> Study:
        return next(iter(self.studies.values()))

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
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{name} is damaged, or is not a run's manifest.") from None
    if version > FORMAT:
        raise UserError(
            f"{name} has run format {version}, and this version reads up to {FORMAT}. "
            "Upgrade birth-of-bias."
        )
    try:
        return _ADAPTER.validate_python(fields)
    except ValidationError as error:
        raise UserError(f"{name} is damaged: {first_problem(error)}") from None
