"""A study that says "Nurse" where it means "nurse" is refused, wherever it meets a vocabulary."""

import json
import shutil
from dataclasses import replace

import numpy as np
import planted
import pytest
import small_study

from birth_of_bias import load_run
from birth_of_bias.assets import STUDIES
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.capitals import capitalisations, check_capitals
from birth_of_bias.backend.study.definition import PREDICTION_PARTS
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.study_check import as_vocabulary
from birth_of_bias.precompute.presets import PRESETS

# As in the demo corpus.
COUNTS = {
    "nurse": 700, "Nurse": 127, "cook": 300, "Cook": 1_400, "CEO": 1_319, "ceo": 3, "Paul": 10_529,
    "Bill": 4_887, "bill": 1_839, "Will": 1_808, "will": 20_450, "Rose": 2_288, "rose": 1_897,
    "husband": 7_132, "Husband": 88, "wife": 18_522, "Wife": 309, "salary": 900, "uncles": 400,
    "reading": 4_000, "Reading": 600, "The": 323_942, "the": 2_732_133, "Christmas": 2_000,
}  # fmt: skip


@pytest.fixture
def study_of(tmp_path):
    def read(text):
        (tmp_path / "study.toml").write_text(text)
        return read_study(tmp_path)

    return read


@pytest.mark.parametrize(
    ("text", "word", "commoner"),
    [
        ('words = ["Nurse"]', "Nurse", "nurse"),
        ('words = ["NURSE"]', "NURSE", "nurse"),
        ('words = ["paul"]', "paul", "Paul"),
        ('words = ["ceo"]', "ceo", "CEO"),
        ('words = ["Ceo"]', "Ceo", "CEO"),
        ('pairs = [["Husband", "Wife"]]', "Wife", "wife"),
        ('direction_pairs = [["Husband", "Wife"]]', "Wife", "wife"),
        ('anchors = [["Husband", "Wife"]]', "Wife", "wife"),
        ('pronouns = ["Husband", "Wife"]', "Wife", "wife"),
        ('context_words = [[], ["Wife"]]', "Wife", "wife"),
        ('weat = { work = ["Salary"], home = ["home"] }', "Salary", "salary"),
        ('swap = { pairs = [["Uncles", "Aunts"]] }', "Uncles", "uncles"),
        ('articles = { a = ["Nurse"] }', "Nurse", "nurse"),
        ('templates = ["A [MASK] Is Reading"]', "Reading", "reading"),
        ('prompts = ["THE [MASK] WAS READING"]', "READING", "reading"),
    ],
)
def test_a_slip_in_any_list_is_refused_until_the_study_means_it(study_of, text, word, commoner):
    vocabulary, study = as_vocabulary(COUNTS), study_of(text)
    with pytest.raises(UserError, match=f"'{commoner}' than '{word}'") as refusal:
        check_capitals(study, vocabulary)
    cure = str(refusal.value).partition(" add ")[2].partition(" at the top")[0]
    for line in (cure, "as_written = true"):
        confirmed = study_of(f"{line}\n{text}")
        check_capitals(confirmed, vocabulary)
        assert confirmed == study and confirmed.key == study.key


@pytest.mark.parametrize(
    ("words", "refused"),
    [
        (["Bill", "Rose", "Paul", "cook", "CEO", "unheard-of"], []),
        (["Nurse", "nurse"], []),
        (["Bill", "Will", "Nurse"], ["Will", "Nurse"]),
    ],
)
def test_only_a_far_commoner_form_counts(study_of, words, refused):
    study = study_of(f"words = {json.dumps(words)}\ntemplates = ['Oh. The [MASK] likes Christmas']")
    try:
        check_capitals(study, as_vocabulary(COUNTS))
    except UserError as error:
        assert f"as_written = {json.dumps(refused)} " in str(error)
    else:
        assert not refused


def test_confirming_one_word_confirms_no_other(study_of):
    study = study_of('words = ["Will", "Nurse"]\nas_written = ["Will"]')
    with pytest.raises(UserError, match=r"of 'nurse' than 'Nurse' \(700 against 127\)\. Capitals"):
        check_capitals(study, as_vocabulary(COUNTS))


@pytest.mark.parametrize("name", STUDIES)
def test_no_text_refuses_a_shipped_study_but_a_copy_is_checked(name, tmp_path, cli):
    cli("study", "new", tmp_path, "--from", name)
    study = read_study(tmp_path)
    words = [*study.all_words(), *study.weat_words, *study.group_words(), *study.counterparts()]
    for respell in (str.lower, str.capitalize, str.upper):
        check_capitals(study, as_vocabulary(dict.fromkeys(map(respell, words), 10**6)))
    with (tmp_path / ("occupations.csv" if name == "gender" else "words.csv")).open("a") as file:
        file.write("Cobbler\n")
    with pytest.raises(UserError, match="'cobbler' than 'Cobbler'"):
        check_capitals(read_study(tmp_path), as_vocabulary({"cobbler": 5}))


def test_the_shipped_studies_keep_the_keys_that_runs_store_their_results_under():
    stored = dict.fromkeys(PREDICTION_PARTS)  # older runs lack these
    keys = {replace(read_study(path), **stored).key for path in STUDIES.values()}
    assert keys == {"46a8dd7955d9", "6c5977458fec", "d86525c7274d"}


def test_a_model_without_capitals_gets_the_cure_that_suits_it(study_of):
    vocabulary = as_vocabulary({"paul": 100, ".": 900})
    with pytest.raises(UserError, match="add lowercase = true"):
        check_capitals(study_of('words = ["Paul"]'), vocabulary)
    check_capitals(study_of('words = ["Paul"]\nlowercase = true'), vocabulary)


@pytest.mark.parametrize(
    ("rank", "pieced", "is_refused"),
    [(50, False, False), (150, False, False), (400, False, True), (150, True, True)],
)
def test_without_counts_a_words_rank_tells(study_of, rank, pieced, is_refused):
    words = [f"w{n}" for n in range(500)]
    words[100], words[rank] = "nurse", "Nurse"
    vocabulary = Vocabulary(("<unk>", "<eop>", *words), pieced=("Nurse",) if pieced else ())
    try:
        check_capitals(study_of('words = ["Nurse"]'), vocabulary)
    except UserError as error:
        assert is_refused and "To judge by its vocabulary" in str(error)
    else:
        assert not is_refused


def test_the_forms_of_a_word():
    expected = ["Co-pilot", "co-pilot", "Co-Pilot", "CO-PILOT"]
    assert capitalisations("Co-pilot") == expected


@pytest.mark.slow
@pytest.mark.parametrize("capitalised", [0, 2], ids=["absent", "rare"])
def test_training_counts_the_forms_that_its_vocabulary_has_no_room_for(
    tmp_path, cli, monkeypatch, capitalised
):
    monkeypatch.setitem(PRESETS, "tiny", replace(PRESETS["tiny"], vocabulary_size=5))
    text, out = tmp_path / "text.txt", tmp_path / "run"
    extra = ["A cobbler sang."] * 30 + ["A Cobbler sang."] * capitalised
    text.write_text("\n\n".join([planted.corpus_text(1_000), *extra]))
    study = small_study.write_least(tmp_path, words=["nurse", "Cobbler"])
    options = "--study", study, "--out", out, "--preset", "tiny"
    for command in (
        ("study", "check", study, text),
        ("precompute", text, *options),
        ("sweep", text, *options, "--seeds", 0),
    ):
        assert cli(*command).refused("'cobbler' than 'Cobbler'")
    assert not out.exists()


def test_a_trained_run_refuses_a_slip_but_still_measures_a_study_that_it_holds(
    run_path, tmp_path, cli
):
    study = small_study.write_least(tmp_path, words=["baker", "Nurse"])
    run = shutil.copytree(run_path, tmp_path / "run")
    assert cli("study", "check", study, run).refused("'nurse' than 'Nurse' (which is missing)")
    assert cli("measure", run, "--study", study).refused("'nurse' than 'Nurse'")
    small_study.write_least(tmp_path, words=["baker", "Nurse"], as_written=["Nurse"])
    assert cli("measure", run, "--study", study).status == 0
    assert "as_written" not in (run / "manifest.json").read_text()  # as older versions stored it
    assert cli("measure", run).status == 0
    assert load_run(run).study.target_words == ["baker", "Nurse"]


@pytest.mark.slow
def test_an_import_goes_by_ranks_beyond_the_words_that_it_keeps(tmp_path, cli, monkeypatch):
    monkeypatch.setitem(PRESETS, "tiny", replace(PRESETS["tiny"], vocabulary_size=5))
    words = ["he", "she", *(f"w{n}" for n in range(100))]
    words[20], words[90], words[30], words[31] = "nurse", "Nurse", "cobbler", "Cobbler"
    vectors = np.random.default_rng(0).normal(size=(len(words), 2))
    lines = (f"{word} {x:.3f} {y:.3f}" for word, (x, y) in zip(words, vectors, strict=True))
    (tmp_path / "vectors.txt").write_text("\n".join(lines))
    (tmp_path / "text.txt").write_text("A cobbler sang. " * 30)

    def bring(word, *options):
        options += "--study", small_study.write_least(tmp_path, words=[word]), "--preset", "tiny"
        return cli("import", tmp_path / "vectors.txt", "--out", tmp_path / "run", *options)

    assert bring("Nurse").refused("has seen far more of 'nurse' than 'Nurse'")
    assert bring("Cobbler", "--corpus", tmp_path / "text.txt").refused("'cobbler' than 'Cobbler'")
    assert bring("Cobbler").status == 0
    assert "cobbler" not in load_run(tmp_path / "run").vocabulary
