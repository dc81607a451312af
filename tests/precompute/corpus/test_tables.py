"""A corpus in a table: each row's text is an article, and no other cell is read."""

import csv
import gzip
import io
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.precompute.corpus.cache import load_corpus

TEXTS = ['"Well, yes," the nurse said; he left.', "A café.\nShe was tired of it all.", "2024"]
ROWS = [["id", "gender", "text"], *([n, "female", text] for n, text in enumerate(TEXTS))]


def as_csv(rows=ROWS, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


def as_xlsx(*sheets):
    book = openpyxl.Workbook()  # whose first sheet stays empty
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([2024 if cell == "2024" else cell for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_parquet(rows=ROWS):
    return pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(row_group_size=2)


def hash_of(folder, name, content, **reading):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_corpus([folder / name], None, Reading(**reading)).sha256


SAVED = {
    "plain.csv": (as_csv(), {}),
    "excel.CSV": ("\ufeffsep=;\r\n" + as_csv(delimiter=";"), {}),
    "tabs.tsv": (as_csv(delimiter="\t"), {}),
    "unicode.txt": (as_csv(delimiter="\t").encode("utf-16"), {"encoding": "utf-16"}),
    "windows.csv": (as_csv().encode("cp1252"), {"encoding": "cp1252"}),
    "packed.csv.gz": (gzip.compress(as_csv(quoting=csv.QUOTE_ALL).encode()), {}),
    "title.csv": (as_csv([["Text", "", ""], [], *ROWS, ["", "", ""]]), {}),
    "joined.csv": (as_csv([*ROWS[:2], ROWS[0], *ROWS[2:], [9, "male", ""]]), {}),
    "capital.csv": (as_csv([["", "Gender", " Text "], *ROWS[1:]]), {}),
    "bio.csv": (as_csv([["text", "gender", "bio"], *ROWS[1:]]), {"text_field": "bio"}),
    "alone.csv": (as_csv([row[2:] for row in ROWS]), {}),
    "index.csv": (as_csv([["", "contact", "text"], *([0, "Text", t] for t in TEXTS)]), {}),
    "title.txt": (as_csv([["Ward 7"], *ROWS], delimiter="\t"), {}),
    "labels.txt": (as_csv([["Employee #", "Gender (M/F)", "text"], *ROWS[1:]], delimiter="\t"), {}),
    "spaced.csv": ("id, text\n" + "".join(f"1, {as_csv([[text]])}" for text in TEXTS), {}),
    "sep.txt": ("sep=;\n" + as_csv(delimiter=";"), {}),
    "text.xls": (as_csv(delimiter="\t"), {}),
    "a.parquet": (as_parquet([*ROWS, [9, "male", None]]), {}),
    "parquet.gz": (as_parquet(), {}),
    "a.xlsx": (as_xlsx(ROWS), {}),
    "sheets.xlsx": (as_xlsx([["Notes"], [], *ROWS[:2]], [ROWS[0], *ROWS[2:]]), {}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_plain_texts_corpus(tmp_path, name):
    content, reading = SAVED[name]
    assert hash_of(tmp_path, name, content, **reading) == hash_of(tmp_path, "a", "\n\n".join(TEXTS))


@pytest.mark.parametrize("content", [as_csv().encode(), as_parquet()], ids=["csv", "parquet"])
def test_a_table_is_known_in_a_pipe(tmp_path, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert load_corpus([Path("-")], None).sha256 == hash_of(tmp_path, "a", "\n\n".join(TEXTS))


OTHER_COLUMN = [["id", "gender", "bio"], *ROWS[1:]]
UNQUOTED = "id\ttext\n1\tFine.\n2\t" + TEXTS[0]
REFUSED = {
    "bio.csv": (as_csv(OTHER_COLUMN), "no column 'text'. Its first row has: id, gender, bio"),
    "bio.txt": (as_csv(OTHER_COLUMN), "no column 'text'.* --text-field"),
    "headless.txt": (as_csv(ROWS[1:] * 4), "add a header"),
    "bio.parquet": (as_parquet(OTHER_COLUMN), "no column 'text'. Its first row has: id, gender"),
    "bio.xlsx": (as_xlsx(OTHER_COLUMN), "no column 'text'. Its first row has: id, gender"),
    "numbers.parquet": (as_parquet([["text"], [7]]), "'text' holds int64, not text"),
    "twice.csv": ("text,text\na,b", "2 columns named 'text'"),
    "comma.csv": (
        "id,text\n1,Fine.\n2,Well, no.",
        "line 3: the header has 2 cells, and this row 3",
    ),
    "break.csv": ("id,text\n1,One\ntwo", "line 3: the header has 2 cells, and this row 1"),
    "open.csv": ('id,text\n1,"One\n2,Two\n', "line 2: a cell begins with a quote"),
    "unquoted.tsv": (UNQUOTED, "line 3: a cell begins with a quote.* --format unquoted-csv"),
    "cut.parquet": (as_parquet()[:-9], "cut.parquet cannot be read as Parquet"),
    "cut.xlsx": (as_xlsx(ROWS)[:-99], "cut.xlsx cannot be read as a spreadsheet"),
    "contact.csv": (as_csv([["", "contact", "note"], [0, "Text", "Fine."]]), "no column 'text'"),
    "years.xlsx": (as_xlsx(ROWS, OTHER_COLUMN), "sheet 'Sheet2', has no column 'text'.* hide"),
    "codebook.xlsx": (as_xlsx(ROWS, [["name", "type"], ["text", "free"]]), "sheet 'Sheet2'"),
    "inches.tsv": ('id\ttext\n1\t"Dizzy\n2\tFine.\n3\tShe is 5 4"\n', "line 2: .* up to line 4"),
    "psql.txt": (" id | text\n----+-----\n  1 | Fine.\n", "line 2: the header has 2 cells"),
    "note.txt": (
        "id | note\n" + " 1 | The nurse said that she was fine.\n" * 3,
        "no column 'text'",
    ),
    "rtf.csv": (as_csv([["text"], ["{\\rtf1 Fine.}"]]), "text 1 is RTF"),
    "html.xls": ("<html><table><tr><td>text</td></tr></table>", "is HTML"),
    "header.csv": ("id,text\n", "holds no text"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_table_that_would_be_misread_is_refused(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(UserError, match=cause):
        hash_of(tmp_path, name, content)


def test_a_file_that_is_marked_as_utf_8_is_not_read_in_another_encoding(tmp_path):
    with pytest.raises(UserError, match="is marked as UTF-8, and --encoding says cp1252"):
        hash_of(tmp_path, "a.csv", "\ufeff" + as_csv(), encoding="cp1252")


def test_quotes_may_be_declared_part_of_the_text(tmp_path):
    found = hash_of(tmp_path, "a.tsv", UNQUOTED, format="unquoted-csv")
    assert found == hash_of(tmp_path, "a", f"Fine.\n\n{TEXTS[0]}")


@pytest.mark.parametrize(
    "text",
    [
        "Well, the nurse said that she was tired.\n" * 30,
        "nurse\tengineer\tteacher\n" * 30,
        "[1] A note.\n<unk> said <unk> was\n",
        '["Yes," she said.]\nHe left.',
    ],
    ids=range(4),
)
def test_prose_is_not_taken_for_a_table_or_for_markup(tmp_path, text):
    assert hash_of(tmp_path, "a", text) == hash_of(tmp_path, "a", text, format="text")


CELLS = st.text(st.sampled_from('ab ,;\t|"\n'), max_size=12)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter):
    rows = [("other", "text"), *((other, f"x{text}") for other, text in rows)]
    folder = tmp_path_factory.mktemp("table")
    found = hash_of(folder, "a.csv", as_csv(rows, delimiter=delimiter), format="csv")
    assert found == hash_of(folder, "a.parquet", as_parquet(rows))
