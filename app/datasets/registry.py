"""Every dataset. A variant of one is named by a key, as that of a figure is."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

from birth_of_bias.app.content import scores
from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.datasets import said, stored_lab
from birth_of_bias.backend.erasure.method import SCOPES
from birth_of_bias.backend.erasure.registry import ERASERS


class Dataset(NamedTuple):
    variants: Callable[[DisplayedRun], Iterable[str]]  # what may follow its name and a slash
    build: Callable[[DisplayedRun, Sequence[str]], dict[str, Any]]  # several variants at once

    def keys(self, name: str, displayed: DisplayedRun) -> list[str]:
        return [f"{name}/{variant}" for variant in self.variants(displayed)]


DATASETS = {
    "curves": Dataset(
        lambda displayed: scores.CURVES,
        lambda displayed, names: {name: scores.curves(displayed, name) for name in names},
    ),
    "said": Dataset(lambda displayed: displayed.seeds.coverage.targets, said.through_training),
    "stored-lab": Dataset(
        lambda displayed: map("/".join, product(SCOPES, ERASERS)),
        lambda displayed, keys: {
            key: stored_lab.answers(displayed, *key.split("/")) for key in keys
        },
    ),
}
