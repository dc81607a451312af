"""What only some commands need: torch, a device, and the model of an imported run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

lazy import torch

from birth_of_bias.backend.errors import UserError
lazy from birth_of_bias.backend.runs.run import Run
lazy from birth_of_bias.precompute.importers.at_hand import RunAtHand
lazy from birth_of_bias.precompute.machine import choose_device, limit_threads


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"This command needs {error.name}. In the project's folder, run "
            f'`make install-{extra}` or `pip install ".[{extra}]"`.'
        ) from None


def set_up_device(device: str, threads: int | None) -> torch.device:
    if threads:
        limit_threads(threads)
    return choose_device(device)


def with_model(
    run: Run, models: Sequence[str], tokenizer: str | None, words: Sequence[str] = ()
) -> RunAtHand:
    """The run with its model at hand, and with those of the words that the model knows."""
    with needing("transformers"):
        at_hand = RunAtHand(run, models, tokenizer, set_up_device("auto", None))
        at_hand.learn(run.as_read(words))
    return at_hand


def check_can_be_saved(run: Run) -> None:
    if run.manifest.can_measure_again:
        raise UserError(
            f"{run.folder.path} is not of a Hugging Face model. `export vectors --method NAME` "
            "writes its debiased embeddings."
        )
