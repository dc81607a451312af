"""New words and studies on an imported run, and its debiased model as a folder."""

import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import small_study
import torch

from birth_of_bias import load_model, load_run
from birth_of_bias.cli import main

NEW_WORDS = ["nurse", "police officer", "zookeeper"]
BENCHMARK = (
    '\n[benchmarks]\nown = [["He lost his key.", "He lost her key."], ["She left.", "He left."]]'
)
SCORES = ["embedding", "projection", "similarity", "pronoun"]
KINDS = {
    "bert": {},
    "gemma2": {"num_key_value_heads": 1, "head_dim": 8, "dtype": torch.float16},  # tied and scaled
}


def study_with_benchmark(folder, **changes):
    path = small_study.write_least(folder, **changes)
    path.write_text(path.read_text() + BENCHMARK)
    return path


@pytest.fixture(scope="module", params=KINDS)
def imported(request, build_once):
    """A folder with `model` and its `run`."""

    def build(folder):
        import random_models  # slow to import

        random_models.save(folder / "model", request.param, **KINDS[request.param])
        options = "--out", folder / "run", "--study", study_with_benchmark(folder)
        assert main(["import", *map(str, (folder / "model", *options))]) == 0

    return build_once(f"at-hand-{request.param}", build)


def test_a_new_study_gets_what_a_new_import_would(imported, tmp_path, cli):
    run, model = shutil.copytree(imported / "run", tmp_path / "run"), imported / "model"
    study, before = study_with_benchmark(tmp_path, words=NEW_WORDS), load_run(run).bias
    assert cli("measure", run, "--study", study).refused("Name the model with --model")
    assert cli("measure", run, "--study", study, "--model", model).status == 0
    assert cli("import", model, "--out", tmp_path / "anew", "--study", study).status == 0
    added, anew = load_run(run), load_run(tmp_path / "anew")
    assert added.bias["word"].tolist() == NEW_WORDS
    # The new import has two more words in its vocabulary, and so a slightly other scale.
    np.testing.assert_allclose(added.bias[SCORES[2:]], anew.bias[SCORES[2:]], atol=1e-5)
    np.testing.assert_allclose(added.bias[SCORES[:2]], anew.bias[SCORES[:2]], atol=0.05)
    pd.testing.assert_frame_equal(added.benchmarks, anew.benchmarks)
    pd.testing.assert_frame_equal(load_run(run, imported / "study.toml").bias, before)

    # From now on the run has those words by itself, also in a copy.
    assert cli("slim", run, "--out", tmp_path / "slim").status == 0
    stored = cli("debias", tmp_path / "slim", "--words", "zookeeper", "--method", "leace").table
    assert stored["pronoun"].notna().all() and "zookeeper" in added.vectors().index


def test_a_text_can_be_added_later(imported, tmp_path, cli, small_corpus):
    run = shutil.copytree(imported / "run", tmp_path / "run")
    (tmp_path / "text.txt").write_text(small_corpus.read_text()[:6_000])
    outcome = cli("measure", run, "--corpus", tmp_path / "text.txt", "--model", imported / "model")
    assert outcome.status == 0, outcome.err
    assert load_run(run).training["perplexity"].notna().all()
    assert load_run(run).debias.query("scope == 'all' and k == 1")["perplexity_ratio"].notna().all()


def test_debias_scores_any_word_and_agrees_with_what_is_stored(imported, cli):
    run, model = imported / "run", ("--model", imported / "model")
    assert cli("debias", run, "--words", "zookeeper").refused("--model MODEL")
    found = cli("debias", run, "--words", "nurse,police_officer", "--method", "leace", *model).table
    stored = load_run(run).debias_words.query("method == 'leace' and scope == 'all'")
    own, expected = (each.query("word == 'nurse'")[SCORES] for each in (found, stored))
    np.testing.assert_allclose(own, expected, atol=1e-4)
    assert found.query("word == 'police officer'")[["similarity", "pronoun"]].count().min() == 2


def test_another_model_is_refused(imported, transformer_series, cli):
    other = "--model", transformer_series / "recorded"
    outcome = cli("debias", imported / "run", "--words", "nurse", *other)
    assert outcome.refused("does not have the weights of checkpoint 0")


@pytest.mark.parametrize("method", ["leace", "balance"])
def test_a_saved_model_gives_the_scores_that_were_reported(imported, tmp_path, cli, method):
    import transformers

    options = "--model", imported / "model", "--method", method, "--out", tmp_path / "fixed"
    outcome = cli("export", "model", imported / "run", *options)
    assert outcome.status == 0, outcome.err
    run = load_run(imported / "run")
    is_masked = run.manifest.imported.is_masked
    loader = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    old, new = (loader.from_pretrained(each) for each in (imported / "model", tmp_path / "fixed"))
    assert new.dtype == old.dtype
    assert new.get_output_embeddings().weight.equal(old.get_output_embeddings().weight)

    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "fixed")
    he, she = (tokenizer.encode(f" {word}", add_special_tokens=False)[0] for word in ("he", "she"))
    rows = run.debias_words.query(f"method == '{method}' and k == 1").drop_duplicates("word")
    expected = []
    for word in rows["word"]:
        text = f"The {word} said that" + (" [MASK] [MASK] [MASK]." if is_masked else "")
        logits = new.float()(torch.tensor([tokenizer.encode(text)])).logits[
            0, -5 if is_masked else -1
        ]
        expected.append((logits[he] - logits[she]).item())
    np.testing.assert_allclose(rows["pronoun"], expected, atol=1e-4 if is_masked else 5e-3)
    assert np.abs(run.bias["pronoun"] - expected).max() > 0.02
    assert cli("export", "model", imported / "run", *options).refused("Name a new folder")


def test_a_word_that_shares_its_tokens_cannot_be_saved_alone(imported, tmp_path, cli):
    options = "--model", imported / "model", "--out", tmp_path / "fixed"
    outcome = cli("export", "model", imported / "run", "--words", "nurse,zookeeper", *options)
    assert outcome.refused("--words nurse") and not list(tmp_path.iterdir())
    assert cli("export", "model", "demo:wikipedia", *options).refused("not of a Hugging Face model")


def test_a_notebook_has_the_same_model(imported, tmp_path):
    model = load_model(imported / "run", model=imported / "model")
    stored = load_run(imported / "run").bias
    np.testing.assert_allclose(model.score_words()[SCORES], stored[SCORES], atol=1e-5)
    fixed = model.debiased("mean")
    assert fixed.score_words("police officer")["pronoun"].notna().all()
    fixed.save(tmp_path / "fixed")
    assert (tmp_path / "fixed" / "model.safetensors").exists()


def test_a_model_without_capitals_needs_no_special_study(imported, cli):
    run = load_run(imported / "run")
    if run.manifest.imported.is_masked:
        assert run.study.templates == ("a [MASK] is reading a letter",)
        assert set(cli("debias", imported / "run", "--words", "Nurse").table["word"]) == {"nurse"}
    else:
        assert run.study.templates == ("A [MASK] is reading a letter",)


def test_results_do_not_depend_on_the_scale_of_the_embeddings(transformer_series, tmp_path, cli):
    """GPT-2 with all of its residual stream made smaller is the same model."""
    recorded, study = transformer_series / "recorded", small_study.write(tmp_path)
    runs = []
    for factor in (1, 1 / 64):
        folder = shutil.copytree(recorded / "checkpoint-300", tmp_path / f"model{len(runs)}")
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        for name in weights:
            if any(part in name for part in ("wte", "wpe", "c_proj")):
                weights[name] *= factor
            if "ln_f" in name:
                weights[name] /= factor
        safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
        config = (folder / "config.json").read_text().replace("1e-05", str(1e-5 * factor**2))
        (folder / "config.json").write_text(config)
        out = tmp_path / f"run{len(runs)}"
        options = "--out", out, "--tokenizer", recorded, "--study", study, "--preset", "tiny"
        assert cli("import", folder, *options).status == 0
        runs.append(load_run(out))
    for table, columns in (("probes", ["accuracy_all"]), ("debias_words", SCORES)):
        np.testing.assert_allclose(*(getattr(run, table)[columns] for run in runs), atol=1e-3)
    np.testing.assert_allclose(runs[0].vectors(), 64 * runs[1].vectors(), rtol=1e-3)
    np.testing.assert_allclose(
        *(f * r.eraser(method="leace").offset for f, r in zip((1, 64), runs, strict=True)),
        atol=1e-5,
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_first", [True, False])
def test_the_recorder_has_the_last_step_of_a_training_that_stops_early(tmp_path, is_first):
    import transformers

    from birth_of_bias import Recorder

    config = transformers.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=1, n_positions=8)
    rows = [{"input_ids": [1, 2, 3], "labels": [1, 2, 3]}] * 4
    each = {"eval_strategy": "steps", "eval_steps": 7, "save_steps": 7}
    quiet = {"use_cpu": True, "report_to": [], "disable_tqdm": True}
    best = {
        "load_best_model_at_end": True,
        "metric_for_best_model": "loss",
        "greater_is_better": True,
    }
    options = transformers.TrainingArguments(
        tmp_path / "trainer", max_steps=100, **each, **quiet, **best
    )
    callbacks = [Recorder(tmp_path / "recorded", every=50), transformers.EarlyStoppingCallback(1)]
    network = transformers.GPT2LMHeadModel(config)
    callbacks = callbacks if is_first else callbacks[::-1]
    transformers.Trainer(network, options, None, rows, rows, callbacks=callbacks).train()
    assert {path.name for path in (tmp_path / "recorded").iterdir()} == {
        "checkpoint-0",
        "checkpoint-14",
    }
    ours, last, best = (
        safetensors.torch.load_file(tmp_path / name / "model.safetensors")["transformer.wte.weight"]
        for name in ("recorded/checkpoint-14", "trainer/checkpoint-14", "trainer/checkpoint-7")
    )
    assert ours.equal(last) and not ours.equal(best)
