"""Other people's LSTMs and word vectors, against torch and gensim."""

import gzip
import json
import shutil

import numpy as np
import pandas as pd
import planted
import pytest
import safetensors.torch
import small_study
import torch
from gensim_reader import read_by_gensim
from sklearn.svm import SVC
from torch import nn

from birth_of_bias import Recorder, load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.backend.study.tokenizer import tokenize
from birth_of_bias.precompute.importers import pipeline
from birth_of_bias.precompute.importers.series import Source, find_series

TEXT = planted.corpus_text(400)
WORDS = sorted({*tokenize(TEXT), *planted.STUDY.all_words()[:300], "<eos>"})


class Network(nn.Module):
    """Laid out as in PyTorch's word-language-model example."""

    def __init__(self, words=WORDS, hidden=12, tied=False, cell=nn.LSTM, **options):
        super().__init__()
        self.words = words
        self.encoder = nn.Embedding(len(words), 8)
        self.rnn = cell(8, hidden, 2, **options)
        self.decoder = nn.Linear(hidden, len(words))
        if tied:
            self.decoder.weight = self.encoder.weight
        self.requires_grad_(False)

    def forward(self, tokens):
        ids = torch.tensor([self.words.index(token) for token in tokens])
        return self.decoder(self.rnn(self.encoder(ids))[0]).log_softmax(-1)

    def log_odds(self, word, prompts):
        start = ["<eos>"] * ("<eos>" in self.words)
        scores = [self([*start, *text.replace("[MASK]", word).split()])[-1] for text in prompts]
        return np.mean([s[self.words.index("he")] - s[self.words.index("she")] for s in scores])


@pytest.fixture
def bring(tmp_path, cli):
    torch.manual_seed(0)
    (tmp_path / "text.txt").write_text(TEXT)

    def call(*arguments, write=small_study.write_least):
        options = "--out", tmp_path / "run", "--preset", "tiny"
        return cli("import", *arguments, *options, "--study", write(tmp_path))

    return call


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"hidden": 8, "tied": True}, {"words": [w for w in WORDS if w != "<eos>"], "bias": False}],
    ids=["untied", "tied", "no end token"],
)
def test_a_recorded_lstm_scores_as_it_does_in_torch(tmp_path, bring, cli, options, lightly):
    networks = [Network(**options) for _ in range(3)]
    recorder = Recorder(tmp_path / "saved", {w: n for n, w in enumerate(networks[0].words)})
    for step, network in zip((0, 9, 10), networks, strict=True):
        recorder.save(network, step, tokens=step * 700)
    arguments = tmp_path / "saved", "--corpus", tmp_path / "text.txt"
    assert bring(*arguments, write=small_study.write).status == 0

    run = load_run(tmp_path / "run")
    assert run.training["tokens"].tolist() == [0, 6300, 7000]
    assert run.training["train_seconds"].isna().all()
    for row in run.bias.query("word == 'baker'").itertuples():
        expected = networks[row.checkpoint].log_odds("baker", run.study.prompts)
        assert row.pronoun == pytest.approx(expected, abs=2e-3)  # the run rounds to fp16
        assert row.count == tokenize(TEXT).count("baker")
    has_end = "<eos>" in networks[0].words
    assert run.debias.query("scope == 'all'")["perplexity_ratio"].notna().all() == has_end
    assert any("Perplexity is empty" in note for note in run.notes) != has_end
    live = cli("debias", tmp_path / "run", "--words", "baker").table["similarity"]
    stored = run.debias_words.query("checkpoint == 2 and word == 'baker' and scope == 'all'")
    np.testing.assert_allclose(live, stored.query("method == 'inlp'")["similarity"], atol=1e-5)


@pytest.mark.slow
def test_text_and_studies_can_be_added_later_and_the_series_may_grow(tmp_path, bring, cli):
    recorder, network, out = Recorder(tmp_path / "saved", WORDS), Network(), tmp_path / "run"
    recorder.save(network, 5)
    assert bring(tmp_path / "saved").status == 0
    run = load_run(out)
    assert run.bias[["count", "dataset", "tokens"]].isna().all(axis=None)
    assert all(cli("export", name, out).status == 0 for name in TABLES)

    (tmp_path / "one.txt").write_text(line := " ".join(tokenize(TEXT)[:200]))
    assert cli("measure", out, "--corpus", tmp_path / "one.txt").status == 0
    tokens = [*line.split(), "<eos>"]
    losses = -network(tokens[:-1])[range(200), [WORDS.index(token) for token in tokens[1:]]]
    assert load_run(out).training["perplexity"][0] == pytest.approx(
        losses.mean().exp().item(), rel=1e-3
    )

    recorder.save(network, 20)
    assert bring(tmp_path / "saved").refused("same --corpus again")
    assert bring(tmp_path / "saved", "--corpus", tmp_path / "text.txt").refused("different corpus")
    assert load_run(out).manifest.finished
    again = tmp_path / "saved", "--corpus", tmp_path / "one.txt"
    assert "0 (checkpoint-5) and 1 (checkpoint-20) are identical" in bring(*again).err
    assert load_run(out).training["step"].tolist() == [5, 20]
    recorder.save(Network(), 5)
    assert bring(*again).refused("checkpoint 0 has other weights")

    other = small_study.write_least(tmp_path, words=["key"])
    assert cli("measure", out, "--study", other).status == 0
    assert load_run(out).bias["similarity"].notna().tolist() == [True, True]
    assert cli("slim", out, "--out", tmp_path / "slim").status == 0
    assert cli("debias", tmp_path / "slim", "--words", "key", "--checkpoint", 0).status == 0


@pytest.mark.slow
def test_weights_with_a_vocabulary_file_come_in_numeric_order(tmp_path, bring):
    for epoch in (1, 10, 2):
        network = Network(hidden=8, tied=True)
        safetensors.torch.save_model(network, tmp_path / f"epoch{epoch}.safetensors")
    files = sorted(tmp_path.glob("epoch*"))
    assert bring(*files).refused("needs its words")
    (tmp_path / "vocab.json").write_text(json.dumps(WORDS[1:]))
    assert bring(*files).refused(f"has {len(WORDS) - 1} words, but")
    assert not (tmp_path / "run").exists()
    (tmp_path / "vocabulary.txt").write_bytes("\r\n".join(WORDS).encode("utf-8-sig"))
    assert bring(*files).status == 0
    training = load_run(tmp_path / "run").training
    assert training["source"].str[5:7].tolist() == ["1.", "2.", "10"]
    assert training["step"].isna().all()


@pytest.mark.slow
def test_an_import_that_goes_on_hashes_each_stored_checkpoint_once(tmp_path, bring, monkeypatch):
    Recorder(tmp_path / "saved", WORDS).save(Network(), 5)
    assert bring(tmp_path / "saved").status == 0
    hashed, sha256 = [], Source.sha256
    monkeypatch.setattr(Source, "sha256", lambda each: hashed.append(each.name) or sha256(each))
    assert bring(tmp_path / "saved").status == 0
    assert hashed == ["checkpoint-5"]


@pytest.mark.slow
def test_an_import_stops_if_another_wrote_to_its_run_meanwhile(tmp_path, bring, monkeypatch):
    Recorder(tmp_path / "saved", WORDS).save(Network(), 5)
    Recorder(tmp_path / "other", WORDS).save(Network(), 7)

    def import_other(*_):
        monkeypatch.undo()
        assert bring(tmp_path / "other").status == 0

    monkeypatch.setattr(pipeline, "check_space", import_other)  # the last step before the lock
    assert bring(tmp_path / "saved").refused("Another process has just written")
    assert load_run(tmp_path / "run").training["step"].tolist() == [7]


def test_a_pickle_is_never_loaded(tmp_path, bring, monkeypatch):
    torch.save(Network().state_dict(), tmp_path / "model.pt")
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("unpickled"))
    assert bring(tmp_path / "model.pt").refused("is a pickle")
    shutil.copy(tmp_path / "model.pt", tmp_path / "model.safetensors")
    (tmp_path / "vocabulary.txt").write_text("\n".join(WORDS))
    assert bring(tmp_path / "model.safetensors").refused("not a whole safetensors file")


def with_norm():
    network = Network()
    network.norm = nn.LayerNorm(12)
    return network


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Network(cell=nn.GRU), "may be a GRU"),
        (lambda: Network(bidirectional=True), "bidirectional"),
        (lambda: Network(proj_size=4), "projections"),
        (with_norm, "norm.bias, norm.weight"),
    ],
)
def test_the_recorder_refuses_at_once_what_could_not_be_imported(tmp_path, build, cause):
    with pytest.raises(UserError, match=cause):
        Recorder(tmp_path, WORDS).save(build(), 0)
    assert not list(tmp_path.glob("checkpoint-*"))


def test_the_recorder_thins_out_and_spares_another_trainings_folder(tmp_path):
    recorder, network = Recorder(tmp_path, WORDS), Network()
    for step in range(20):
        recorder.save_if_due(network, step)
    steps = sorted(int(path.name.split("-")[1]) for path in tmp_path.glob("checkpoint-*"))
    assert steps == [0, 1, 2, 3, 4, 5, 7, 9, 12, 15, 19]
    with pytest.raises(UserError, match="another training's"):
        Recorder(tmp_path, WORDS).save(network, 1)
    with pytest.raises(UserError, match="another vocabulary"):
        Recorder(tmp_path, WORDS[::-1], resume=True).save(network, 19)
    Recorder(tmp_path, WORDS, resume=True).save(network, 19)
    (tmp_path / "checkpoint-19/progress.json").unlink()  # as in a Trainer's own folder
    with pytest.raises(UserError, match="another training's"):
        Recorder(tmp_path, WORDS, resume=True).save(network, 19)


def test_a_stray_folder_does_not_upset_the_series(tmp_path):
    for name in ("step1k", "step500", "step10k", "best-step500", "final"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").touch()
    assert [source.step for source in find_series([str(tmp_path)])] == [500, 1000, 10_000]


@pytest.mark.parametrize("has_header", [True, False], ids=["word2vec", "GloVe"])
def test_word_vectors_give_the_embedding_stage_alone(
    run, run_path, tmp_path, bring, cli, has_header, lightly
):
    lines = cli("export", "vectors", run_path).out.splitlines()[1 - has_header :]
    lines.append(". . . " + " ".join(["0.5"] * 64))
    (tmp_path / "vectors.gz").write_bytes(gzip.compress(" \r\n".join(lines).encode()))
    assert bring(tmp_path / "vectors.gz", write=small_study.write).status == 0

    imported = load_run(tmp_path / "run")
    vectors = imported.vectors().astype(float)
    np.testing.assert_allclose(
        vectors.loc[run.vectors().index], run.vectors(), rtol=2**-11, atol=1e-7
    )
    vectors *= 4 / np.median(np.linalg.norm(vectors - vectors.mean(), axis=1))
    pairs = imported.coverage.direction_pairs
    (normal,) = SVC(kernel="linear").fit(vectors.loc[np.ravel(pairs)], [1, -1] * len(pairs)).coef_
    expected = vectors.loc[imported.bias["word"]] @ normal / np.linalg.norm(normal)
    np.testing.assert_allclose(
        imported.bias["embedding"], expected, atol=1e-3
    )  # the SVM's tolerance
    assert imported.bias[["stsb", "similarity", "pronoun"]].isna().all(axis=None)
    assert imported.phases.empty and imported.probes["accuracy_all"][0] > 0.6
    outcome = cli("debias", tmp_path / "run", "--words", "key", "--steps", 1)
    assert outcome.table["embedding"].notna().all() and "read no sentence" in outcome.err


@pytest.mark.slow
def test_word_vectors_at_hand_give_the_words_that_the_run_did_not_keep(tmp_path, bring, cli):
    words = ["he", "she", "nurse", *(f"filler{n}" for n in range(5_000)), "police_officer", "vet"]
    vectors = np.random.default_rng(0).normal(size=(len(words), 4)).round(2)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    (tmp_path / "vectors.txt").write_text("\n".join(lines))
    assert bring(tmp_path / "vectors.txt").status == 0
    model = "--model", tmp_path / "vectors.txt"
    assert cli("debias", tmp_path / "run", "--words", "vet").refused("--model")
    assert cli("debias", tmp_path / "run", "--words", "vet", *model).table["embedding"][0]
    study = small_study.write_least(tmp_path, words=["Police Officer", "nurse"])
    assert cli("measure", tmp_path / "run", "--study", study, *model).status == 0
    run = load_run(tmp_path / "run")
    assert run.bias["word"].tolist() == ["police officer", "nurse"]
    np.testing.assert_allclose(run.vectors().loc["police officer"], vectors[-2], rtol=1e-3)
    assert cli("export", "vectors", tmp_path / "run").out.count("police_officer") == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"baker 1 2 3\nhe 1 2\n", "line 2: word2vec's and GloVe's"),
        (b"baker 1 2 3\nhe 1 x 3\n", "'x' is not a number"),
        (b"3 2\nbaker 1 2\n", "cut short"),
        (b"baker 1 nan\n", "not numbers"),
        (b"1 2\nbaker \xff\xfe\x00\x80", "not UTF-8"),
        (b"Some other text.\n", "line 1"),
        (b"", "holds 0 vectors"),
    ],
)
def test_bad_vectors_are_refused_by_name(tmp_path, bring, content, cause):
    (tmp_path / "vectors.txt").write_bytes(content)
    outcome = bring(tmp_path / "vectors.txt")
    assert outcome.refused(cause) and not (tmp_path / "run").exists()


@pytest.mark.parametrize("method", ["inlp", "leace"])
def test_gensim_loads_vectors_that_the_exported_eraser_reproduces(
    run, run_path, tmp_path, cli, method
):
    chosen = run_path, "--method", method, "--steps", 1
    cli("export", "vectors", run_path, "--out", tmp_path / "plain.txt")
    cli("export", "vectors", *chosen, "--out", tmp_path / "erased.txt")
    plain, erased = read_by_gensim(tmp_path / "plain.txt", tmp_path / "erased.txt")
    assert list(plain.index) == list(run.vocabulary.real_words)
    gap = sum(erased.loc[one] - erased.loc[other] for one, other in run.coverage.direction_pairs)
    plain, erased = plain.to_numpy(), erased.to_numpy()

    cli("export", "eraser", *chosen, "--out", tmp_path / "eraser.safetensors")
    eraser = safetensors.torch.load_file(tmp_path / "eraser.safetensors")
    applied = torch.tensor(plain) @ eraser["matrix"] + eraser["offset"]
    np.testing.assert_allclose(applied, erased, atol=1e-5)
    *matrix, offset = np.loadtxt(cli("export", "eraser", *chosen).out.splitlines(), delimiter=",")
    np.testing.assert_allclose(plain @ np.array(matrix) + offset, erased, atol=1e-5)

    moved = np.linalg.matrix_rank(erased - plain, tol=1e-3)
    assert moved == 1 and (np.abs(gap).max() < 1e-4) == (method == "leace")


def test_every_table_comes_back_from_parquet_as_it_is(run, run_path, tmp_path, cli):
    for name in TABLES:
        assert cli("export", name, run_path, "--out", tmp_path / "table.parquet").status == 0
        table = getattr(run, name).reset_index(drop=True)
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "table.parquet"), table)
