"""What a researcher takes away: figures, LaTeX tables and the methods paragraph."""

import pandas as pd
import pytest
from pypdf import PdfReader

from birth_of_bias.output import latex


@pytest.mark.browser
@pytest.mark.parametrize(
    ("arguments", "texts"),
    [
        ("accuracy --set clock=epochs", ["The gender unit alone", "Epochs of training"]),
        (
            "scatter --set x=dataset --set word=NURSE",
            ["Share of male words nearby", "nurse", "more female"],
        ),
        ("scatter --set measure=pronoun", ["Projection bias", "Chance of “he”", "50%"]),
        ("word --set word=said", ["said", "Projection bias"]),
        ("lab-downstream --set word=chef --set method=mean", ["chef", "Random control"]),
    ],
)
def test_a_figure_is_one_page_of_vectors_at_column_width(run_path, tmp_path, cli, arguments, texts):
    name, *options = arguments.split()
    outcome = cli("figure", name, run_path, *options, "--out", tmp_path / "out.pdf")
    assert outcome.status == 0, outcome.err
    (page,) = PdfReader(tmp_path / "out.pdf").pages
    assert float(page.mediabox.width) / 72 * 2.54 == pytest.approx(7.7, abs=0.05)
    assert not page.images
    assert all(text.replace(" ", "") in "".join(page.extract_text().split()) for text in texts)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("figure nothing RUN", "There are accuracy, axes"),
        ("figure scatter RUN --set x=height", "'x' is one of dataset"),
        ("figure scatter RUN --set checkpoint=6", "from 0 to 5"),
        ("figure scatter RUN --set colour=red", "no setting 'colour'"),
        ("figure scatter RUN --set word=nurze", "Close to it: nurse"),
        ("figure scatter RUN --width 0", "from 4 to 100"),
        ("figure scatter RUN --out figure.png", "is a PDF"),
        ("figure scatter RUN demo:wikipedia", "one run or its seeds"),
        ("figure scatter RUN --set layout=three", "one panel"),
        ("figure compare-unit RUN", "compares two runs"),
        pytest.param("figure swap-unit RUN", "swapped text", marks=pytest.mark.browser),
        ("export findings RUN --columns claim,worth", "no column 'worth'"),
        ("export vectors RUN --format latex", "word2vec"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(
    run_path, tmp_path, monkeypatch, cli, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    assert cli(*(run_path if part == "RUN" else part for part in arguments.split())).refused(cause)
    assert not list(tmp_path.iterdir())


def test_latex_keeps_words_as_text_and_what_is_unmeasured_empty():
    table = pd.DataFrame({"a_b": ["[R&D] <5%", r"\x"], "n": [-0.0123456, float("nan")]})
    assert latex(table).decode().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & n \\",
        r"\midrule",
        r"{[}R\&D] $<$5\% & $-0.01235$ \\",
        r"\textbackslash{}x &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_latex_keeps_a_small_cost():
    table = pd.DataFrame({"ratio": [1.0003, 0.99996]})
    assert latex(table).decode().splitlines()[4:6] == [r"$1.0003$ \\", r"$0.99996$ \\"]


def test_a_table_goes_to_latex_with_the_chosen_columns(run, run_path, cli):
    lines = cli(
        "export", "training", run_path, "--format", "latex", "--columns", "checkpoint,tokens"
    )
    assert rf"5 & {run.training['tokens'][5]} \\" in lines.out.splitlines()


def test_the_methods_describe_the_run_that_is_named(run, run_path, cli):
    own, balanced = (cli("methods", path).out for path in (run_path, "demo:wikipedia-balanced"))
    assert "1 × 64 units" in own and f"{run.training['tokens'].max():,} tokens" in own
    assert "layers: 1, not 2" in own and "layers:" not in balanced
    assert "In 50% of the articles" in balanced and "exchanged" not in own
    assert "model-written" in own and "@inproceedings{vanderwal2022birth" in own
