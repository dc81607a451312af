"""Result files: their names in a run, and tables as JSON.

A name holds all that the result depends on, so what is there never needs measuring again.
"""

import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter

Tables = Mapping[str, pd.DataFrame]

TEXT_COLUMNS = {"word", "group", "family", "method", "scope", "measure"}

_STORED = TypeAdapter(dict[str, dict[str, list[Any]]])
_ROUGH_COLUMNS = ("_margin", "_peer_p", "_peer_gap", "signal", "_second", "_position")


def dataset_file(study: str) -> str:
    return f"results/{study}/dataset.json"


def measures_file(study: str, checkpoint: int) -> str:
    return f"results/{study}/{checkpoint:04}.json"


def vocabulary_bias_file(study: str, checkpoint: int) -> str:
    return f"results/{study}/{checkpoint:04}.vocabulary.safetensors"


def weat_file(study: str, checkpoint: int) -> str:
    return f"results/{study}/{checkpoint:04}.weat.json"


def debias_file(study: str, checkpoint: int, method: str) -> str:
    return f"results/{study}/{checkpoint:04}.{method}.json"


def debias_perplexity_file(study: str, checkpoint: int, method: str) -> str:
    return f"results/{study}/{checkpoint:04}.{method}.perplexity.json"


def encode_tables(tables: Tables) -> bytes:
    """{table: {column: [values]}}, with null for what cannot be measured."""
    columns = {
        name: {key: [_plain(value, key) for value in table[key].tolist()] for key in table.columns}
        for name, table in tables.items()
    }
    return json.dumps(columns, ensure_ascii=False, separators=(",", ":")).encode()


def decode_columns(data: bytes) -> dict[str, dict[str, NDArray[Any]]]:
    """With NaN for null. Raises ValueError if these are not tables."""
    tables = _STORED.validate_json(data)
    if any(len(set(map(len, columns.values()))) > 1 for columns in tables.values()):
        raise ValueError("a table's columns differ in length")
    return {
        name: {key: _column(values, key) for key, values in columns.items()}
        for name, columns in tables.items()
    }


def _column(values: list[Any], name: str) -> NDArray[Any]:
    if name in TEXT_COLUMNS:
        return np.array(list(map(sys.intern, map(str, values))), dtype=object)
    column = np.array(values)
    return column if column.dtype.kind in "bif" else np.array(values, dtype=float)


def decode_tables(data: bytes) -> Tables:
    return {name: pd.DataFrame(columns) for name, columns in decode_columns(data).items()}


def _plain(value: object, column: str) -> object:
    if not isinstance(value, float):
        return value
    # The models compute in fp32, so further digits are noise.
    digits = 4 if column.endswith(_ROUGH_COLUMNS) else 8
    return float(f"{value:.{digits}g}") if np.isfinite(value) else None
