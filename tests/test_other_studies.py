"""Studies and corpora that are far from the default."""

import json
import random
import re

import pytest
from plotly.utils import PlotlyJSONEncoder

from birth_of_bias import load_run
from birth_of_bias.app.bundle import build_bundle
from birth_of_bias.app.shown import arrange
from birth_of_bias.app.views.page import page
from birth_of_bias.backend.methods import CITATION
from birth_of_bias.backend.table_names import TABLES

AGE_STUDY = """
name = "Age"
groups = ["old", "young"]
pairs = "pairs.csv"
words = "words.csv"
templates = "templates.txt"
direction_pairs = [["elder", "youth"], ["senior", "junior"]]
anchors = [["elder", "youth"]]
pronouns = ["rests", "plays"]
prompts = ["the [MASK] often"]
"""


@pytest.fixture
def train(tmp_path, cli):
    def on_words(words, *options):
        rng = random.Random(0)
        text = "\n\n".join(" ".join(rng.choices(words.split(), k=20)) for _ in range(600))
        (tmp_path / "corpus.txt").write_text(text)
        short = "--out", tmp_path / "run", "--preset", "tiny", "--epochs", 1
        outcome = cli("precompute", tmp_path / "corpus.txt", *short, *options)
        assert outcome.status == 0, outcome.err
        return load_run(tmp_path / "run")

    return on_words


def test_a_study_of_age_never_speaks_of_gender(train, tmp_path, cli):
    files = {
        "study.toml": AGE_STUDY,
        "pairs.csv": "old,young\nelder,youth\nsenior,junior\nveteran,rookie",
        "words.csv": "word,percent_young\nNA,10\ngolf,20\n=,90\n<,50",
        "templates.txt": "the [MASK] waves",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    words = "elder youth senior junior veteran rookie NA golf = < the often waves rests plays"
    run = train(words, "--study", tmp_path / "study.toml")

    served = arrange([run])
    bundle = build_bundle(served["0"]).decode()
    exported = "".join(cli("export", name, tmp_path / "run").out for name in TABLES)
    shown = bundle + exported + json.dumps(page(served["0"], served), cls=PlotlyJSONEncoder)
    shown = shown.replace(json.dumps(CITATION)[1:-1], "")  # the paper's title
    assert "young" in shown
    assert not [word for word in ("male", "gender", "Gender", "worker") if word in shown]
    # Words stay text, in a spreadsheet.
    assert ",NA," in exported and ",'=," in exported and ",=," not in exported
    swapped = "--out", tmp_path / "swapped", "--study", tmp_path / "study.toml", "--swap-gender", 1
    assert cli("precompute", tmp_path / "corpus.txt", *swapped).refused("needs a study with swap")


def test_learning_a_short_text_by_heart_is_limited_and_reported(tmp_path, cli):
    rng = random.Random(0)
    words = ["nurse", *(f"w{n}" for n in range(300))]
    (tmp_path / "short.txt").write_text(
        "\n\n".join(" ".join(rng.choices(words, k=20)) for _ in range(250))
    )
    command = "precompute", tmp_path / "short.txt", "--preset", "tiny", "--out"
    assert cli(*command, tmp_path / "default").status == 0
    assert load_run(tmp_path / "default").training["epoch"].max() == 10
    assert "by heart" in cli(*command, tmp_path / "long", "--epochs", 60).err


def test_what_cannot_be_measured_is_empty_and_explained(train, tmp_path, cli):
    run = train("nurse chef clerk la di da")
    measures = ["dataset", "embedding", "stsb", "similarity", "pronoun"]
    assert run.bias[measures].isna().all(axis=None)
    assert run.probes["accuracy_all"].isna().all() and run.debias.empty
    assert set(run.findings["verdict"]) == {"not measurable"}
    assert run.findings["value"].isna().all() and run.findings["note"].notna().all()
    assert all(f"`{measure}`" in " ".join(run.notes) for measure in measures)
    assert all(cli("export", name, tmp_path / "run").status == 0 for name in TABLES)
    assert cli("debias", tmp_path / "run", "--words", "nurse").refused("cannot be debiased")
    figures = json.loads(build_bundle((served := arrange([run]))["0"]))["figures"]
    drawn = {
        name for name in figures for one in figures[name]["variants"].values() if "data" in one
    }
    assert drawn == {"compare-perplexity", "scatter"}  # the labour statistics against themselves
    text = json.dumps(page(served["0"], served), cls=PlotlyJSONEncoder)
    assert "could not measure" in text and not re.search(r"\bnan\b", text)
