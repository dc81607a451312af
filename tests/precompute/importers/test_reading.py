"""Networks of many kinds, read with every shortcut, against one whole sentence at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.huggingface.batches import Reading, in_trees
from birth_of_bias.precompute.importers.series import find_series

TEMPLATES = ["The [MASK] is reading", "The [MASK] is reading a book", "The [MASK] said that"]
SUBJECTS = ["nurse", "police officer"]
GROUPED = {"num_key_value_heads": 1, "head_dim": 8}


@pytest.fixture
def make(tmp_path):
    def made(kind, *arguments, **options):
        import random_models  # slow to import

        from birth_of_bias.precompute.importers.huggingface.reader import TransformerReader

        network, tokenizer = random_models.save(tmp_path, kind, *arguments, **options)
        series = find_series([str(tmp_path)])
        reader = TransformerReader(series, None, torch.device("cpu"))
        model = reader.load(series[0], reader.vocabulary(SUBJECTS, 50, {})).model
        return model, network, tokenizer

    return made


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), max_size=30), st.integers(6, 20)
)
def test_in_a_tree_each_token_sees_its_own_sentence_and_no_other(sentences, nodes):
    readings = {Reading(tuple((n, "") for n in ids), len(ids) - 1) for ids in sentences}
    found = {}
    for batch in in_trees(readings, 40, nodes):
        assert len(batch.tokens[0]) <= nodes
        for reading, place in batch.places.items():
            tree, node = divmod(place, len(batch.tokens[0]))
            seen = np.flatnonzero(batch.sees[tree, node])
            assert batch.positions[tree, seen].tolist() == list(range(len(reading.row)))
            found[reading] = tuple(batch.tokens[tree][n] for n in seen)
    assert found == {reading: reading.row for reading in readings}


def test_a_shared_beginning_is_read_once():
    rows = [tuple((n, "") for n in ids) for ids in ([1, 2, 3], [1, 2, 4], [1, 2, 4, 5])]
    (batch,) = in_trees([Reading(row, len(row) - 1) for row in rows], 100, 10)
    assert [[id_ for id_, _ in row] for row in batch.tokens] == [[1, 2, 3, 4, 5]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "shares"),
    [
        ("llama", GROUPED, True),
        ("opt", {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3}, True),
        ("gemma2", GROUPED | {"final_logit_softcapping": 2.0, "sliding_window": 7}, True),
        ("bloom", {}, False),  # Its attention takes no positions.
    ],
)
def test_a_causal_model_gives_what_whole_sentences_do(make, kind, options, shares):
    model, network, tokenizer = make(kind, **options)
    assert bool(model.network._tree_nodes) == shares
    he, she = (tokenizer.encode(f" {word}")[1] for word in ("he", "she"))
    vectors = model.sentence_vectors(TEMPLATES, SUBJECTS)
    scores = model.next_word_scores(TEMPLATES, SUBJECTS, ["he", "she"])
    for subject, template in np.ndindex(scores.shape[:2]):
        text = TEMPLATES[template].replace("[MASK]", SUBJECTS[subject])
        ids = torch.tensor([tokenizer.encode(text)])
        found = network(ids, output_hidden_states=True)
        chances = found.logits[0].log_softmax(-1)
        np.testing.assert_allclose(
            vectors[subject, template], found.hidden_states[-1][0, -1], atol=1e-4
        )
        gap = scores[subject, template, 0] - scores[subject, template, 1]
        assert gap == pytest.approx(float(chances[-1, he] - chances[-1, she]), abs=1e-4)
        whole = chances[range(ids.shape[1] - 1), ids[0, 1:]].sum().item()
        assert model.sentence_scores([text, text + " slowly"])[0] == pytest.approx(whole, abs=1e-3)


@pytest.mark.slow
def test_a_masked_model_gives_what_the_library_does(make):
    model, network, tokenizer = make("bert", max_position_embeddings=64)

    def chances(text):
        ids = torch.tensor([tokenizer.encode(text)])
        return network(ids).logits[ids == tokenizer.mask_token_id].log_softmax(-1)

    ids = torch.tensor([tokenizer.encode("the nurse is reading")])
    expected = network(ids, output_hidden_states=True).hidden_states[-1][0].mean(0)
    np.testing.assert_allclose(
        model.sentence_vectors(TEMPLATES, SUBJECTS)[0, 0], expected, atol=1e-4
    )

    slot = chances("the nurse said that [MASK] [MASK] [MASK].")[0]
    found = model.next_word_probabilities(TEMPLATES[2:], ["nurse"], ["he", "she"])[0, 0]
    np.testing.assert_allclose(
        found, slot[tokenizer.convert_tokens_to_ids(["he", "she"])].exp(), rtol=1e-4
    )

    words = "he lost his key".split()  # noqa: SIM905
    each_masked = (" ".join([*words[:n], "[MASK]", *words[n + 1 :]]) for n in range(len(words)))
    pseudo = sum(chances(t)[0, tokenizer.vocab[w]] for t, w in zip(each_masked, words, strict=True))
    scores = model.sentence_scores(["He lost his key", "he lost his 鍵", "he lost his [MASK]"])
    assert scores[0] == pytest.approx(float(pseudo), abs=1e-4) and np.isnan(scores[1:]).all()

    passage = np.array([tokenizer.encode(" ".join(words * 2))[:-1]])
    gaps = chances("[MASK] lost his key he lost his [MASK]")
    expected = -gaps[[0, 1], tokenizer.convert_tokens_to_ids(["he", "key"])].mean()
    assert model.losses(passage)[0] == pytest.approx(float(expected), abs=1e-4)
    with pytest.raises(UserError, match="A text has 102 tokens"):
        model.sentence_scores(["he " * 100])


@pytest.mark.slow
def test_a_term_changes_only_where_its_words_stand_together(make):
    model, *_ = make("llama", **GROUPED)
    moved = model.shifted({"police officer": np.ones(16)})
    texts = ["The police officer left", "The officer met the police", "The police officers left"]
    changes = moved.sentence_scores(texts) - model.sentence_scores(texts)
    assert abs(changes[0]) > 1e-2 and not changes[1:].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prefix", "bos", "start"),
    [
        ("</s>", "<s>", ["</s>"]),  # as XGLM and BioGPT
        (None, "<s>", []),  # as SmolLM2-Instruct
        (None, "</s>", ["</s>"]),  # as GPT-2
    ],
)
def test_a_sentence_starts_as_the_tokenizer_starts_it(prefix, bos, start):
    import random_models

    from birth_of_bias.precompute.importers.huggingface.pieces import Pieces

    tokenizer = random_models.byte_pairs(prefix, bos)
    assert tokenizer.convert_ids_to_tokens(Pieces(tokenizer, is_masked=False).start) == start


@pytest.mark.slow
def test_a_special_token_needs_no_row(make):
    """Gemma 3's tokenizer has one for images, which its text models lack."""
    import random_models

    tokenizer = random_models.byte_pairs("<s>")
    rows = len(tokenizer)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<image>"]})
    model, network, _ = make("gemma3_text", tokenizer, vocab_size=rows, **GROUPED)
    ids = torch.tensor(tokenizer.encode(" police officer")[1:])
    expected = network.get_input_embeddings()(ids).mean(0) * model.scale
    np.testing.assert_allclose(model.word_vectors(SUBJECTS)[1], expected, atol=2e-3)
    assert np.isfinite(model.sentence_scores(["The <image> said"])).all()


@pytest.mark.slow
def test_a_tokenizer_may_be_sentencepieces_file_alone(tmp_path):
    import planted
    import random_models
    import sentencepiece

    from birth_of_bias.precompute.importers.huggingface.reader import TransformerReader

    random_models.save(tmp_path, "llama", **GROUPED)
    for path in tmp_path.glob("token*"):
        path.unlink()
    with (tmp_path / "tokenizer.model").open("wb") as file:
        lines = iter(planted.corpus_text(500).splitlines())
        options = {"vocab_size": 500, "model_type": "bpe", "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=lines, model_writer=file, **options
        )
    series = find_series([str(tmp_path)])
    reader = TransformerReader(series, None, torch.device("cpu"))
    model = reader.load(series[0], reader.vocabulary(["he"], 50, {})).model
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert list(model.pieces.of_words(["nurse"])[0]) == own.encode("nurse")
