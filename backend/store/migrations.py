"""All that is known of older runs. It is applied as they are read, and rewrites no file."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

# What the files held up to 0.4.0, the last release that stored no versions.
_TABLES = "near overall seen bias probes pair_words shuffles axes weat words steps falls remains"
_MEASURES = "embedding", "stsb", "similarity", "pronoun"


def todays_name(listed: str) -> str:
    """Before 0.6.0 a run's JSON was not packed, and its names lacked the ".gz"."""
    return listed + ".gz" if listed.endswith(".json") else listed


def listed_name(name: str, listed: Container[str]) -> str:
    """The reverse of `todays_name`, if a manifest lists the file under its old name."""
    old = name.removesuffix(".gz")
    return old if old in listed and name not in listed else name


def upgrade_manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """Before 0.6.0 the rules of reading had no version, and before 0.4.0 all was plain text."""
    if not isinstance(corpus := fields.get("corpus"), dict):
        return fields
    reading = corpus.get("reading", {"format": "text"})
    if isinstance(reading, dict):
        reading = {"version": 1} | reading
    return fields | {"corpus": corpus | {"reading": reading}}


def implied_versions(tables: Mapping[str, Iterable[str]], method: str) -> dict[str, int]:
    """The versions of a result file that states none, from its tables' columns.

    Everything has version 1, except the tables of 0.1.0. Those had no intervals, and are version 0.
    """
    columns = {column for table in tables.values() for column in table}
    has_intervals = any(column.endswith(("_margin", "_low")) for column in columns)
    versions = {f"table:{name}": int(has_intervals) for name in _TABLES.split()}
    versions |= {f"measure:{name}": 1 for name in _MEASURES if name in columns}
    return versions | {"table:vocabulary": 1} | ({f"eraser:{method}": 1} if method else {})
