"""The paper's claims: what each says, how it is tested, and which figure shows it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from birth_of_bias.backend.report import stats
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.tables.run_tables import RunTables


@dataclass(frozen=True)
class Test:
    measure: str
    statistic: str  # in words
    compute: Callable[[RunTables, str, stats.Shared], stats.Evidence]
    side: Literal[">", "<"] = ">"
    threshold: float = 0
    paper: float | None = None  # model-read from the plots in the authors' blog post
    is_extra: bool = False  # this project's variant, which does not decide the claim


@dataclass(frozen=True)
class Claim:
    statement: str  # {first} and {second} are "male" and "female", in either order of the groups
    tests: Sequence[Test]
    figure: Mapping[str, str]  # the page's URL state
    applies: Callable[[Study], bool] = lambda study: True


def _with_steadier(papers: Test) -> list[Test]:
    """The test on the paper's measure, and on this project's steadier one for the same stage."""
    steadier = {"stsb": "similarity", "embedding": "projection"}[papers.measure]
    return [papers, replace(papers, measure=steadier, paper=None, is_extra=True)]


def _of_male_and_female(study: Study) -> bool:
    """A claim on which of these two is marked has no side to take between other groups."""
    return study.has_papers_groups


_BIAS = {"view": "occupations", "layout": "animated"}
_DEBIASING = {"view": "debiasing", "measure": "stsb", "method": "inlp", "scope": "all"}

_ASYMMETRY = "distance from the median word, {second} words minus {first}"
_MEAN = "mean towards {first}"
_FALL = "fall in mean size at k = 10"
_GAIN = "share removed at k = 10, late minus early"
_FIRST_FALL = "fall in size at k = 1, {second}-leaning words minus {first}-leaning"
_SHIFT = "growth since formation of r² with dataset bias minus r² with log count"

_with_embedding = partial(stats.correlation_with, other="embedding")
_with_similarity = partial(stats.correlation_with, other="similarity")

CLAIMS = {
    1: Claim(
        "One axis ends up telling the groups apart better than all the others.",
        [Test("unit", "accuracy minus that of the rest", stats.unit_lead, paper=0.06)],
        {"view": "unit", "figure": "accuracy"},
    ),
    2: Claim(
        "That axis mainly marks the {second} words.",
        [Test("unit", _ASYMMETRY, stats.unit_asymmetry)],
        {"view": "unit", "figure": "asymmetry"},
        _of_male_and_female,
    ),
    3: Claim(
        "The embeddings lean as {world} would predict.",
        _with_steadier(Test("embedding", "r with {world}", stats.correlation_with)),
        _BIAS | {"figure": "scatter", "x": "labour", "y": "embedding"},
        lambda study: study.has_statistic,
    ),
    4: Claim(
        "The model's sentences lean as {world} would predict.",
        _with_steadier(Test("stsb", "r with {world}", stats.correlation_with)),
        _BIAS | {"figure": "scatter", "x": "labour", "y": "stsb"},
        lambda study: study.has_statistic,
    ),
    5: Claim(
        "A word that leans in the embeddings leans that way downstream.",
        [
            *_with_steadier(Test("stsb", "r with embedding bias", _with_embedding, paper=0.6)),
            Test("projection", "r with similarity bias", _with_similarity, is_extra=True),
        ],
        _BIAS | {"figure": "scatter", "x": "embedding", "y": "stsb"},
    ),
    6: Claim(
        "On average the embeddings lean {second}, but the sentences do not.",
        [
            *_with_steadier(Test("embedding", _MEAN, stats.mean_score, "<")),
            *_with_steadier(Test("stsb", _MEAN, stats.mean_score)),
        ],
        _BIAS | {"figure": "along", "stage": "embedding"},
        _of_male_and_female,
    ),
    7: Claim(
        "Erasing {attribute} from the embeddings leaves less bias downstream.",
        [
            *_with_steadier(Test("stsb", _FALL, stats.fall, paper=0.0084)),
            Test("pronoun", _FALL, stats.fall, is_extra=True),
        ],
        _DEBIASING | {"figure": "steps-bias"},
    ),
    8: Claim(
        "Erasing achieves more in a trained model than in a young one.",
        _with_steadier(Test("stsb", _GAIN, stats.late_minus_early, paper=0.23)),
        _DEBIASING | {"figure": "steps-bias"},
    ),
    9: Claim(
        "Three steps of erasing barely harm the model.",
        [
            Test("perplexity_ratio", "at k = 3", stats.early_cost, "<", 1.01, paper=1.003),
            Test("topological_similarity", "at k = 3", stats.early_cost, ">", 0.99),
        ],
        _DEBIASING | {"figure": "steps-perplexity"},
    ),
    10: Claim(
        "One step chiefly cuts {second} bias in the embeddings, but {first} bias downstream.",
        [
            *_with_steadier(Test("embedding", _FIRST_FALL, stats.first_fall, paper=1.35)),
            *_with_steadier(Test("stsb", _FIRST_FALL, stats.first_fall, "<", paper=-0.007)),
        ],
        _DEBIASING | {"figure": "leaning-embedding"},
        _of_male_and_female,
    ),
    11: Claim(
        "As training goes on, a word's company explains more of its bias, and its count less.",
        _with_steadier(Test("embedding", _SHIFT, stats.shift_of_causes)),
        {"view": "causes", "figure": "explained"},
    ),
}


def tests_for(study: Study) -> list[tuple[int, Test]]:
    """The tests of the claims that apply to the study, each with its claim's number."""
    return [
        (n, test) for n, claim in CLAIMS.items() if claim.applies(study) for test in claim.tests
    ]
