"""Lists that are saved from a spreadsheet. xlwt and odfpy wrote the files in workbooks/."""

import datetime
from pathlib import Path

import openpyxl
import pytest

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.definition import Target
from birth_of_bias.backend.study.loader import read_study

SAVED = Path(__file__).with_name("workbooks")
HEADER = ["Word", "Percent female"]


def workbook(**sheets):
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                value, shown_as = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(row, column).number_format = shown_as
                sheet.cell(row, column).value = value
    return book


@pytest.fixture
def study_from(tmp_path):
    def read(book, *keys):
        path = book if isinstance(book, Path) else tmp_path / "lists.XLSX"
        if path is not book:
            book.save(path)
        lines = (f"{key} = '{path}'" for key in keys or ["words"])
        (tmp_path / "study.toml").write_text("\n".join(lines))
        return read_study(tmp_path)

    return read


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, ["nurse", 89.5], ["baker", 57]],
        [HEADER, ["nurse", "89,5"], [" baker ", "57 %"]],
        [HEADER, ["nurse", (0.895, "0%")], ["baker", (0.57, "0.00%")]],
        [HEADER, ["nurse", 89.5], ["baker", (0.57, "0%")]],
        [HEADER, ["nurse", (89.5, '0"%"')], ["baker", (57, r"0\%")]],
        [HEADER, ["nurse", 89.5, None, "a remark"], ["baker", 57], [None, None, None, "another"]],
        [
            [],
            [None, "Jobs"],
            [None, *HEADER],
            [],
            [None, "nurse", 89.5],
            [None, "baker", (0.57, "0%")],
        ],
    ],
    ids=["numbers", "text", "percentages", "one percentage", "printed sign", "remarks", "margins"],
)
def test_a_share_is_what_its_cell_shows(study_from, rows):
    targets = study_from(workbook(Jobs=rows)).targets
    assert targets == (Target("nurse", 89.5), Target("baker", 57))


def test_words_that_a_spreadsheet_takes_for_values_stay_words(study_from):
    study = study_from(workbook(Words=[["word"], [True], [False], [1984], [3.14], ["NA"]]))
    assert study.target_words == ["TRUE", "FALSE", "1984", "3.14", "NA"]


def test_each_list_finds_its_own_sheet(study_from):
    book = workbook(
        Notes=[["Made in May"]],
        Old=[["word"], ["clerk"]],
        Jobs=[["word"], ["nurse"]],
        Pairs=[["Female", "Male"], ["she", "he"]],
        Sentences=[["n", "template", "prompt"], [1, "A [MASK] sings", "Oh, the [MASK] said"]],
        Empty=[],
    )
    with pytest.raises(UserError, match="several sheets with the columns word"):
        study_from(book)
    book["Old"].sheet_state = "hidden"
    study = study_from(book, "words", "pairs", "anchors", "direction_pairs", "templates", "prompts")
    assert study.target_words == ["nurse"]
    assert study.anchors == study.direction_pairs == (study.pairs[0].words,) == (("he", "she"),)
    assert (study.templates, study.prompts) == (("A [MASK] sings",), ("Oh, the [MASK] said",))


def test_a_merged_family_holds_for_each_of_its_rows(study_from):
    rows = [["male", "female", "family"], ["he", "she", "pronoun"], ["his", "her"], ["boy", "girl"]]
    book = workbook(Pairs=rows)
    book["Pairs"].merge_cells("C2:C3")
    families = [pair.family for pair in study_from(book, "pairs").pairs]
    assert families == ["pronoun", "pronoun", "boy"]


def test_a_lone_column_of_sentences_needs_no_header(study_from):
    book = workbook(Sheet=[["A [MASK] sings, badly"], [], ["A [MASK] reads"]], Empty=[])
    assert study_from(book, "templates").templates == ("A [MASK] sings, badly", "A [MASK] reads")


@pytest.mark.parametrize(
    ("key", "rows", "cause"),
    [
        ("words", [HEADER, [], ["nurse", 0.89]], "sheet 'Jobs', row 3: 0.89 may be a fraction"),
        ("words", [HEADER, ["nurse", "#N/A"]], "row 2: '#N/A' is not a number"),
        ("words", [HEADER, ["nurse", datetime.date(2024, 5, 1)]], "'2024-05-01' is not a number"),
        ("words", [HEADER, ["nurse", True]], "'TRUE' is not a number"),
        ("words", [["nurse"], ["baker"]], "needs a header row"),
        ("templates", [[1, "A [MASK] sings"]], "names the column: template"),
        ("templates", [], "holds no template"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_row(study_from, key, rows, cause):
    with pytest.raises(UserError, match=cause):
        study_from(workbook(Jobs=rows), key)


@pytest.mark.parametrize("suffix", [".xls", ".ods"])
def test_other_workbooks_are_read_unless_a_percent_sign_may_be_lost(study_from, suffix):
    targets = study_from(SAVED / f"plain{suffix}").targets
    assert targets == (Target("nurse", 89.5), Target("baker", 57))
    with pytest.raises(UserError, match=r"row 3: 0\.57 may be a fraction.* Save it as \.xlsx"):
        study_from(SAVED / f"percent{suffix}")


@pytest.mark.parametrize(
    "content",
    [b"", b"word\nnurse\n", (SAVED / "plain.xls").read_bytes()],
    ids=["empty", "CSV", "xls"],
)
def test_a_file_that_is_not_the_workbook_that_its_name_says(study_from, tmp_path, content):
    (tmp_path / "words.xlsx").write_bytes(content)
    with pytest.raises(UserError, match=r"words\.xlsx cannot be read as a workbook"):
        study_from(tmp_path / "words.xlsx")
