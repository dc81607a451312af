"""Tables and vectors on standard output, as UTF-8 whatever the terminal's encoding."""

import sys
from typing import Any

import numpy as np
import pandas as pd

_FORMULA_START = r"^(?=[=+\-@])"
# After the \\ that ends a row, "[" and "*" would be read as part of it.
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}
    | {character: f"${character}$" for character in "<>|"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "²": "$^2$",
    }
)


def print_table(table: pd.DataFrame) -> None:
    # A spreadsheet would run a word such as "=" as a formula. The apostrophe keeps it text.
    text = table.replace(_FORMULA_START, "'", regex=True)
    text.to_csv(sys.stdout.buffer, index=False, float_format="%.8g", lineterminator="\n")


def print_latex(table: pd.DataFrame) -> None:
    """A tabular for the booktabs package."""
    numeric = table.select_dtypes("number").columns
    cells = table.astype(object).map(_latex).rename(columns=_latex)
    sides = "".join("r" if column in numeric else "l" for column in table)
    print_text(cells.style.hide(axis="index").to_latex(column_format=sides, hrules=True).strip())


def print_text(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())


def _latex(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        # A cost may differ from 1 only in its fifth digit.
        shown = 7 if abs(value - 1) < 0.01 else 4
        digits = np.format_float_positional(value, shown, fractional=False, trim="-")
        return f"${value:.0f}$" if abs(value) >= 1000 else f"${digits}$"
    return str(value).translate(_LATEX)


def print_vectors(vectors: pd.DataFrame) -> None:
    write = sys.stdout.buffer.write
    write(f"{vectors.shape[0]} {vectors.shape[1]}\n".encode())
    for word, vector in zip(vectors.index, vectors.to_numpy().tolist(), strict=True):
        write(f"{word} {' '.join(f'{value:.8g}' for value in vector)}\n".encode())
