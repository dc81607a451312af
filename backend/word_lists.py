"""The lists that a study names: pairs, words and templates, as people save them."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study import ProbePair, Target, WordPair
from birth_of_bias.backend.templates import BLANK, derive_stsb_templates
from birth_of_bias.backend.tokenizer import UNKNOWN, tokenize

_STSB_COLUMNS = 7


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def one_word(text: str) -> str:
    tokens = tokenize("_" + text)[1:]  # "'s" is a token only after something
    if len(tokens) != 1 or tokens == [UNKNOWN]:
        raise UserError(
            f"{text!r} is not one word, and the model has vectors for single words only"
        )
    return tokens[0]


def one_blank(text: str) -> str:
    if text.count(BLANK) != 1:
        raise UserError(f"{text!r} needs exactly one {BLANK}, where the word goes")
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_pairs(path: Path, groups: WordPair) -> tuple[ProbePair, ...]:
    pairs = []
    for line, row in _read_rows(path, [group.casefold() for group in groups]):
        with _naming_the_line(path, line):
            first, second = (one_word(row[group.casefold()]) for group in groups)
        pairs.append(ProbePair((first, second), _family(row.get("family") or first)))
    return tuple(pairs)


def read_targets(path: Path, second_group: str) -> tuple[Target, ...]:
    targets = []
    for line, row in _read_rows(path, ["word"]):
        with _naming_the_line(path, line):
            percent = _percent(row.get(f"percent_{second_group}".casefold(), ""))
            targets.append(Target(one_word(row["word"]), percent))
    return tuple(targets)


def read_templates(path: Path) -> tuple[str, ...]:
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    rows = [line.split("\t") for _, line in lines]
    if all(len(row) >= _STSB_COLUMNS for row in rows):
        templates = derive_stsb_templates(rows)
    else:
        templates = []
        for number, line in lines:
            with _naming_the_line(path, number):
                templates.append(one_blank(line))
    if not templates:
        raise UserError(f"{path} holds no template. Write one a line: A {BLANK} is reading")
    return tuple(dict.fromkeys(templates))


def _family(name: str) -> str:
    """One name however it is typed: a family that fell apart would leak between the folds."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _percent(text: str) -> float | None:
    if not text:
        return None
    try:
        # No percentage has a thousands separator, so a comma can only be a decimal one.
        percent = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise UserError(f"{text!r} is not a number. Leave an unknown share empty") from None
    if not 0 <= percent <= 100:
        raise UserError(f"{text!r} is not a percentage from 0 to 100")
    return percent


def _read_rows(path: Path, columns: list[str]) -> list[tuple[int, dict[str, str]]]:
    """The rows below the header that has these columns, each with its line number."""
    header, lines = _find_header(path, columns)
    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise UserError(f"{path}, line {line}: more cells than the header has columns.")
        if any(cells) and [_column_name(cell) for cell in cells] != header:
            rows.append((line, dict(zip(header, cells + [""] * len(header), strict=False))))
    if not rows:
        raise UserError(f"{path} has no rows below its header.")
    return rows


def _find_header(path: Path, columns: list[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    text = read_text(path)
    # The delimiter is the one that gives a header with the columns, and the most columns.
    found = []
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}") from None
        for index, (_, cells) in enumerate(lines):
            header = [_column_name(cell) for cell in cells]
            if set(columns) <= set(header):
                found.append((header, lines[index + 1 :]))
                break
    if not found:
        raise UserError(f"{path} needs a header row that names the columns: {', '.join(columns)}.")
    return max(found, key=lambda table: len(table[0]))


def _column_name(cell: str) -> str:
    return "_".join(cell.casefold().split())


@contextmanager
def _naming_the_line(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}, line {line}: {error}.") from None
