"""A list that is published as JSON, or as a line of JSON for each entry."""

import json
from itertools import zip_longest
from pathlib import Path
from typing import Any

from birth_of_bias.backend.errors import UserError


def is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl")


def read_entries(path: Path, text: str) -> tuple[list[str] | None, list[list[str]]]:
    """The names of the columns, if the entries have keys, and each entry's cells."""
    entries = _parse(path, text)
    if isinstance(entries, dict):  # a list under each key
        lists = {key: value for key, value in entries.items() if isinstance(value, list)}
        entries = [dict(zip(lists, row, strict=True)) for row in zip_longest(*lists.values())]
    if not isinstance(entries, list):
        raise UserError(f"{path} holds no list.")
    if entries and all(isinstance(each, dict) for each in entries):
        header = list(dict.fromkeys(key for each in entries for key in each))
        return header, [[_cell(each.get(key)) for key in header] for each in entries]
    rows = (each if isinstance(each, list) else [each] for each in entries)
    return None, [list(map(_cell, row)) for row in rows]


def _parse(path: Path, text: str) -> Any:
    is_lines = path.suffix.lower() == ".jsonl"
    found = []
    for skipped, part in enumerate(text.split("\n") if is_lines else [text]):
        try:
            found += [json.loads(part)] if part.strip() or not is_lines else []
        except json.JSONDecodeError as error:
            line = skipped + error.lineno
            raise UserError(f"{path}, line {line}: this is not JSON. {error.msg}.") from None
    return found if is_lines else found[0]


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value)
