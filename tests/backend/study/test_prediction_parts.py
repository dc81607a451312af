"""The sentences of `balance`, `agreement` and the next words, in study files and in old runs."""

from dataclasses import replace

import pytest
from checkout import RELEASED

from birth_of_bias import load_run
from birth_of_bias.assets import STUDIES
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.definition import PREDICTION_PARTS
from birth_of_bias.backend.study.loader import as_of_today, read_study

DEFAULT = read_study()


def study_of(folder, text):
    (folder / "study.toml").write_text(text)
    return read_study(folder / "study.toml")


def without_parts(study):
    return replace(study, **dict.fromkeys(PREDICTION_PARTS))


def coverage_of(study):
    return cover(study, set(study.wanted_words()))


def test_an_old_run_gets_them_and_keeps_its_key():
    run = load_run(RELEASED / "0.4.0-trained")
    assert run.study_key == run.manifest.studies[run.study_key].key == "044fa13a2f6d"
    assert run.study.agreement == DEFAULT.agreement and run.study.next_words.others == ("they",)


@pytest.mark.parametrize("text", ["", "lowercase = true", "words = ['nurse']"])
def test_a_stored_study_gets_what_its_file_gets_today(tmp_path, text):
    study = study_of(tmp_path, text)
    assert as_of_today(without_parts(study)) == study and study.agrees_with(without_parts(study))
    assert len(study.agreement) == len(DEFAULT.agreement)


@pytest.mark.parametrize("name", STUDIES)
def test_every_shipped_study_can_be_balanced(name):
    study = read_study(STUDIES[name])
    coverage = coverage_of(study)
    assert as_of_today(without_parts(study)) == study
    assert coverage.fitting_prompts == study.fitting_prompts != () and coverage.next_word_prompts
    assert any("`agreement` is empty" in note for note in coverage.notes()) == (name == "age")


def test_other_pronouns_take_no_sentences_and_the_notes_say_so(tmp_path):
    notes = " ".join(coverage_of(study_of(tmp_path, "pronouns = ['his', 'her']")).notes())
    for name in ("balance", "agreement", "probabilities", "next_words"):
        assert f"`{name}` is empty" in notes


def test_balance_is_never_fitted_on_a_prompt_that_judges_it(tmp_path):
    study = study_of(tmp_path, f"prompts = ['{DEFAULT.fitting_prompts[0]}']")
    assert coverage_of(study).fitting_prompts == DEFAULT.fitting_prompts[1:]


def test_other_sentences_are_another_study(tmp_path):
    for text in ("fitting_prompts = ['A [MASK] felt that']", "agreement = []"):
        study = study_of(tmp_path, text)
        assert not study.agrees_with(DEFAULT) and study.key != DEFAULT.key


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fitting_prompts = ['The [MASK] said that']", "both prompts and fitting_prompts"),
        ("agreement = [['He is a [MASK] and', 'She is and']]", "exactly one"),
        ("agreement = [['A [MASK] and', 'A [MASK] and']]", "stands for both groups"),
        ("agreement = ['He is a [MASK] and']", "agreement"),
        ("[next_words]\nothers = ['she']", "occurs twice"),
    ],
)
def test_mistakes_are_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        study_of(tmp_path, text)
