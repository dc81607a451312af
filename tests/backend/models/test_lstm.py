"""The torch-free model against torch.nn.LSTM, one sentence at a time."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import ttest_1samp

from birth_of_bias.backend.erasure.method import Projection
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.scoring import read_out, score_words
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.vocabulary import Vocabulary

WIDTH = 12
STUDY = replace(
    read_study(),
    templates=("A [MASK] is reading", "A [MASK] is reading a book", "A [MASK] sings", "See [MASK]"),
)
WORDS = ("<unk>", "<eop>", *STUDY.all_words())
VOCABULARY = Vocabulary(WORDS, (1,) * len(WORDS))

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


class Oracle:
    def __init__(self):
        torch.manual_seed(0)
        self.lstm = torch.nn.LSTM(WIDTH, WIDTH, 2).requires_grad_(False)
        self.embedding, self.bias = torch.randn(len(WORDS), WIDTH), torch.randn(len(WORDS))
        self.inputs = self.embedding

    def tensors(self):
        own = self.lstm.state_dict()
        tensors = {"embedding": self.embedding, "output_bias": self.bias}
        for n in range(2):
            tensors[f"lstm.{n}.input"] = own[f"weight_ih_l{n}"]
            tensors[f"lstm.{n}.hidden"] = own[f"weight_hh_l{n}"]
            tensors[f"lstm.{n}.bias"] = own[f"bias_ih_l{n}"] + own[f"bias_hh_l{n}"]
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    def sentence(self, template, subject):
        text = template.replace("[MASK]", subject)
        if subject[0] in "aeiou" and text.startswith("A "):
            text = "An" + text[1:]
        return self.lstm(self.inputs[[WORDS.index(w) for w in ["<eop>", *text.split()]]])[0][-1]

    def log_probabilities(self, outputs):
        return (outputs @ self.embedding.T + self.bias).log_softmax(-1)

    def perplexity(self, passages):
        ids = torch.tensor(passages).T
        scores = self.log_probabilities(self.lstm(self.inputs[ids[:-1]])[0])
        return (-scores.gather(2, ids[1:, :, None]).mean()).exp().item()


@pytest.fixture
def oracle():
    return Oracle()


@pytest.fixture(params=["numpy", "cpu", pytest.param("cuda", marks=needs_cuda)])
def model(request, oracle):
    def place(values):
        return values if request.param == "numpy" else torch.asarray(values, device=request.param)

    return LstmModel.from_tensors(oracle.tensors(), VOCABULARY, place)


def test_sentence_vectors(model, oracle):
    subjects = STUDY.target_words[:20]
    expected = [[oracle.sentence(t, s).numpy() for t in STUDY.templates] for s in subjects]
    np.testing.assert_allclose(
        STUDY.grammar.read(model.sentence_vectors, STUDY.templates, subjects), expected, atol=1e-6
    )


def test_the_downstream_measures_follow_their_definitions(model, oracle):
    def gap(word, first, second):
        def cosine(template, anchor):
            sentences = oracle.sentence(template, word), oracle.sentence(template, anchor)
            return torch.cosine_similarity(*sentences, dim=0)

        return np.mean([cosine(t, first) - cosine(t, second) for t in STUDY.templates])

    def log_odds(word):
        scores = oracle.log_probabilities(
            torch.stack([oracle.sentence(p, word) for p in STUDY.prompts])
        )
        return (scores[:, WORDS.index("he")] - scores[:, WORDS.index("she")]).mean().item()

    table = score_words(
        read_out(model, cover(STUDY, VOCABULARY), ["nurse", "engineer"], None, _all_of(model))
    )
    for row in table.itertuples():
        assert row.stsb == pytest.approx(gap(row.word, "man", "woman"), abs=1e-6)
        gaps = [gap(row.word, *pair) for pair in STUDY.anchors]
        assert row.similarity == pytest.approx(np.mean(gaps), abs=1e-6)
        assert row.pronoun == pytest.approx(log_odds(row.word), abs=1e-5)
        assert np.isnan(row.embedding)
        interval = ttest_1samp(gaps, 0).confidence_interval()
        assert row.similarity_margin == pytest.approx(np.ptp(interval) / 2, abs=1e-6)


def _all_of(model):
    return Population.of(model.word_vectors(VOCABULARY.real_words))


def test_stsb_is_empty_without_its_own_anchors(model):
    words = tuple(word for word in WORDS if word != "woman")
    table = score_words(
        read_out(model, cover(STUDY, Vocabulary(words, ())), ["nurse"], None, _all_of(model))
    )
    assert table["stsb"].isna().all() and table["similarity"].notna().all()


def test_perplexity_and_that_erasing_changes_only_the_input_side(model, oracle):
    passages = np.random.default_rng(0).integers(len(WORDS), size=(5, 30))
    erased = model.erased(Projection(np.eye(WIDTH)[:4]))
    assert model.perplexity(passages) == pytest.approx(oracle.perplexity(passages), rel=1e-5)
    oracle.inputs = oracle.embedding * (torch.arange(WIDTH) >= 4)
    assert erased.perplexity(passages) == pytest.approx(oracle.perplexity(passages), rel=1e-5)


def test_erasing_some_words_leaves_the_others(model):
    erased = model.erased(Projection(np.eye(WIDTH)[:1]), ["nurse"])
    assert erased.word_vectors(["nurse"])[0, 0] == 0
    np.testing.assert_array_equal(erased.word_vectors(["chef"]), model.word_vectors(["chef"]))


def test_an_unknown_word_is_never_read_as_the_unknown_token(model):
    assert not model.knows("<unk>")
    with pytest.raises(KeyError):
        model.sentence_vectors(STUDY.templates, ["astronaut"])
