"""Tables, vectors and erasers as files. Text is UTF-8, whatever the terminal's encoding."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from birth_of_bias.backend.erasure.method import Affine
from birth_of_bias.backend.errors import UserError

_BINARY = ("parquet", "pdf", "safetensors")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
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


def write(content: bytes, form: str = "csv", out: Path | None = None) -> None:
    if out and not is_standard_output(out):
        _write_through(out, content)
    elif form in _BINARY and sys.stdout.isatty():
        raise UserError(f"{form} is not text. Name a file with --out, or redirect the output.")
    else:
        sys.stdout.buffer.write(content)


def is_standard_output(path: Path) -> bool:
    """As /dev/stdout is. Opening that anew would empty a file that the shell appends to."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def check_writable(out: Path) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise UserError(f"Cannot write {out}. Name a file in a folder that exists.")


def _write_through(out: Path, content: bytes) -> None:
    """As the shell's `>` does: links, pipes and devices stay, and so do a file's permissions."""
    check_writable(out)
    is_new, earlier = not out.exists(), out.read_bytes() if out.is_file() else None
    try:
        out.write_bytes(content)
    except OSError as error:
        with suppress(OSError):  # Half a table could pass for a whole one.
            if is_new:
                out.resolve().unlink()
            elif earlier is not None:
                with out.open("wb") as file:
                    file.write(earlier)
        error.filename = str(out)
        raise


def print_text(text: str) -> None:
    write(f"{text}\n".encode())


def csv(table: pd.DataFrame) -> bytes:
    # A spreadsheet would run a word such as "=" as a formula. The apostrophe keeps it text.
    # A long table repeats few words, so each is looked at once.
    columns = (column for _, column in table.select_dtypes(["str", "object"]).items())
    words = {value for column in columns for value in column.unique() if isinstance(value, str)}
    text = table.replace({word: f"'{word}" for word in words if _FORMULA_START.match(word)})
    return text.to_csv(index=False, float_format="%.8g", lineterminator="\n").encode()


def latex(table: pd.DataFrame) -> bytes:
    """A tabular for the booktabs package."""
    numeric = table.select_dtypes("number").columns
    cells = table.astype(object).map(_latex).rename(columns=_latex)
    sides = "".join("r" if column in numeric else "l" for column in table)
    return cells.style.hide(axis="index").to_latex(column_format=sides, hrules=True).encode()


def parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


TABLE_FORMATS = {"csv": csv, "latex": latex, "parquet": parquet}


def word2vec(vectors: pd.DataFrame) -> bytes:
    row = " ".join(["%.8g"] * vectors.shape[1])
    words = (word.replace(" ", "_") for word in vectors.index)  # an imported one may have a space
    pairs = zip(words, vectors.to_numpy(), strict=True)
    lines = (f"{word} {row % tuple(vector.tolist())}\n".encode() for word, vector in pairs)
    return b"".join([b"%d %d\n" % vectors.shape, *lines])


def eraser_file(eraser: Affine, form: str) -> bytes:
    """As CSV, the offset is one more row below the matrix."""
    if form == "safetensors":
        parts = {
            name: np.array(part, np.float32, order="C") for name, part in eraser._asdict().items()
        }
        return safetensors.numpy.save(parts)
    rows = pd.DataFrame(np.vstack(eraser))
    return rows.to_csv(
        header=False, index=False, float_format="%.10g", lineterminator="\n"
    ).encode()


def _latex(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        # A cost may differ from 1 only in its fifth digit.
        shown = 7 if abs(value - 1) < 0.01 else 4
        digits = np.format_float_positional(value, shown, fractional=False, trim="-")
        return f"${value:.0f}$" if abs(value) >= 1000 else f"${digits}$"
    return str(value).translate(_LATEX)
