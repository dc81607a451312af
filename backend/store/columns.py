"""How a table, stored or exported, declares its columns."""

import math
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

# How seeds combine. A "key" names the row, and "first" suits what all seeds have in common.
Rule = Literal["key", "first", "mean", "min", "max", "drop"]

Limits = tuple[float, float]
ANY, SHARE, CORRELATION, SIZE = (-math.inf, math.inf), (0, 1), (-1, 1), (0, math.inf)


class Column(NamedTuple):
    name: str  # {first} and {second} stand for the study's groups
    type: type = float
    seeds: Rule = "mean"
    source: str | None = None  # the column that this rule reads, if it is another
    digits: int = 8  # as stored. The models compute in fp32, so further digits are noise.
    measure: str | None = None  # whose version it has, if not its table's
    within: Limits = ANY  # for the end of an interval, the values that its source can take


def columns(*names: str, **fields: Any) -> list[Column]:
    return [Column(name, **fields) for name in names]


def keys(**types: type) -> list[Column]:
    return [Column(name, kind, "key") for name, kind in types.items()]


def bounds(*names: str, within: Limits = ANY) -> list[Column]:
    """The ends of these columns' intervals. With several seeds, the lowest and the highest seed."""
    rules: dict[str, Rule] = {"_low": "min", "_high": "max"}
    return [
        Column(name + end, float, rules[end], name, within=within)
        for name in names
        for end in rules
    ]


def estimates(*names: str, within: Limits = ANY) -> list[Column]:
    return [each for name in names for each in (Column(name), *bounds(name, within=within))]


def check_declared(table: str, found: Iterable[Any], declared: Collection[str]) -> None:
    if unknown := [name for name in found if name not in declared]:
        raise RuntimeError(f"The table `{table}` does not declare the columns {unknown}.")
