"""Less measuring, for tests that make a run and do not look at how precise its results are."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from birth_of_bias.precompute.corpus import dataset
from birth_of_bias.precompute.measuring import jobs
from birth_of_bias.precompute.presets import PRESETS


@contextmanager
def measuring():
    """Short passages, few of them, and fewer shuffles in an import. It holds in this process."""
    few = {"perplexity_tokens": 500, "debias_perplexity_tokens": 250}
    with (
        mock.patch.dict(PRESETS, {name: replace(each, **few) for name, each in PRESETS.items()}),
        mock.patch.object(dataset, "PASSAGE_LENGTH", 25),  # An LSTM reads a few long rows slowly.
        mock.patch.object(jobs, "_SHUFFLES_IN_ALL", 6),
    ):
        yield
