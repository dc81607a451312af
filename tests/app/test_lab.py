"""What the lab says of an experiment whose numbers are known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from checkout import LAST

from birth_of_bias.app.content.displayed_run import arrange
from birth_of_bias.app.live import lab_verdict
from birth_of_bias.app.live.lab import LabQuestion
from birth_of_bias.backend.measures.registry import MODEL_MEASURES


@pytest.fixture(scope="module")
def displayed(demo):
    return arrange([demo.lead])["0"]


def experiment_with(**sizes):
    """For each measure: its score before, after and with the control. Every margin is 0.1."""
    scores = {name: sizes.get(name, [np.nan] * 3) for name in MODEL_MEASURES}
    margins = {f"{name}_margin": 0.1 for name in MODEL_MEASURES}
    before, after, random = (
        pd.DataFrame([{name: each[n] for name, each in scores.items()} | margins]) for n in range(3)
    )
    return SimpleNamespace(
        k=1, checkpoint=LAST, method="inlp", before=before, after=after, random=random
    )


@pytest.mark.parametrize(
    ("sizes", "answer", "detail"),
    [
        ({"pronoun": (2, -0.5, 2)}, "It helped.", "Pronoun bias fell by 75%."),
        ({"pronoun": (2, 0.006, 2)}, "It helped.", "Pronoun bias fell by 99.7%."),
        ({"pronoun": (2, 0.0004, 2)}, "It helped.", "Pronoun bias fell by 99.98%."),
        ({"pronoun": (2, 0.5, 0.55)}, "It did not clearly help.", "no further than with random"),
        ({"pronoun": (2, 1.95, 2)}, "It did not clearly help.", "less than its margin"),
        ({"pronoun": (1, -2, 1)}, "It made the bias worse.", "Pronoun bias rose."),
        ({"pronoun": (0.03, 0.09, 0)}, "There was no clear bias to remove.", "within its own"),
        ({"pronoun": (2, 0, 2), "stsb": (1, 1, 1)}, "It helped in part.", "STS-B bias changed"),
        ({"pronoun": (2, 0, 2), "projection": (1, 2, 1)}, "the measures disagree.", "rose"),
        ({"projection": (1, 0, 1)}, "Nothing here tells", "Projection bias fell by 100%"),
    ],
)
def test_it_says_whether_it_helped(displayed, sizes, answer, detail):
    found = experiment_with(**sizes)
    said = lab_verdict.whether_it_helped(displayed.seeds.lead, found, displayed.wording)
    assert answer in said[0] and detail in said[1]


@pytest.mark.slow
def test_noise_gets_no_percentage_and_no_verdict(displayed):
    asked = {"words": ["nurse", "engineer"], "method": "mean", "scope": "all", "k": 1}
    _, verdict, tiles, *_ = LabQuestion(at=5, **asked).answer(displayed)["content"]
    assert "no knowledge of gender" in str(verdict)
    values = [tile.children[1].children for tile in tiles.children[:6]]
    assert all("→" in value and "%" not in value for value in values)


@pytest.mark.slow
def test_the_arrows_of_the_embeddings_start_from_the_typical_word(displayed):
    run = displayed.seeds.lead
    asked = {"words": ["nurse"], "method": "unit", "scope": "all", "k": 1}
    figures = LabQuestion(at=LAST, **asked).answer(displayed)["figures"]
    raw = run.vocabulary_bias("embedding")[LAST]
    traces = {trace.get("name"): trace for trace in figures["lab-embedding"]["data"]}
    assert traces["Before"]["x"] == pytest.approx([raw["nurse"] - raw.median()], abs=2e-3)
    assert not [name for name in traces if "oundary" in str(name)]
    assert (
        figures["lab-embedding"]["layout"]["xaxis"]["zeroline"]
        and "data" in figures["lab-projection"]
    )
