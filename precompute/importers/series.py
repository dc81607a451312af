"""The checkpoints that the command line names, in training order, with their steps and tokens."""

import hashlib
import logging
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt, ValidationError

from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.store.manifest import ModelKind
from birth_of_bias.precompute.corpus.files import file_sha256, natural_order
from birth_of_bias.precompute.importers.huggingface import branches, hub
from birth_of_bias.precompute.importers.names import pattern_of, refuse_parallel, stage_in, step_in

CONFIG = "config.json"
PROGRESS = "progress.json"

_PROGRESS_FILES = (PROGRESS, "trainer_state.json")
_STEP_KEYS = AliasChoices("step", "global_step")
_TOKEN_KEYS = AliasChoices("tokens", "num_input_tokens_seen")
_PICKLES = {".bin", ".ckpt", ".pickle", ".pkl", ".pt", ".pth"}

logger = logging.getLogger(__name__)


class Progress(BaseModel):
    """How far training has come, as `Recorder` or the `transformers` Trainer writes it."""

    step: NonNegativeInt | None = Field(default=None, validation_alias=_STEP_KEYS)
    tokens: NonNegativeInt | None = Field(default=None, validation_alias=_TOKEN_KEYS)
    epoch: float | None = Field(default=None, ge=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Source:
    name: str  # stored in the run, so never a whole path
    kind: ModelKind
    place: Path | hub.Revision
    step: int | None = None
    tokens: int | None = None
    epoch: float | None = None

    def fetch(self) -> Path:
        return self.place if isinstance(self.place, Path) else self.place.download()

    def commit(self) -> str | None:
        return None if isinstance(self.place, Path) else self.place.commit or self.fetch().name

    def sha256(self) -> str:
        path = self.fetch()
        files = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
        return hashlib.sha256("".join(map(file_sha256, files)).encode()).hexdigest()


def find_series(
    models: Sequence[str], revisions: Sequence[str] = (), tokens_per_step: int | None = None
) -> list[Source]:
    if revisions and (len(models) > 1 or Path(models[0]).exists() or "@" in models[0]):
        raise UserError("--revisions goes with the name of one model on the hub.")
    series = [source for model in models for source in _sources(model, revisions)]
    if other := next((each for each in series if each.kind != series[0].kind), None):
        raise UserError(
            f"{series[0].name} and {other.name} are different kinds of model. Import each alone."
        )
    refuse_parallel(each.name for each in series)
    series = _in_order(_without_faulty_branches(series))
    if tokens_per_step:
        if unknown := [each.name for each in series if each.step is None]:
            raise UserError(
                f"--tokens-per-step needs steps, and {unknown[0]} does not tell its own."
            )
        if len({stage_in(each.name) for each in series}) > 1:
            raise UserError("--tokens-per-step needs one stage, as each counts its own steps.")
        series = [replace(each, tokens=(each.step or 0) * tokens_per_step) for each in series]
    return _with_common_clocks(series)


def on_the_hub(revision: hub.Revision) -> Source:
    return Source(str(revision), "transformer", revision, step_in(revision.revision or ""))


def _without_faulty_branches(series: list[Source]) -> list[Source]:
    """A single model is not listed, so that it loads from the cache without a connection."""
    revisions = [each.place for each in series if isinstance(each.place, hub.Revision)]
    if len(revisions) < 2:
        return series
    kept = {str(each): on_the_hub(each) for each in branches.with_own_weights(revisions)}
    found = (each if isinstance(each.place, Path) else kept.get(each.name) for each in series)
    return [each for each in found if each]


def _sources(model: str, revisions: Sequence[str]) -> list[Source]:
    path = Path(model).expanduser()
    if not path.exists():
        named = hub.Revision.named(model)
        return list(map(on_the_hub, branches.revisions_of(named.model, revisions) or [named]))
    if path.is_file():
        return [_file(path)]
    inside = [each for each in path.iterdir() if not each.name.startswith(".")]
    if folders := [each for each in inside if each.is_dir() and _is_checkpoint(each)]:
        # Keep the commonest pattern of names, so that "best-checkpoint-4" is not taken for a step.
        shortest_first = sorted(folders, key=lambda each: len(each.name))
        pattern = statistics.mode(pattern_of(each.name) for each in shortest_first)
        kept = [each for each in folders if pattern_of(each.name) == pattern]
        rest = [each for each in inside if each not in kept]
        if others := [each.name for each in rest if any(each.glob("*.safetensors"))]:
            logger.warning("Left out, as they are not named like the others: %s", ", ".join(others))
        return [source for each in sorted(kept, key=natural_order) for source in _folder(each)]
    return _folder(path)


def _is_checkpoint(folder: Path) -> bool:
    has_model = (folder / CONFIG).exists() or any(folder.glob("*.safetensors"))
    return step_in(folder.name) is not None or (has_model and bool(re.search(r"\d", folder.name)))


def _folder(path: Path) -> list[Source]:
    files = sorted(path.glob("*.safetensors"), key=natural_order)
    if not files:
        if pickles := [each for each in path.iterdir() if each.suffix in _PICKLES]:
            raise _is_pickle(min(pickles, key=lambda each: "model" not in each.name))
        raise UserError(
            f"{path} holds no .safetensors file and no checkpoint folder. "
            "Word vectors are named by their files."
        )
    if (path / "adapter_config.json").exists():
        raise UserError(f"{path} holds an adapter. Merge it into its model, and save that.")
    is_transformer = (path / CONFIG).exists()
    if len(files) > 1 and not is_transformer:
        return list(map(_file, files))
    name, told = path.resolve().name, _progress(path)
    step = step_in(name) if told.step is None else told.step
    if is_transformer:
        return [Source(name, "transformer", path, step, told.tokens, told.epoch)]
    return [Source(name, "lstm", files[0], step, told.tokens, told.epoch)]


def _file(path: Path) -> Source:
    if path.suffix in _PICKLES:
        raise _is_pickle(path)
    if path.suffix != ".safetensors":
        return Source(path.name, "vectors", path, step_in(path.name))
    if (path.parent / CONFIG).exists():
        return _folder(path.parent)[0]
    return Source(path.name, "lstm", path, step_in(path.name))


def _is_pickle(path: Path) -> UserError:
    return UserError(
        f"{path} is a pickle or another binary file, and is not loaded, since a pickle can run "
        "code. docs/importing.md shows how to convert it."
    )


def _progress(folder: Path) -> Progress:
    for path in (folder / name for name in _PROGRESS_FILES if (folder / name).exists()):
        try:
            told = Progress.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise UserError(f"{path} is damaged: {first_problem(error)}") from None
        # The Trainer says 0 unless it was asked to count tokens.
        return told.model_copy(update={"tokens": told.tokens or None}) if told.step else told
    return Progress()


def _in_order(series: list[Source]) -> list[Source]:
    """By stage and step, or else by the number in the names, since a shell puts 1000 before 200."""

    def time(source: Source) -> tuple[int, int]:
        return stage_in(source.name), source.step or 0

    if all(each.step is not None for each in series) and len({*map(time, series)}) == len(series):
        return sorted(series, key=time)
    patterns = {pattern_of(each.name) for each in series}
    if len(patterns) == 1 and len({each.name for each in series}) == len(series):
        return sorted(series, key=lambda each: natural_order(Path(each.name)))
    return series


def _with_common_clocks(series: list[Source]) -> list[Source]:
    """Keep the steps, tokens or epochs only if every checkpoint has them and they rise."""
    untimed = [each.name for each in series if each.step is None]
    if 0 < len(untimed) < len(series):
        logger.warning("%s does not tell its step, so time is counted in checkpoints.", untimed[0])
    for clock in ("step", "tokens", "epoch"):
        values = [getattr(each, clock) for each in series]
        if None in values or any(a >= b for a, b in pairwise(values)):
            unknown: dict[str, Any] = {clock: None}
            series = [replace(each, **unknown) for each in series]
    return series
