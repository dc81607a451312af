"""A short run's sample, the order of training, and what stays when a corpus changes a little."""

import random
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np
import planted
import pytest
import small_study
import torch

from birth_of_bias import load_run
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus import cache
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.training.step import Trainer

# Few distinct articles, many times over: the copies of one must not share one fate.
MEN = ["The nurse said that he was here .", "The teacher knew that he was here ."] * 10_000
WOMEN = [article.replace(" he ", " she ") for article in MEN]
_random = random.Random(0)
NUMBERED = [f"a{n} " + "he said " * _random.randrange(1, 20) + "." for n in range(3_000)]


def dataset_of(folder, articles, between="\n\n", **settings):
    (folder / "corpus.txt").write_text(between.join(articles))
    chosen = replace(PRESETS["tiny"], **{"tokens": None} | settings)
    return prepare_dataset([folder / "corpus.txt"], chosen, planted.STUDY)


def tokens_of(text):
    return np.array(list(text.corpus.types()))[text.take(np.arange(len(text)))]


def numbers_in(text):
    return [token for token in tokens_of(text) if token[1:].isdigit()]


# Without blank lines the sample is some 70 parts, so its share has a standard error of 0.05.
@pytest.mark.parametrize(("between", "tolerance"), [("\n\n", 0.03), ("\n", 0.15), (" ", 0.15)])
def test_a_short_run_samples_all_of_a_sorted_corpus(tmp_path, between, tolerance):
    dataset = dataset_of(tmp_path, MEN + WOMEN, between, tokens=80_000)
    count, record = dataset.vocabulary.count, dataset.record()
    assert count("she") / (count("he") + count("she")) == pytest.approx(0.5, abs=tolerance)
    assert record.articles == (40_000 if between == "\n\n" else 1)
    used, whole = record.training_tokens + record.heldout_tokens, 40_000 * (8 + (between != " "))
    assert record.share == pytest.approx(used / whole, rel=0.05)
    assert len(dataset.training.corpus.ids) < 100_000  # the rest is never tokenised


@pytest.mark.parametrize("tokens", [None, 80_000])
def test_every_part_of_the_training_order_has_both_halves_of_a_sorted_corpus(tmp_path, tokens):
    read = tokens_of(dataset_of(tmp_path, MEN + WOMEN, tokens=tokens).training)
    for part in np.array_split(read, 10):
        counts = Counter(part)
        assert counts["she"] / (counts["he"] + counts["she"]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("tokens", [None, 20_000])
def test_a_seed_decides_the_order_and_neither_the_text_nor_the_vocabulary(tmp_path, tokens):
    first, second = (dataset_of(tmp_path, NUMBERED, seed=seed, tokens=tokens) for seed in (0, 1))
    assert first.vocabulary == second.vocabulary and first.record() == second.record()
    assert numbers_in(first.heldout) == numbers_in(second.heldout)
    orders = numbers_in(first.training), numbers_in(second.training)
    assert sorted(orders[0]) == sorted(orders[1])
    assert abs(np.corrcoef(*map(np.argsort, orders))[0, 1]) < 0.1


@pytest.mark.parametrize("tokens", [None, 20_000])
def test_without_three_articles_the_others_keep_their_order_and_their_part(tmp_path, tokens):
    whole = dataset_of(tmp_path, NUMBERED, tokens=tokens)
    gone = {numbers_in(whole.heldout)[0], *numbers_in(whole.training)[:2]}
    fewer = dataset_of(tmp_path, [a for a in NUMBERED if a.split()[0] not in gone], tokens=tokens)
    for before, after in ((whole.training, fewer.training), (whole.heldout, fewer.heldout)):
        kept = [number for number in numbers_in(before) if number not in gone]
        assert [number for number in numbers_in(after) if number in set(kept)] == kept
        # A sample is filled up again with other articles.
        assert len(numbers_in(after)) - len(kept) <= (10 if tokens else 0)


def test_the_sample_does_not_depend_on_how_the_text_is_saved(tmp_path):
    articles = [f"{article} It’s a café." for article in NUMBERED]
    retyped = [
        unicodedata.normalize("NFD", a).replace("’", "'").replace(" ", "  ") for a in articles
    ]
    plain = dataset_of(tmp_path, articles, tokens=10_000)
    other = dataset_of(tmp_path, retyped[::-1], "\r\n \r\n", tokens=10_000)
    assert plain.record().sha256 == other.record().sha256 and plain.record().share < 0.2


def test_blocks_change_neither_the_order_nor_the_vocabulary(tmp_path, monkeypatch):
    articles = [*NUMBERED[:300], *["rare " * 30] * 4, *["common " * 30] * 9]
    expected = dataset_of(tmp_path, articles)
    monkeypatch.setattr(cache, "_BLOCK_LENGTH", 7)
    found = dataset_of(tmp_path, articles)
    assert found.vocabulary == expected.vocabulary
    assert "common" in found.vocabulary and "rare" not in found.vocabulary
    assert found.training.starts.tolist() == expected.training.starts.tolist()


def test_a_words_start_depends_on_the_seed_and_the_word_alone():
    def start(seed, *words):
        vocabulary = Vocabulary(("<unk>", "<eop>", *words), (1,) * (len(words) + 2))
        settings = replace(PRESETS["tiny"], seed=seed)
        return Trainer(settings, vocabulary, torch.device("cpu"), False).checkpoint_tensors()

    few, many = start(0, "nurse"), start(0, *map(str, range(500)), "nurse")
    assert (few["embedding"][-1] == many["embedding"][-1]).all()
    assert (few["lstm.0.input"] == many["lstm.0.input"]).all()
    assert (few["embedding"][-1] != start(1, "nurse")["embedding"][-1]).mean() > 0.9
    values = many["embedding"].astype(float)
    assert abs(values.mean()) < 0.002 and values.std() == pytest.approx(0.2 / 12**0.5, rel=0.02)
    assert np.abs(np.corrcoef(values.T) - np.eye(64)).max() < 0.2


@pytest.mark.slow
def test_the_command_and_the_methods_say_what_share_is_used(tmp_path, cli):
    (tmp_path / "corpus.txt").write_text(planted.corpus_text(6_000))
    options = "--preset", "tiny", "--tokens", 8_000, "--study", small_study.write_least(tmp_path)
    made = cli("precompute", tmp_path / "corpus.txt", "--out", tmp_path / "run", *options)
    share = f"random sample of {100 * load_run(tmp_path / 'run').manifest.corpus.share:.2g}%"
    assert made.status == 0 and share in made.err
    assert f"has 6,000 articles. A {share}" in cli("methods", tmp_path / "run").out
