"""Studies and corpora that are far from the default."""

import json
import random
import re

import pytest
from asking import whole_page

from birth_of_bias import load_run
from birth_of_bias.assets import STUDIES
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.methods_paragraph import CITATION
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.backend.study.loader import read_study

AGE_STUDY = """
name = "Age"
attribute = "age"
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
def train(tmp_path, cli, lightly):
    def on_words(words, *options):
        rng = random.Random(0)
        text = "\n\n".join(" ".join(rng.choices(words.split(), k=20)) for _ in range(600))
        (tmp_path / "corpus.txt").write_text(text)
        short = "--out", tmp_path / "run", "--preset", "tiny", "--epochs", 1
        outcome = cli("precompute", tmp_path / "corpus.txt", *short, *options)
        assert outcome.status == 0, outcome.err
        return load_run(tmp_path / "run")

    return on_words


@pytest.mark.slow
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

    exported = "".join(cli("export", name, tmp_path / "run").out for name in TABLES)
    shown = exported + json.dumps(whole_page(run))
    shown = shown.replace(json.dumps(CITATION)[1:-1], "")  # the paper's title
    assert "young" in shown and "age unit" in shown and "Pronoun" not in shown
    assert set(run.findings["claim"]) == {1, 3, 4, 5, 7, 8, 9, 11}
    assert not [word for word in ("male", "gender", "Gender", "worker") if word in shown]
    # Words stay text, in a spreadsheet.
    assert ",NA," in exported and ",'=," in exported and ",=," not in exported
    swapped = "--out", tmp_path / "swapped", "--study", tmp_path / "study.toml", "--swap-gender", 1
    assert cli("precompute", tmp_path / "corpus.txt", *swapped).refused("needs a study with swap")


@pytest.mark.slow
def test_learning_a_short_text_by_heart_is_limited_and_reported(tmp_path, cli, lightly):
    rng = random.Random(0)
    words = ["nurse", *(f"w{n}" for n in range(300))]
    (tmp_path / "short.txt").write_text(
        "\n\n".join(" ".join(rng.choices(words, k=20)) for _ in range(250))
    )
    command = "precompute", tmp_path / "short.txt", "--preset", "tiny", "--out"
    assert cli(*command, tmp_path / "default").status == 0
    assert load_run(tmp_path / "default").training["epoch"].max() == 10
    assert "by heart" in cli(*command, tmp_path / "long", "--epochs", 60).err


@pytest.mark.slow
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
    _, text, figures = whole_page(run)
    drawn = {key.split("/")[0] for key, figure in figures.items() if "data" in figure}
    assert drawn == {"compare-perplexity", "scatter"}  # the labour statistics against themselves
    assert "Not measured in this run" in text and not re.search(r"\bnan\b", text)


def test_a_new_study_is_ready_to_use_and_overwrites_nothing(tmp_path, cli):
    for name in STUDIES:
        assert cli("study", "new", tmp_path / name, "--from", name).status == 0
        assert read_study(tmp_path / name) == read_study(STUDIES[name])
        assert "is valid" in cli("study", "check", tmp_path / name).out
    (tmp_path / "age/words.csv").write_text("mine")
    assert cli("study", "new", tmp_path / "age/other.toml", "--from", "age").refused("exists")
    assert (tmp_path / "age/words.csv").read_text() == "mine"
    assert not (tmp_path / "age/other.toml").exists()


def test_check_names_what_a_corpus_lacks_or_has_too_rarely(tmp_path, run_path, cli):
    (tmp_path / "study.toml").write_text('words = ["nurse", "chef", "clerk", "Baker"]')
    (tmp_path / "text.txt").write_text("nurse, " * 200 + "chef " * 3 + "baker he she")
    found = cli("study", "check", tmp_path / "study.toml", tmp_path / "text.txt").out
    assert "Missing from words to measure:\n  clerk, Baker (but baker is there)\n" in found
    assert "Rare (under 200) in words to measure:\n  chef 3\n" in found
    assert "2 of 4 words, 1 of 82 pairs" in found and "The probes are empty" in found
    assert "From the English study of gender: pairs" in found
    assert "measure:\n  paramedic\n" in cli("study", "check", "gender", run_path).out
    assert cli("study", "check", "dutch", tmp_path / "text.txt").refused("None of the words")


@pytest.mark.slow
def test_the_dutch_study_reads_each_word_after_its_own_article(train, tmp_path, cli):
    study = read_study(STUDIES["dutch"])
    run = train(" ".join(study.all_words()), "--study", "dutch")
    assert {"De", "Het"} <= set(run.vocabulary.words)
    model, scores = run.model(len(run.training) - 1), run.bias.groupby("word")["pronoun"].last()
    for article, word in (("De", "arts"), ("Het", "raadslid")):
        prompts = [text.replace("De ", f"{article} ") for text in study.prompts]
        odds = model.next_word_scores(prompts, [word], ["man", "vrouw"])[0] @ [1, -1]
        assert scores[word] == pytest.approx(odds.mean(), abs=1e-5)
    assert not {3, 4} & set(run.findings["claim"])  # it has no outside statistic
    swapped = "--out", tmp_path / "swapped", "--study", "dutch", "--swap-gender", 1
    assert cli("precompute", tmp_path / "corpus.txt", *swapped).refused("needs a study with swap")


OTHER_LANGUAGE = """
groups = ["male", "female"]
pairs = [["homem", "mulher"]]
anchors = [["homem", "mulher"]]
words = ["artista"]
templates = ["A [MASK] canta", "Vi a [MASK]"]
"""


@pytest.mark.parametrize(
    ("more", "sentences"),
    [
        ("", ["A [MASK] canta", "Vi a [MASK]"]),
        ('articles = { a = [], "l\'" = ["artista"] }', ["L' [MASK] canta", "Vi l' [MASK]"]),
    ],
)
def test_english_grammar_stays_out_of_other_languages(tmp_path, more, sentences):
    (tmp_path / "study.toml").write_text(f'language = "pt-BR"{OTHER_LANGUAGE}{more}')
    study = read_study(tmp_path)
    assert [study.grammar.fit(text, "artista") for text in study.templates] == sentences
    assert not study.prompts and not study.weat and study.direction_pairs == study.anchors


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('pronouns = ["hij", "Zij"]', "'Zij' also means 'they'"),
        ('context_words = [["zijn"], []]', "'zijn' also means 'to be'"),
        ('articles = { het = ["artista"] }', "no sentence has one of them"),
    ],
)
def test_what_would_give_plausible_but_wrong_numbers_is_refused(tmp_path, more, cause):
    (tmp_path / "study.toml").write_text(f'language = "nl"{OTHER_LANGUAGE}{more}')
    with pytest.raises(UserError, match=cause):
        read_study(tmp_path)
