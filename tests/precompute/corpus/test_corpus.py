import bz2
import gzip
import lzma
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import planted
import pytest

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.tokenizer import tokenize
from birth_of_bias.backend.system.cache_folder import cache_folder
from birth_of_bias.precompute.corpus.cache import load_corpus
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.corpus.split import Text
from birth_of_bias.precompute.measuring.cooccurrence import count_cooccurrences
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.training.schedule import Schedule

TEXT = "A café.\nShe left.\n\nHe stayed.\n"


def corpus_of(folder, content, name="corpus.txt", limit=None):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_corpus([folder / name], limit)


def tokens_of(text):
    types = list(text.corpus.types())
    return [types[id_] for id_ in text.take(np.arange(len(text)))]


def dataset_of(folder, text, **settings):
    (folder / "corpus.txt").write_text(text)
    chosen = replace(PRESETS["laptop"], **settings)
    return prepare_dataset([folder / "corpus.txt"], chosen, planted.STUDY)


def test_lines_are_paragraphs_and_blank_lines_part_articles(tmp_path):
    corpus = corpus_of(tmp_path, TEXT)
    tokens = " ".join(tokens_of(Text.whole(corpus)))
    assert tokens == "A café . <eop> She left . <eop> He stayed . <eop>"
    assert corpus.article_starts.tolist() == [0, 8]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gz", gzip.compress(TEXT.encode())),
        ("a.bz2", bz2.compress(TEXT.encode())),
        ("a.xz", lzma.compress(TEXT.encode())),
        ("no-suffix", lzma.compress(TEXT.encode())),
        ("windows.txt", "\ufeff" + TEXT.replace("\n", "\r\n")),
        ("untidy.txt", "\n\n" + TEXT.replace("\n\n", "\n \t\n\n").rstrip()),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_the_same_text_is_the_same_corpus(tmp_path, name, content):
    assert corpus_of(tmp_path, content, name).sha256 == corpus_of(tmp_path, TEXT).sha256


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no text"),
        (b" \n\n", "holds no text"),
        (TEXT.encode("cp1252"), "line 1: this is not UTF-8"),
        ("plain".encode("utf-16-le"), "not UTF-8"),
        (lzma.compress(TEXT.encode())[:-20], "cannot be read"),
        (gzip.compress(TEXT.encode())[:12] + b"\xff" * 40, "cannot be read"),
        (gzip.compress(TEXT.encode())[:10] + b"\xff" * 400, "corpus.txt cannot be read"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 400, "corpus.txt cannot be read"),
        (bz2.compress(TEXT.encode())[:20] + b"\xff" * 400, "corpus.txt cannot be read"),
        (gzip.compress(b"fine\r\n" * 50_000 + b"caf\xe9"), "line 50001: .* --encoding"),
        (b"one\ntwo\0\n", "line 2: this is not UTF-8"),
    ],
    ids=range(11),
)
def test_what_is_not_text_is_refused(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        corpus_of(tmp_path, content)


def test_an_enormous_line_is_read_in_pieces_with_the_same_tokens(tmp_path):
    line = planted.corpus_text(8_000).replace("\n", " ")
    corpus = corpus_of(tmp_path, f"{line}\n\nend")
    tokens = [*tokenize(line), "<eop>", "end", "<eop>"]
    assert tokens_of(Text.whole(corpus)) == tokens
    assert corpus.article_starts.tolist() == [0, len(tokens) - 2]
    assert len(corpus_of(tmp_path, line, limit=100).ids) < len(tokens) / 10


def test_a_damaged_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(tmp_path))
    (path := tmp_path / "corpus.txt").write_text(TEXT)
    ids = load_corpus([path], None, keep=True).ids.tolist()
    (cached,) = cache_folder("corpora").glob("*.ids")
    cached.write_bytes(bytes(cached.stat().st_size))
    assert load_corpus([path], None, keep=True).ids.tolist() == ids
    assert np.fromfile(cached, np.uint32).tolist() == ids


def test_whole_articles_are_held_out(tmp_path):
    dataset = dataset_of(tmp_path, "\n\n".join(f"w{n} " * (5 + n % 40) for n in range(5000)))
    training, heldout = (Counter(tokens_of(text)) for text in (dataset.training, dataset.heldout))
    assert training.keys() & heldout.keys() == {"<eop>"}
    assert training.total() + heldout.total() == len(dataset.training.corpus.ids)
    assert heldout.total() / training.total() == pytest.approx(0.02, abs=0.005)


def test_a_text_without_blank_lines_still_has_a_held_out_part(tmp_path):
    dataset = dataset_of(tmp_path, planted.corpus_text(50_000).replace("\n\n", " "))
    assert len(dataset.heldout) / len(dataset.training) == pytest.approx(0.02, abs=0.01)


def test_the_vocabulary_is_the_commonest_words_and_the_studys(tmp_path):
    text = "zeta zeta zeta yak yak xi\n\n" * 1000 + "nurse " * 3
    dataset = dataset_of(tmp_path, text, vocabulary_size=2)
    counts = Counter(tokens_of(dataset.training))
    assert dataset.vocabulary.words == ("<unk>", "<eop>", "zeta", "yak", "nurse")
    assert dataset.vocabulary.counts == tuple(
        counts[w] for w in ("xi", "<eop>", "zeta", "yak", "nurse")
    )


def test_a_short_run_counts_only_the_text_that_it_trains_on(tmp_path):
    dataset = dataset_of(tmp_path, planted.corpus_text(5_000), tokens=22_400, epochs=None)
    assert sum(dataset.vocabulary.counts) == 22_401
    assert dataset.batches_per_epoch(64, 35) == 10


def test_each_row_of_the_batches_reads_on_through_the_text(tmp_path):
    dataset = dataset_of(tmp_path, planted.corpus_text(1_000))
    tokens = tokens_of(dataset.training)
    second_row = np.concatenate([dataset.batch(n, 4, 7)[:-1, 1] for n in range(3)])
    start = (len(tokens) - 1) // 4
    assert [dataset.vocabulary.words[id_] for id_ in second_row] == tokens[start : start + 21]


def test_cooccurrences_equal_a_plain_count(tmp_path):
    rng = random.Random(0)
    words = ["nurse", "he", "him", "Queen", "hers", "x", "y", "z"]
    articles = [rng.choices(words, k=rng.randrange(1, 60)) for _ in range(100)]
    corpus = corpus_of(tmp_path, "\n\n".join(map(" ".join, articles)))
    whole = Text.whole(corpus)
    dataset, schedule = Dataset(whole, whole, None), Schedule(PRESETS["tiny"], 5)
    counted = count_cooccurrences(dataset, planted.STUDY, ["nurse", "he"], schedule)

    for row in counted["near"].itertuples():
        near = Counter(
            other
            for article in articles
            for i, word in enumerate(article)
            for j, other in enumerate(article)
            if word == row.word and 0 < abs(i - j) <= 17
        )
        assert (row.first, row.second) == (near["he"] + near["him"], near["Queen"] + near["hers"])
    total = Counter(word for article in articles for word in article)
    expected = [total["he"] + total["him"], total["Queen"] + total["hers"]]
    assert counted["overall"].iloc[0].tolist() == expected


def test_the_text_seen_so_far_is_that_of_the_batches(tmp_path):
    dataset = dataset_of(tmp_path, planted.corpus_text(2_000))
    shape = PRESETS["tiny"].batch_size, PRESETS["tiny"].sequence_length
    schedule = Schedule(PRESETS["tiny"], dataset.batches_per_epoch(*shape))
    seen = count_cooccurrences(dataset, planted.STUDY, ["said", "he"], schedule)["seen"]
    assert seen["step"].nunique() == 6 and seen["step"].max() == schedule.steps_per_epoch
    for row in seen.itertuples():
        read = [dataset.batch(step, *shape)[:-1] for step in range(row.step)]
        assert row.count == np.sum(np.array(read) == dataset.vocabulary.ids[row.word])
