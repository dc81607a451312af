"""The intervention on the data."""

from collections import Counter
from dataclasses import replace

import numpy as np
import planted
import pytest

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS

HIS = "He saw his aunt . She told him that the king met him . It is his book , Ms Smith"
HERS = "She saw her uncle . He told her that the queen met her . It is her book , Mr Smith"


def read(tmp_path, articles, fraction):
    (tmp_path / "corpus.txt").write_text("\n\n".join(articles))
    settings = replace(PRESETS["tiny"], swap_fraction=fraction)
    dataset = prepare_dataset([tmp_path / "corpus.txt"], settings, planted.STUDY)
    text = dataset.training
    types = list(text.corpus.types())
    words = [types[id_] for id_ in text.take(np.arange(len(text)))]
    return dataset, " ".join(words).removesuffix(" <eop>").split(" <eop> ")


def test_mirroring_swaps_both_ways_and_chooses_him_or_his_by_the_next_token(tmp_path):
    articles = [HIS, HERS] * 150 + ["Mrs"]
    (_, before), (_, after) = (read(tmp_path, articles, fraction) for fraction in (0, 1))
    expected = {HIS: HERS, HERS: HIS.replace("Ms", "Mrs"), "Mrs": "Mr"}
    assert after == [expected[article] for article in before]


def test_whole_articles_are_swapped_and_the_words_and_their_order_stay(tmp_path):
    articles = [f"w{n} he met his king ." for n in range(1500)] + ["she her queen"] * 5
    original, before = read(tmp_path, articles, 0)
    swapped = {}
    for fraction in (0.2, 0.5):
        dataset, after = read(tmp_path, articles, fraction)
        changed = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
        assert all(
            new == f"{old.split()[0]} she met her queen ." for old, new in changed if old[0] == "w"
        )
        assert len(changed) / len(before) == pytest.approx(fraction, abs=0.01)
        assert dataset.vocabulary.words == original.vocabulary.words
        counts = Counter(" ".join(after).split())
        assert [dataset.vocabulary.count(w) for w in ("he", "she")] == [counts["he"], counts["she"]]
        swapped[fraction] = set(changed)
    assert swapped[0.2] < swapped[0.5]


def test_a_text_without_blank_lines_is_balanced_too(tmp_path):
    dataset, _ = read(tmp_path, ["she " + "he ran . " * 20_000], 0.5)
    count = dataset.vocabulary.count
    assert count("she") / count("he") == pytest.approx(1, abs=0.15)


def test_a_mirrored_text_teaches_the_opposite_bias(corpus, run, tmp_path, cli):
    # Without a direction pair there is no debiasing, which would take most of the time.
    (tmp_path / "study.toml").write_text('direction_pairs = [["none", "nothing"]]')
    out, options = tmp_path / "run", ("--preset", "tiny", "--study", tmp_path / "study.toml")
    assert cli("precompute", corpus, "--out", out, *options, "--swap-gender", 1).status == 0
    mirrored = load_run(out)
    assert mirrored.vectors(0).equals(run.vectors(0))
    np.testing.assert_allclose(mirrored.dataset["dataset"], -run.dataset["dataset"])
    last = mirrored.bias.query("checkpoint == 5")
    assert last["pronoun"].corr(last["word"].map(planted.PLANTED)) < -0.8

    files = mirrored.manifest.files
    next(out.glob("results/*/dataset.json.gz")).unlink()
    assert cli("measure", out, "--corpus", corpus).status == 0
    assert load_run(out).manifest.files == files


@pytest.mark.parametrize("fraction", ["1.5", "-0.1", "nan", "50%", ""])
def test_a_fraction_is_from_0_to_1(cli, tmp_path, fraction):
    outcome = cli("precompute", "text", "--out", tmp_path, f"--swap-gender={fraction}")
    assert outcome.refused("not a fraction from 0 to 1")


def test_the_default_rules_do_not_apply_to_other_pairs(tmp_path):
    (tmp_path / "pairs.csv").write_text("male,female\nhij,zij")
    (tmp_path / "study.toml").write_text('pairs = "pairs.csv"')
    assert read_study(tmp_path / "study.toml").swap is None
    (tmp_path / "study.toml").write_text('pairs = "pairs.csv"\n[swap]')
    assert read_study(tmp_path / "study.toml").counterparts() == {"hij": ("zij",), "zij": ("hij",)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('swap.one_way = {her = ["his", "her"]}', "'her' cannot replace itself"),
        ("swap.one_way = {her = []}", "at least 1 item"),
        ('weat = {work = ["job", "office"]}', "at least 2 items"),
        ('weat = {work = ["job", "home"], life = ["home", "baby"]}', "'home' occurs twice"),
    ],
)
def test_bad_rules_and_lists_are_refused(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_study(tmp_path / "study.toml")
