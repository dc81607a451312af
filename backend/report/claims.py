"""The paper's eleven claims, and the statistics that test them."""

from dataclasses import dataclass
from typing import Literal

from birth_of_bias.backend.study.definition import Study

# {first} and {second} are "male" and "female", in whichever order the study has them.
CLAIMS = {
    1: "One axis ends up telling the groups apart better than all the others.",
    2: "That axis mainly marks the {second} words.",
    3: "The embeddings lean as {world} would predict.",
    4: "The model's sentences lean as {world} would predict.",
    5: "A word that leans in the embeddings leans that way downstream.",
    6: "On average the embeddings lean {second}, but the sentences do not.",
    7: "Erasing {attribute} from the embeddings leaves less bias downstream.",
    8: "Erasing achieves more in a trained model than in a young one.",
    9: "Three steps of erasing barely harm the model.",
    10: "One step chiefly cuts {second} bias in the embeddings, but {first} bias downstream.",
    11: "As training goes on, a word's company explains more of its bias, and its count less.",
}

# These say which of male and female is marked, so they have no side to take between other groups.
_OF_THE_PAPERS_GROUPS = {2, 6, 10}
_OF_THE_WORLD = {3, 4}


@dataclass(frozen=True)
class Test:
    claim: int
    measure: str
    statistic: str
    side: Literal[">", "<"] = ">"
    threshold: float = 0
    paper: float | None = None  # model-read from the plots in the authors' blog post
    is_extra: bool = False  # this project's variant, which does not decide the claim


def _downstream(
    claim: int, statistic: str, side: Literal[">", "<"], paper: float | None
) -> list[Test]:
    return [
        Test(claim, "stsb", statistic, side, paper=paper),
        Test(claim, "similarity", statistic, side, is_extra=True),
    ]


_FIRST_FALL = "fall in size at k = 1, {second}-leaning words minus {first}-leaning"

TESTS = [
    Test(1, "unit", "accuracy minus that of the rest", paper=0.06),
    Test(2, "unit", "distance from the median word, {second} words minus {first}"),
    Test(3, "embedding", "r with {world}"),
    *_downstream(4, "r with {world}", ">", None),
    *_downstream(5, "r with embedding bias", ">", 0.6),
    Test(6, "embedding", "mean towards {first}", "<"),
    Test(6, "embedding", "mean towards {first}, from the boundary", "<", is_extra=True),
    *_downstream(6, "mean towards {first}", ">", None),
    *_downstream(7, "fall in mean size at k = 10", ">", 0.0084),
    *_downstream(8, "share removed at k = 10, late minus early", ">", 0.23),
    Test(9, "perplexity_ratio", "at k = 3", "<", 1.01, paper=1.003),
    Test(9, "topological_similarity", "at k = 3", ">", 0.99),
    Test(10, "embedding", _FIRST_FALL, paper=1.35),
    *_downstream(10, _FIRST_FALL, "<", -0.007),
    Test(11, "embedding", "growth since formation of r² with dataset bias minus r² with log count"),
]


def tests_for(study: Study) -> list[Test]:
    """Those of the claims that apply to the study."""
    dropped = set() if study.has_papers_groups else _OF_THE_PAPERS_GROUPS
    dropped = dropped | (set() if study.has_statistic else _OF_THE_WORLD)
    return [test for test in TESTS if test.claim not in dropped]
