"""No sentence or rare name of a corpus stays in a run, a site, the cache or a temporary file."""

import errno
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
import safetensors.numpy
import small_study
from asking import ask
from checkout import RELEASED
from packed import unpacked
from released import PRIVATE, SMALL_STUDY, write_untidy_corpus
from serving import COMMAND

from birth_of_bias import load_run, load_seeds
from birth_of_bias.backend.live.word import neighbours
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.backend.store.folder import RunFolder, weights_file
from birth_of_bias.precompute.corpus import cache
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS

RARE = "Wilhelmina", "Quackenbush", "555-0142"
TEXT = f"{planted.corpus_text(1_500)}\n{PRIVATE}\n\n{'Quackenbush said so. ' * 40}\n"
UNTIDY, STOPPED = RELEASED / "0.4.0-untidy", RELEASED / "0.4.0-stopped"
FULL_DISK = Path("/dev/full")


def traces(*folders, words=RARE):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [(path, word) for path in files for word in words if word.encode() in unpacked(path)]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The cache and the temporary folder."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(folder / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def private(tmp_path):
    (tmp_path / "secret-ward.txt").write_text(TEXT)
    return tmp_path / "secret-ward.txt"


def test_the_vocabulary_has_no_word_of_few_articles_and_its_ties_are_alphabetical(tmp_path):
    articles = ["zebra yak xerus nurse"] * 20 + ["rare rare rare"] * 4 + ["chef"]
    (tmp_path / "a").write_text("\n\n".join([*articles, *["word " * 10] * 1_000]))

    def words(size):
        settings = replace(PRESETS["laptop"], vocabulary_size=size)
        return prepare_dataset([tmp_path / "a"], settings, planted.STUDY).vocabulary.real_words

    assert words(100) == ("word", "nurse", "xerus", "yak", "zebra", "chef")
    assert words(3) == ("word", "nurse", "xerus", "chef")


@pytest.mark.parametrize("tokens", [None, 5_000])
def test_a_note_with_many_sections_in_a_file_of_its_own_counts_once(tmp_path, tokens):
    for number in range(60):
        name = "Quackenbush" if number % 20 == 0 else "Somebody"
        (tmp_path / f"{number}.txt").write_text(f"{name} was seen on day {number}.\n\n" * 50)
    settings = replace(PRESETS["tiny"], tokens=tokens)
    vocabulary = prepare_dataset([tmp_path], settings, planted.STUDY).vocabulary
    assert set(vocabulary.real_words) == {"Somebody", "was", "seen", "on", "day", "."}


@pytest.mark.slow
def test_no_trace_stays_of_training_slimming_and_publishing(
    private, scratch, tmp_path, cli, lightly
):
    made, study = tmp_path / "made", small_study.write_least(tmp_path)
    options = "--preset", "tiny", "--epochs", 1, "--study", study
    for seed in (0, 1):
        out = made / f"seed-{seed}"
        assert cli("precompute", private, "--out", out, "--seed", seed, *options).status == 0
    assert cli("measure", out, "--corpus", private).status == 0
    assert cli("slim", out, "--out", made / "slim").status == 0
    assert cli("slim", out, "--out", made / "tables", "--results-only").status == 0
    assert cli("slim", out, "--out", made / "study", "--study-weights").status == 0
    assert cli("publish", out, "--out", made / "site").status == 0
    assert traces(made, scratch) == []
    copies = (made / name for name in ("slim", "study", "tables", "site"))
    assert traces(*copies, words=["secret-ward"]) == []

    whole, tables = load_run(out), load_run(made / "tables")
    assert set(tables.vocabulary.real_words) == whole.studied_words & {*whole.vocabulary.words}
    assert sum(tables.vocabulary.counts) == sum(whole.vocabulary.counts)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(tables, name), getattr(whole, name), obj=name)
    assert cli("methods", made / "tables").out == cli("methods", out).out
    assert load_seeds(made / "seed-0", made / "tables").seeds == [0, 1]
    assert tables.word_scores("key", "embedding").empty


@pytest.mark.slow
def test_an_imported_transformer_takes_no_rare_word(transformer_series, private, tmp_path, cli):
    options = "--corpus", private, "--preset", "tiny", "--study", small_study.write_least(tmp_path)
    last = max((transformer_series / "recorded").glob("*/config.json")).parent
    assert cli("import", last, "--out", tmp_path / "run", *options).status == 0
    assert traces(tmp_path / "run") == []


def test_a_check_keeps_nothing(private, scratch, cli):
    for options in ((), ("--tokens", 5_000)):
        assert cli("study", "check", "gender", private, *options).status == 0
    assert [path for path in scratch.rglob("*") if path.is_file()] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_nothing_stays_of_a_pipe_whose_reader_is_stopped(scratch, name):
    def heed_hangups():  # which a test run under nohup would ignore
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    command = [*COMMAND, "study", "check", "gender", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=heed_hangups) as job:
        job.stdin.write(TEXT.encode() * 20)  # far more than a pipe holds, so it has been copying
        job.send_signal(getattr(signal, name))
        assert job.wait(60) == -getattr(signal, name)
    assert [path for path in scratch.rglob("*") if path.is_file()] == []


def test_tokens_are_kept_on_request_until_the_cache_is_cleared(private, scratch, cli, monkeypatch):
    assert "is empty" in cli("cache").out
    first = cache.load_corpus([private], 5_000_000, keep=True)
    expected = first.ids.tolist(), list(first.types()), first.sha256, first.articles_in_all
    del first
    (other := scratch / "cache" / "not-ours.txt").write_text("The cache may be any folder.")
    (scratch / "cache" / "pipes").mkdir()
    (scratch / "cache" / "pipes" / "text").write_text(PRIVATE)
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_tokenize", None)
        kept = cache.load_corpus([private], 5_000_000)
    assert (kept.ids.tolist(), list(kept.types()), kept.sha256, kept.articles_in_all) == expected
    assert "corpora: 0.1 MB, tokens" in cli("cache").out and traces(scratch)
    assert cli("cache", "--clear").status == 0 and "is empty" in cli("cache").out
    assert [path for path in scratch.rglob("*") if path.is_file()] == [other]


def test_a_cache_that_cannot_be_written_is_named_only_if_it_is_needed(private, cli, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(private / "cache"))
    assert cli("study", "check", "gender", private).status == 0
    refusal = cli("precompute", private, "--out", private.with_name("run"), "--keep-tokens")
    assert refusal.refused("BIRTH_OF_BIAS_CACHE")


@pytest.mark.skipif(not FULL_DISK.exists(), reason="no /dev/full")
def test_a_full_cache_is_named(private, scratch, cli, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: FULL_DISK.open("r+b", buffering=0))
    refusal = cli("study", "check", "gender", private)
    assert refusal.refused(f"{scratch / 'cache'}: {os.strerror(errno.ENOSPC)} (BIRTH_OF_BIAS_CACHE")


@pytest.mark.parametrize("command", ["clean", "slim", "slim --study-weights"])
def test_a_copy_of_a_released_run_loses_its_rare_words_and_nothing_else(tmp_path, cli, command):
    assert traces(UNTIDY) and cli(*command.split(), UNTIDY, "--out", tmp_path).status == 0
    assert traces(tmp_path, words=[*RARE, "secret-ward"]) == []
    old, new = load_run(UNTIDY), load_run(tmp_path)
    words = list(new.vocabulary.real_words)
    assert set(words) == {w for w in old.vocabulary.real_words if old.vocabulary.count(w) >= 5}
    texts = [name for name in old.folder.names if name.endswith(".json.gz")]
    changed = [name for name in texts if new.folder.read(name) != old.folder.read(name)]
    assert changed == ["vocabulary.json.gz"]
    assert new.bias.drop(columns="embedding_median").equals(
        old.bias.drop(columns="embedding_median")
    )
    if "--study-weights" not in command:
        assert new.vocabulary_bias().equals(old.vocabulary_bias().loc[words])
    for checkpoint in new.checkpoints_with_weights:
        assert new.vectors(checkpoint).equals(old.vectors(checkpoint).loc[words])
    before, after = (cli("debias", path, "--words", "nurse").table for path in (UNTIDY, tmp_path))
    downstream = ["stsb", "similarity", "pronoun"]  # The median word is of the words that stay.
    pd.testing.assert_frame_equal(after[downstream], before[downstream], atol=1e-5)


@pytest.mark.slow
def test_a_checkpoint_that_was_slimmed_of_the_unknown_token_alone_scores_no_text(tmp_path, cli):
    """Its rows are one off the vocabulary's ids. An earlier `slim` did that to small ones."""
    folder, last = RunFolder(shutil.copytree(UNTIDY, tmp_path / "run")), weights_file(3)
    run = load_run(folder.path)
    cut = run.vocabulary.cut_down(run.tensors(3), run.vocabulary.real_words)
    ratios = [name for name in folder.manifest.files if name.endswith(".perplexity.json")]
    folder.commit({last: safetensors.numpy.save(cut)}, remove=ratios)
    assert cli("measure", folder.path, "--corpus", write_untidy_corpus(tmp_path)).status == 0
    assert ratios and load_run(folder.path).debias["perplexity_ratio"].isna().all()


@pytest.mark.slow
def test_cleaning_takes_a_higher_count_and_a_run_that_is_slim_already(tmp_path, cli):
    assert cli("clean", "demo:wikipedia", "--out", tmp_path, "--min-count", 10_000).status == 0
    old, new = load_run(), load_run(tmp_path)
    common = {word for word in old.vocabulary.real_words if old.vocabulary.count(word) >= 10_000}
    assert {*new.vocabulary.real_words} == common | old.studied_words & {*old.vocabulary.words}
    assert new.vocabulary.size == old.vocabulary.size > len(new.vocabulary.real_words)
    for checkpoint in new.checkpoints_with_weights:
        vectors = new.vectors(checkpoint)
        assert vectors.equals(old.vectors(checkpoint).loc[vectors.index])


def test_an_older_transformer_loses_the_words_from_its_text(transformer_run, tmp_path, cli):
    folder = RunFolder(shutil.copytree(transformer_run, tmp_path / "old"))
    corpus = folder.manifest.corpus
    folder.commit({}, corpus=replace(corpus, reading=replace(corpus.reading, version=1)))
    assert cli("clean", folder.path, "--out", tmp_path / "new").status == 0
    old, new = load_run(folder.path), load_run(tmp_path / "new")
    from_text = old.vocabulary.in_pieces - old.studied_words
    assert from_text and {*new.vocabulary.words} == {*old.vocabulary.words} - from_text
    assert new.vectors().equals(old.vectors().loc[list(new.vocabulary.real_words)])
    pd.testing.assert_frame_equal(new.bias, old.bias)


@pytest.mark.slow
def test_a_server_shows_no_rare_word_of_a_released_run():
    run = load_run(UNTIDY)
    last = str(run.find_checkpoint("last"))
    questions = {
        "lookup": lambda word: {"word": word},
        "neighbours": lambda word: {"word": word, "at": last},
        "sentence": lambda word: {"word": "nurse", "at": last, "sentence": f"The ___ said {word}"},
        "lab": lambda word: {"words": [word], "at": last},
    }
    for kind, question in questions.items():
        hidden, unknown = (
            str(ask(run, kind, **question(w))) for w in ("Quackenbush", "Quackenbusk")
        )
        assert hidden.replace("Quackenbush", "Quackenbusk") == unknown and "not in the" in hidden
    near = {each.word for word in run.coverage.targets for each in neighbours(run, int(last), word)}
    assert near and all(run.vocabulary.count(word) >= 5 for word in near)


@pytest.mark.slow
def test_a_released_run_is_measured_on_the_text_that_it_read(tmp_path, cli):
    path, old = shutil.copytree(UNTIDY, tmp_path / "run"), load_run(UNTIDY)
    shutil.rmtree(path / "results")
    assert cli("measure", path, "--corpus", write_untidy_corpus(tmp_path)).status == 0
    new = load_run(path)
    pd.testing.assert_frame_equal(new.dataset, old.dataset)
    pd.testing.assert_frame_equal(new.seen.iloc[:, :6], old.seen.iloc[:, :6], atol=1e-3)
    ratios = new.perplexity_ratios.query("method != 'balance'").reset_index(drop=True)
    pd.testing.assert_frame_equal(ratios, old.perplexity_ratios, atol=1e-3)
    assert any("only the start of its corpus" in note for note in old.notes)
    assert "Only the corpus's first" in cli("methods", path).out


@pytest.mark.slow
@pytest.mark.parametrize("is_cleaned", [False, True])
def test_a_released_run_that_was_stopped_goes_on(tmp_path, cli, is_cleaned):
    if is_cleaned:
        assert cli("clean", STOPPED, "--out", tmp_path / "run").status == 0
    else:
        shutil.copytree(STOPPED, tmp_path / "run")
    (study := tmp_path / "study.toml").write_text(SMALL_STUDY)
    options = "--preset", "tiny", "--tokens", 8000, "--swap-gender", 0.5, "--study", study
    corpus = write_untidy_corpus(tmp_path)
    assert cli("precompute", corpus, "--out", tmp_path / "run", *options).status == 0
    run, unbroken = load_run(tmp_path / "run"), load_run(UNTIDY)
    assert run.manifest.finished and run.dataset.equals(unbroken.dataset)
    assert bool(traces(tmp_path / "run")) != is_cleaned
    words = list(run.studied_words & {*run.vocabulary.words})
    apart = np.abs(run.vectors().loc[words] - unbroken.vectors().loc[words]).max(axis=None)
    assert apart < (0.02 if is_cleaned else 0.002)
