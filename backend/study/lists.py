"""A study's pairs, words and sentences, from a file or from a list in the study itself."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study import list_files, workbooks
from birth_of_bias.backend.study.definition import ProbePair, Target, WordPair
from birth_of_bias.backend.study.list_files import Row, column_name
from birth_of_bias.backend.study.templates import BLANK, derive_stsb_templates
from birth_of_bias.backend.study.tokenizer import UNKNOWN, normalise, tokenize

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


@dataclass(frozen=True)
class Inline:
    place: str  # for messages
    items: Sequence[Sequence[str]]


Source = Path | Inline


def one_word(text: str) -> str:
    tokens = tokenize("_" + text)[1:]  # "'s" is a token only after something
    if not tokens:
        raise UserError("a word is missing")
    if len(tokens) != 1 or tokens == [UNKNOWN]:
        raise UserError(f"{text!r} is not one word, and the measures are of single words")
    return tokens[0]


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


def read_pairs(source: Source, groups: WordPair) -> tuple[ProbePair, ...]:
    pairs, places = [], _Places()
    for row in _rows(source, groups, "family"):
        with _naming(row):
            first, second = (places.add(row.cells[column_name(group)], row) for group in groups)
        pairs.append(ProbePair((first, second), _family(row.cells.get("family") or first)))
    return tuple(pairs)


def read_targets(source: Source, second_group: str) -> tuple[tuple[Target, ...], dict[str, str]]:
    """The words, and the articles of those that have one."""
    targets, articles, places = [], {}, _Places()
    rows, column = _rows(source, ["word"]), column_name(f"percent_{second_group}")
    for row in rows:
        with _naming(row):
            word = places.add(row.cells["word"], row)
            targets.append(Target(word, _percent(row.cells.get(column, ""))))
            if article := row.cells.get("article"):
                articles[word] = one_article(article)
    _refuse_fractions(source, rows, column)
    return tuple(targets), articles


def read_sentences(source: Source, column: str) -> tuple[str, ...]:
    """Templates or prompts. A CSV file has them in a column of that name."""
    if isinstance(source, Inline):
        rows = _rows(source, [column])
    elif (below := list_files.rows_below_header(source, [column])) is not None:
        rows = below
    elif workbooks.is_workbook(source):
        rows = list_files.rows_of_only_column(source, column)
    else:
        lines = list_files.text_lines(source)
        is_table = source.suffix.lower() in (".csv", ".tsv")
        if lines and all(line.count("\t") >= _STSB_COLUMNS - 1 for _, line in lines):
            derived = derive_stsb_templates([line.split("\t") for _, line in lines])
            lines = [(0, text) for text in derived]
        elif is_table and any(set(text) & set(',;|\t"') for _, text in lines):
            raise UserError(f"{source} needs a header row that names the column: {column}.")
        rows = [Row(f"{source}, line {n}", {column: text}) for n, text in lines]
    sentences = []
    for row in rows:
        with _naming(row):
            sentences.append(one_blank(row.cells[column]))
            _refuse_decoration(row.cells[column].strip(), column)
    if not sentences and isinstance(source, Path):
        raise UserError(f"{source} holds no {column}. Write one a line: A {BLANK} is reading")
    return tuple(dict.fromkeys(sentences))


class _Places(dict[str, Row]):
    def add(self, text: str, row: Row) -> str:
        if (word := one_word(text)) in self:
            first = self[word].place.rpartition(", ")[2]
            raise UserError(f"'{word}' occurs twice, first at {first}. Keep one")
        self[word] = row
        return word


def _rows(source: Source, columns: Sequence[str], *optional: str) -> list[Row]:
    if isinstance(source, Path):
        return list_files.read_rows(source, columns)
    names = [*map(column_name, columns), *optional]
    return [
        Row(f"{source.place}, item {n}", dict(zip(names, item, strict=False)))
        for n, item in enumerate(source.items, 1)
    ]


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
    given = [(row, text) for row in rows if _percent(text := row.cells.get(column, ""))]
    small = [(row, text) for row, text in given if "%" not in text and (_percent(text) or 0) <= 1]
    if not small:
        return
    row, text = small[0]
    if isinstance(source, Path) and workbooks.hides_percent_signs(source):
        raise UserError(
            f"{row.place}: {text} may be a fraction, since a cell's % sign cannot be read from "
            f"an {source.suffix} file. Save it as .xlsx or CSV."
        )
    if any("%" in other for _, other in given) or len(small) > len(given) / 3:
        raise UserError(
            f"{row.place}: {text} may be a fraction or a percentage. Give every share as a "
            f"percentage, as in 45 or 45%, and write {text}% if it is that small."
        )


def _family(name: str) -> str:
    """Normalise the name: a family under two spellings would leak between the probes' folds."""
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


@contextmanager
def _naming(row: Row) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{row.place}: {error}.") from None
