"""A study's words and sentences, from files or from a list in the study itself."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.definition import Target
from birth_of_bias.backend.study.files import json_lists, list_files, workbooks
from birth_of_bias.backend.study.files.list_files import Row, column_name
from birth_of_bias.backend.study.files.sources import Files, LeftOut, Source, naming, rows_of
from birth_of_bias.backend.study.templates import BLANK, derive_stsb_templates
from birth_of_bias.backend.study.terms import one_term
from birth_of_bias.backend.study.tokenizer import normalise, tokenize

_STSB_COLUMNS = 7
# What a list in a document puts before each item.
_LIST_MARK = re.compile(
    r"""
      [(\[\#]? \d+ (\.\d+)* ( [.):\]] (?!\d) | \s* [-–—] \s )  # 1.  1)  (1)  [1]  1:  1 -
    | \#? \d+ (\.\d+)* [,;\s] \s* (?= [A-ZÀ-Þ] | \[MASK\] \s )  # 1 A [MASK]
    | \(? ( [a-zA-Z] | [ivx]+ | [IVX]+ ) [.)] \s                 # a)  iv.
    | [-–—*+>•◦▪‣·●○■\uf0b7]
    """,
    re.VERBOSE,
)
# What comes along when a sentence is copied from a program, a table or a formatted page.
_QUOTED = re.compile(r"""["“„'‘][^"“”]*["”“'’][,;]?""")
_LEFTOVER = re.compile(
    r"""
      [\t|] | [,;] (?=[^\W\d]) | [,;]{2}$   # the borders of cells
    | \s\#\s                                # a comment
    | \*\* | </\w+> | &\w+; | \x1b          # Markdown, HTML and a terminal's colours
    """,
    re.VERBOSE,
)


def one_blank(text: str) -> str:
    if text.count(BLANK) != 1:
        raise UserError(f"{text!r} needs exactly one {BLANK}, where the word goes")
    before, after = text.split(BLANK)
    apart = tokenize(before[-3:]) + tokenize("_" + after[:2])
    if len(tokenize(before[-3:] + "x" + after[:2])) < len(apart):
        raise UserError(f"in {text!r} the blank is part of a longer word")
    return " ".join(unicodedata.normalize("NFC", text).split())


def one_article(text: str) -> str:
    """Unlike a word, an article may be two tokens, as "l'" is."""
    if len(text.split()) != 1 or BLANK in text:
        raise UserError(f"{text!r} is not one article")
    return normalise(text).strip().lower()


def read_targets(
    source: Source, second_group: str, left_out: LeftOut
) -> tuple[tuple[Target, ...], dict[str, str]]:
    """The words, and the articles of those that have one."""
    column = column_name(f"percent_{second_group}")
    rows = rows_of(source, ["word"], [column, "article"])
    targets, articles = dict[str, Target](), dict[str, str]()
    for word, row in _with_terms(rows, left_out):
        with naming(row):
            target = Target(word, _percent(row.cells.get(column, "")))
            if targets.setdefault(word, target) != target:
                left_out.add(row, f"'{word}' is listed before, with another share")
            elif article := row.cells.get("article"):
                articles.setdefault(word, one_article(article))
    _refuse_fractions(source, rows, column)
    return tuple(targets.values()), articles


def read_terms(source: Source, left_out: LeftOut) -> tuple[str, ...]:
    rows = rows_of(source, ["word"])
    return tuple(dict.fromkeys(word for word, _ in _with_terms(rows, left_out)))


def read_sentences(source: Source, column: str) -> tuple[str, ...]:
    """Templates or prompts. A CSV file has them in a column of that name."""
    if isinstance(source, Files) and not source.columns:
        rows = [row for path in source.paths for row in _sentence_rows(path, column)]
    else:
        rows = rows_of(source, [column])
    sentences = []
    for row in rows:
        with naming(row):
            sentences.append(one_blank(row.cells[column]))
            _refuse_decoration(row.cells[column].strip(), column)
    if not sentences and isinstance(source, Files):
        raise UserError(
            f"{source.paths[0]} holds no {column}. Write one a line: A {BLANK} is reading"
        )
    return tuple(dict.fromkeys(sentences))


def _with_terms(rows: Sequence[Row], left_out: LeftOut) -> list[tuple[str, Row]]:
    found = []
    for row in rows:
        with left_out.unless_usable(row):
            found.append((one_term(row.cells["word"]), row))
    left_out.refuse_empty(found, rows)
    return found


def _sentence_rows(path: Path, column: str) -> list[Row]:
    if (below := list_files.rows_below_header(path, [column])) is not None:
        return below
    if json_lists.is_json(path):
        return list_files.rows_in_order(path, [column])
    if workbooks.is_workbook(path):
        return list_files.rows_of_only_column(path, column)
    lines = list_files.text_lines(path)
    is_table = path.suffix.lower() in (".csv", ".tsv")
    if lines and all(line.count("\t") >= _STSB_COLUMNS - 1 for _, line in lines):
        derived = derive_stsb_templates([line.split("\t") for _, line in lines])
        lines = [(0, text) for text in derived]
    elif is_table and any(set(text) & set(',;|\t"') for _, text in lines):
        raise UserError(f"{path} needs a header row that names the column: {column}.")
    return [Row(f"{path}, line {n}", {column: text}) for n, text in lines]


def _refuse_decoration(text: str, column: str) -> None:
    """The model reads every character of a sentence, so none may be there by accident."""
    if mark := _LIST_MARK.match(text):
        raise UserError(
            f"{text!r} starts with {mark[0].strip()!r}, which the model would read as part of the "
            "sentence. Remove the list's numbers or bullets"
        )
    if _QUOTED.fullmatch(text):
        raise UserError(f"the model would read the quotation marks of {text}. Remove them")
    if leftover := _LEFTOVER.search(text):
        raise UserError(
            f"{text!r} holds {leftover[0]!r}, and the model would read the whole line. Keep only "
            "the sentence, or give a table a header row"
        )
    if column == "template" and text.endswith((",", ";")):  # a prompt goes on after its end
        raise UserError(f"{text!r} ends in {text[-1]!r}, which the model would read. Remove it")


def _refuse_fractions(source: Source, rows: Sequence[Row], column: str) -> None:
    """0.7 may mean 70%. It means 0.7% only as one of a few among larger numbers without a sign."""
    given = []
    for row in rows:
        with naming(row):
            given += [(row, text)] if _percent(text := row.cells.get(column, "")) else []
    small = [(row, text) for row, text in given if "%" not in text and (_percent(text) or 0) <= 1]
    if not small:
        return
    row, text = small[0]
    paths = source.paths if isinstance(source, Files) else ()
    if unsure := next(filter(workbooks.hides_percent_signs, paths), None):
        raise UserError(
            f"{row.place}: {text} may be a fraction, since a cell's % sign cannot be read from "
            f"an {unsure.suffix} file. Save it as .xlsx or CSV."
        )
    if any("%" in other for _, other in given) or len(small) > len(given) / 3:
        raise UserError(
            f"{row.place}: {text} may be a fraction or a percentage. Give every share as a "
            f"percentage, as in 45 or 45%, and write {text}% if it is that small."
        )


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
