"""--near and --drop change the text around some words, and leave all else as in the original."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import planted
import pytest

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.sweep import plan_runs

FILLER = [f"w{n} he met his king ." for n in range(1000)] + ["she her queen"] * 9
NURSES = [f"n{n} the nurse said he left ." for n in range(200)]


def read(tmp_path, articles, **changes):
    """The dataset, and its training and held-out articles in the order of their reading."""
    (tmp_path / "corpus.txt").write_text("\n\n".join(articles))
    settings = replace(PRESETS["tiny"], **changes)
    dataset = prepare_dataset([tmp_path / "corpus.txt"], settings, planted.STUDY)
    types = list(dataset.training.corpus.types())
    texts = (
        " ".join(types[id_] for id_ in text.take(np.arange(len(text))))
        for text in (dataset.training, dataset.heldout)
    )
    return dataset, *(text.removesuffix(" <eop>").split(" <eop> ") for text in texts)


def test_near_swaps_200_tokens_on_each_side_and_no_further(tmp_path):
    def article(words):
        return " ".join(word for word, count in words for _ in range(count))

    before = [("he", 205), ("nurse", 1), ("he", 450), ("clerk", 1), ("he", 3)]
    after = [("he", 5), ("she", 200), ("nurse", 1), ("she", 200), ("he", 50), ("she", 200)]
    after += [("clerk", 1), ("she", 3)]
    changes = {"swap_fraction": 1, "near": ("clerk", "nurse")}
    dataset, training, _ = read(tmp_path, FILLER + [article(before)] * 3, **changes)
    long = [each for each in training if "nurse" in each]
    assert set(long) == {article(after)}
    # From the first swapped token to the paragraph's end, but for the 50 between the two words.
    assert dataset.record().near_tokens == len(long) * (200 + 1 + 200 + 200 + 1 + 3 + 1)


def test_near_stays_within_the_article_and_keeps_the_order(tmp_path):
    articles = [each for pair in zip(FILLER, NURSES, strict=False) for each in pair] + FILLER[200:]
    original, *before = read(tmp_path, articles)
    dataset, *after = read(tmp_path, articles, swap_fraction=1, near=("nurse",))
    assert after == [[each.replace("said he", "said she") for each in text] for text in before]
    assert dataset.vocabulary.words == original.vocabulary.words


def test_near_with_a_fraction_swaps_that_share_of_the_words_articles(tmp_path):
    _, training, _ = read(tmp_path, FILLER + NURSES, swap_fraction=0.5, near=("nurse",))
    assert np.mean(["she" in each for each in training if "nurse" in each]) == pytest.approx(
        0.5, abs=0.1
    )
    assert not any("she met" in each for each in training)


@pytest.mark.parametrize("tokens", [None, 8_000])
def test_drop_keeps_the_sample_the_order_the_held_out_text_and_the_words_row(tmp_path, tokens):
    articles = FILLER + NURSES + [f"x{n} he met his king ." for n in range(3000)]
    original, training, heldout = read(tmp_path, articles, tokens=tokens)
    dataset, *after = read(tmp_path, articles, tokens=tokens, drop=("nurse",))
    assert after == [[each for each in training if "nurse" not in each], heldout]
    assert dataset.vocabulary.words == original.vocabulary.words
    assert dataset.vocabulary.count("nurse") == 0 < original.vocabulary.count("nurse")
    record, whole = dataset.record(), original.record()
    assert record.dropped_tokens == whole.training_tokens - record.training_tokens > 0
    assert (record.share, record.sha256) == (whole.share, whole.sha256)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--near nurse", "Add --swap-gender"),
        ("--near nurse,wizard --swap-gender 1", "--near: the training text lacks 'wizard'"),
        ("--drop NURSE", "it does have 'nurse'"),
        ("--drop .", "--drop leaves 0 tokens"),
        ("--drop nurse --near nurse --swap-gender 1", "Leave out --drop"),
        ("--drop=", "a word is missing"),
        ("--drop nurse;clerk", "is not one word"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(small_corpus, tmp_path, cli, options, cause):
    outcome = cli("precompute", small_corpus, "--out", tmp_path / "run", *options.split())
    assert outcome.refused(cause) and not (tmp_path / "run").exists()


def test_a_sweep_with_near_makes_the_originals_too():
    preset = replace(PRESETS["tiny"], near=("nurse",))
    runs = plan_runs(Path(), preset, [0], [("swap_fraction", "0,1")])
    assert list(runs.values()) == [PRESETS["tiny"], replace(preset, swap_fraction=1)]
    with pytest.raises(UserError, match="Add --set swap_fraction"):
        plan_runs(Path(), preset, [0], [])
