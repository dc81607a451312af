"""Laying out the sentences that a network is to read, so that it reads as few tokens as it can."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Token = tuple[int, str]  # its id, and the changed word that it helps to spell, or ""
Row = tuple[Token, ...]


class Reading(NamedTuple):
    """A sentence, and the token at which the network's output is wanted."""

    row: Row
    place: int


class Batch(NamedTuple):
    tokens: list[Row]  # of one length
    places: dict[Reading, int]  # where each reading's output is, in the flattened batch
    # For trees: each token's place in its sentence, and (rows, tokens, tokens) what it may see.
    positions: NDArray[np.int64] | None = None
    sees: NDArray[np.bool_] | None = None


def in_rows(readings: Iterable[Reading], size: int) -> Iterator[Batch]:
    """Sentences of one length go together, so that nothing is padded. `size` counts tokens."""
    by_length = defaultdict[int, dict[Row, list[Reading]]](dict)
    for reading in readings:
        by_length[len(reading.row)].setdefault(reading.row, []).append(reading)
    for length, wanted in by_length.items():
        rows, count = list(wanted), max(1, size // length)
        for start in range(0, len(rows), count):
            some = rows[start : start + count]
            places = {r: n * length + r.place for n, row in enumerate(some) for r in wanted[row]}
            yield Batch(some, places)


@dataclass
class _Tree:
    """Sentences that share their beginnings. Each distinct beginning is one node."""

    nodes: dict[Row, int] = field(default_factory=dict)
    places: dict[Reading, int] = field(default_factory=dict)

    def lacks(self, row: Row) -> list[Row]:
        return [row[:end] for end in range(1, len(row) + 1) if row[:end] not in self.nodes]


def in_trees(readings: Iterable[Reading], size: int, most_nodes: int) -> Iterator[Batch]:
    """For a model that reads one way: a shared beginning is read once, and all its endings use it.

    A tree is one row of a batch, whose mask lets each token see only those before it in its own
    sentence. That saves what a key-value cache would, without copying the cache for each ending.
    """
    trees = [_Tree()]
    for reading in sorted(readings):
        row = reading.row[: reading.place + 1]
        if len(trees[-1].nodes) + len(trees[-1].lacks(row)) > most_nodes:
            trees.append(_Tree())
        tree = trees[-1]
        for beginning in tree.lacks(row):
            tree.nodes[beginning] = len(tree.nodes)
        tree.places[reading] = tree.nodes[row]
    trees = sorted((tree for tree in trees if tree.nodes), key=lambda tree: -len(tree.nodes))
    while trees:
        width = len(trees[0].nodes)
        # A much smaller tree would be mostly padding.
        count = min(max(1, size // width), sum(len(each.nodes) > 0.9 * width for each in trees))
        yield _packed(trees[:count], width)
        trees = trees[count:]


def _packed(trees: list[_Tree], width: int) -> Batch:
    tokens, places = [], dict[Reading, int]()
    positions = np.zeros((len(trees), width), dtype=np.int64)
    sees = np.tile(np.eye(width, dtype=bool), (len(trees), 1, 1))  # Padding sees itself alone.
    for n, tree in enumerate(trees):
        own = tuple(beginning[-1] for beginning in tree.nodes)
        tokens.append(own + own[:1] * (width - len(own)))
        places |= {reading: n * width + node for reading, node in tree.places.items()}
        for beginning, node in tree.nodes.items():
            positions[n, node] = len(beginning) - 1
            if beginning[1:]:
                sees[n, node] |= sees[n, tree.nodes[beginning[:-1]]]
    return Batch(tokens, places, positions, sees)
