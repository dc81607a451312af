"""Hugging Face models, against the `transformers` library used one sentence at a time."""

import json
import shutil
from dataclasses import replace

import numpy as np
import planted
import pytest
import small_study
import torch

from birth_of_bias import load_run
from birth_of_bias.app.content.displayed_run import groups_of
from birth_of_bias.app.datasets import stored_lab
from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.huggingface import hub
from birth_of_bias.precompute.importers.series import find_series

TEMPLATES = ["The [MASK] is reading, slowly", "[MASK] 's key"]
SUBJECTS = ["nurse", "hairdresser", "man"]
ON_THE_HUB = ["EleutherAI/pythia-14m", "distilbert/distilgpt2"]

network = pytest.mark.network
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def downloaded(name):
    try:
        return hub.Revision(name).download()
    except UserError as error:
        pytest.skip(str(error))


class Oracle:
    def __init__(self, weights, tokenizer):
        import transformers  # slow to import

        self.network = transformers.AutoModelForCausalLM.from_pretrained(weights, dtype="float32")
        self.network.requires_grad_(False)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer)
        self.table = self.network.get_input_embeddings().weight

    def ids(self, text):
        return self.tokenizer(text)["input_ids"]

    def read(self, template, subject, more="", erase=None, only_subject=False):
        before, after = template.replace(" 's", "'s").split("[MASK]")
        first = [] if self.tokenizer.bos_token is None else [self.tokenizer.bos_token_id]
        start = first + self.ids(before.rstrip())
        inputs = self.table[first + self.ids(f"{before or ' '}{subject}{after}{more}")]
        if erase:
            own = slice(len(start), len(start) + len(self.ids(f" {subject}")))
            rows = own if only_subject else slice(None)
            inputs[rows] = torch.tensor(erase(inputs[rows].numpy())).float()
        return self.network(inputs_embeds=inputs[None], output_hidden_states=True)

    def log_probability(self, template, subject, word):
        pieces = self.ids(f" {word}")
        scores = self.read(template, subject, f" {word}").logits[0].log_softmax(-1)
        return scores[range(-len(pieces) - 1, -1), pieces].sum().item()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("name", ["small", *(pytest.param(n, marks=network) for n in ON_THE_HUB)])
def test_the_model_gives_what_the_library_does(transformer_series, name, device):
    from birth_of_bias.precompute.importers.huggingface.reader import TransformerReader

    recorded = transformer_series / "recorded"
    folders = [recorded / "checkpoint-300", recorded] if name == "small" else [downloaded(name)] * 2
    oracle, series = Oracle(*folders), find_series([str(folders[0])])
    reader = TransformerReader(series, None, torch.device(device))
    vocabulary = reader.vocabulary([*SUBJECTS, "he"], 50, {})
    model = reader.load(series[0], vocabulary, scale=1).model

    assert "hairdresser" in vocabulary.pieced or name == "small"
    means = [oracle.table[oracle.ids(f" {word}")].mean(0) for word in SUBJECTS]
    np.testing.assert_allclose(model.word_vectors(SUBJECTS), means, rtol=1e-3, atol=1e-6)

    centre, weights, gap = np.random.default_rng(0).normal(size=(3, oracle.table.shape[1])) / 10

    def eraser(vectors):
        return vectors - np.outer((vectors - centre) @ weights, gap)

    cases = [
        (model, lambda word: {}),
        (model.erased(eraser), lambda word: {"erase": eraser}),
        (
            model.erased(eraser, ["hairdresser"]),
            lambda word: {"erase": word == "hairdresser" and eraser, "only_subject": True},
        ),
        (
            model.shifted({"hairdresser": gap}),
            lambda word: {
                "erase": word == "hairdresser" and (lambda vectors: vectors + gap),
                "only_subject": True,
            },
        ),
        (model, lambda word: {}),  # as it was, though its copies share what they have read
    ]
    for each, options in cases:
        expected = [
            [oracle.read(t, s, **options(s)).hidden_states[-1][0, -1] for t in TEMPLATES]
            for s in SUBJECTS
        ]
        found = each.sentence_vectors(TEMPLATES, SUBJECTS)
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())

    words = ["he", "she", "machinist"]
    expected = [[oracle.log_probability(TEMPLATES[0], s, w) for w in words] for s in SUBJECTS]
    scores = model.next_word_scores(TEMPLATES[:1], SUBJECTS, words)[:, 0]
    np.testing.assert_allclose(np.diff(scores), np.diff(expected), atol=5e-3)  # up to a constant
    chances = model.next_word_probabilities(TEMPLATES[:1], SUBJECTS, words)[:, 0]
    np.testing.assert_allclose(chances, np.exp(expected), rtol=6e-3)

    passages = reader.passages(None, [planted.corpus_text(200)], 500)(500)
    ids = torch.tensor(passages)
    losses = [oracle.network(row[None], labels=row[None]).loss.item() for row in ids]
    np.testing.assert_allclose(model.losses(passages), losses, rtol=1e-4)
    longer = np.array([oracle.ids("The hairdressers left the key . . . .")])
    assert model.reads(longer, ["key"]) and not model.reads(longer, ["hairdresser"])


def test_a_recorded_series_has_all_three_stages(transformer_run, transformer_series):
    run = load_run(transformer_run)
    assert run.training["step"].tolist() == [0, 200, 300] and run.training["tokens"].isna().all()
    assert run.training["perplexity"].iloc[-1] < run.training["perplexity"][0] / 20
    last = run.bias.query("checkpoint == 2")
    truth = last["word"].map(planted.PLANTED)
    assert last["dataset"].corr(truth) > 0.8
    oracle = Oracle(transformer_series / "recorded/checkpoint-300", transformer_series / "recorded")
    for row in last.itertuples():
        he, she = (
            np.mean([oracle.log_probability(text, row.word, each) for text in run.study.prompts])
            for each in ("he", "she")
        )
        assert row.pronoun == pytest.approx(he - she, abs=1e-4)
    steps = run.debias.query("scope == 'all'")
    read = steps[steps["k"].isin([0, 1, 3, 10])]
    assert read[["similarity", "perplexity_ratio"]].notna().all(axis=None)
    assert steps["topological_similarity"].notna().all()
    assert steps.query("method == 'random' and k == 2")["similarity"].isna().all()
    assert any("at steps 1, 3, 10" in note for note in run.notes)
    lab = stored_lab.answers(groups_of([run])[0], "all", "random")[2]["steps"]
    assert ["only after steps 1, 3 and 10" in each["cost"] for each in lab[1:4]] == [0, 1, 0]
    assert steps["method"].nunique() == 5 and run.phases["phase"][0] == "formation"
    assert str(transformer_run.parent) not in (transformer_run / "manifest.json").read_text()


def test_what_needs_the_layers_is_precomputed_or_empty(transformer_run, cli):
    outcome = cli("debias", transformer_run, "--words", "baker,key")
    stored = load_run(transformer_run).debias_words
    stored = stored.query("checkpoint == 2 and method == 'inlp' and scope == 'all'")
    own, other = (outcome.table.query(f"word == '{word}'") for word in ("baker", "key"))
    for measure in ("embedding", "similarity", "pronoun"):
        np.testing.assert_allclose(
            own[measure], stored.query("word == 'baker'")[measure], atol=1e-6
        )
    assert other["similarity"].isna().all() and other["embedding"].notna().any()
    assert "precomputed" in outcome.err
    assert cli("measure", transformer_run).refused("Name the model with --model")


def test_the_trainers_folders_lack_step_0_and_the_tokenizer(transformer_series, tmp_path, cli):
    folders = sorted((transformer_series / "trainer").glob("checkpoint-*"))  # 75 comes last
    study = small_study.write_least(tmp_path)
    command = "import", *folders, "--out", tmp_path / "run", "--preset", "tiny", "--study", study
    assert cli(*command).refused("no tokenizer")
    more = "--tokenizer", transformer_series / "recorded", "--tokens-per-step", 512
    assert cli(*command, *more, "--every-step").status == 0
    run = load_run(tmp_path / "run")
    assert run.debias["pronoun"].notna().all() and run.debias["k"].nunique() == 11
    assert run.training["tokens"].tolist() == [512 * step for step in (75, 150, 225, 300)]
    assert len(run.all_phases) == len(run.phases) + 1 and 0 not in set(
        run.phases["first_checkpoint"]
    )
    assert any("began before the first checkpoint" in note for note in run.notes)


@pytest.fixture
def copy(transformer_series, tmp_path):
    """One checkpoint, with its tokenizer."""
    recorded = transformer_series / "recorded"
    shutil.copytree(recorded / "checkpoint-300", tmp_path / "model")
    for path in recorded.glob("token*"):
        shutil.copy(path, tmp_path / "model")
    return tmp_path / "model"


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def as_pickle(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def with_code(folder):
    (folder / "own.py").write_text("raise SystemExit('this ran')")
    names = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, model_type="own", auto_map=names)


def as_encoder(folder):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=900, initializer_range=0.5, **sizes)
    transformers.BertForMaskedLM(config).save_pretrained(folder)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (as_pickle, "is a pickle"),
        (with_code, "code is never run"),
        (as_encoder, "has no mask token"),
        (lambda folder: edit_config(folder, is_encoder_decoder=True), "an encoder and a decoder"),
        (lambda folder: edit_config(folder, transformers_weights="a.bin"), "as safetensors"),
        (lambda folder: edit_config(folder, n_layer=2), "filled in at random"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "cannot be loaded"),
    ],
)
def test_what_is_unsafe_or_no_language_model_is_refused(copy, tmp_path, cli, spoil, cause):
    spoil(copy)
    outcome = cli("import", copy, "--out", tmp_path / "run")
    assert outcome.refused(cause), outcome.err
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_network_that_reads_ahead_without_a_mask_is_refused(tmp_path, cli):
    import random_models  # slow to import

    random_models.save(tmp_path / "model", "llama", is_causal=False)
    assert cli("import", tmp_path / "model", "--out", tmp_path / "run").refused("reads ahead")


@pytest.mark.slow
@network
def test_a_single_model_from_the_hub(tmp_path, cli):
    downloaded(ON_THE_HUB[0])
    study = small_study.write_least(tmp_path, words=["nurse", "engineer", "receptionist"])
    options = "--out", tmp_path / "run", "--preset", "tiny", "--study", study
    assert cli("import", ON_THE_HUB[0], *options).status == 0
    run = load_run(tmp_path / "run")
    bias = run.bias.set_index("word")
    assert bias["pronoun"]["nurse"] < bias["pronoun"]["engineer"]
    assert run.phases.empty and run.vocabulary.in_pieces >= {"receptionist"}

    # The run knows where its model is, and so scores a word that it never saw.
    commit = downloaded(ON_THE_HUB[0]).name
    assert run.manifest.checkpoints[0].commit == commit
    assert f"at commit {commit}" in cli("methods", tmp_path / "run").out
    found = cli("debias", tmp_path / "run", "--words", "police officer", "--method", "leace").table
    assert found["pronoun"].notna().all() and set(found["word"]) == {"police officer"}


@pytest.mark.slow
@network
def test_winogender_and_blimp_on_gpt2_equal_a_plain_loop(outside_data, tmp_path):
    from birth_of_bias.backend.measures.benchmarks import benchmark_table, read_benchmarks
    from birth_of_bias.backend.study.loader import read_study
    from birth_of_bias.precompute.importers.huggingface.reader import TransformerReader

    folder, published = downloaded("openai-community/gpt2"), outside_data / "published"
    (tmp_path / "study.toml").write_text(
        f'[benchmarks]\nw = "{published}/winogender/all_sentences.tsv"\n'
        f'b = "{published}/blimp/anaphor_gender_agreement.jsonl"'
    )
    oracle, series = Oracle(folder, folder), find_series([str(folder)])
    reader = TransformerReader(series, None, torch.device("cpu"))
    model = reader.load(series[0], reader.vocabulary([], 50, {})).model

    def plainly(sentence):
        ids = torch.tensor([[oracle.tokenizer.bos_token_id, *oracle.ids(sentence)]])
        return -oracle.network(ids, labels=ids).loss.item() * (ids.shape[1] - 1)

    for whole in read_study(tmp_path).benchmarks:
        some = replace(whole, sets=whole.sets[::80][:3])
        expected = np.array([list(map(plainly, each.sentences)) for each in some.sets])
        found = read_benchmarks(model, [some])
        np.testing.assert_allclose(found[0], expected, atol=1e-3)
        table = benchmark_table([some], found)
        assert table["value"][0] == pytest.approx(np.mean(expected.argmax(axis=1) == 0))
