"""Less measuring, for tests that make a run and do not look at how precise its results are."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from birth_of_bias.precompute.corpus import dataset
from birth_of_bias.precompute.measuring import jobs
from birth_of_bias.precompute.presets import PRESETS


def measure(monkeypatch):
    """Short passages, few of them, and fewer shuffles in an import. It holds in this process."""
    few = {"perplexity_tokens": 500, "debias_perplexity_tokens": 250}
    for name, preset in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(preset, **few))
    monkeypatch.setattr(dataset, "PASSAGE_LENGTH", 25)  # An LSTM reads a few long rows slowly.
    monkeypatch.setattr(jobs, "_SHUFFLES_IN_ALL", 6)


@contextmanager
def measuring():
    with pytest.MonkeyPatch.context() as monkeypatch:
        measure(monkeypatch)
        yield
