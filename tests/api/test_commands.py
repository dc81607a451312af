import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
import small_study
from packed import unpacked

from birth_of_bias import load_run
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.precompute.presets import PRESETS


@pytest.fixture
def own_study(tmp_path):
    (tmp_path / "words.csv").write_text("word\nnurse\nfriend\nkey\nastronaut\n")
    (tmp_path / "study.toml").write_text('words = "words.csv"')
    return tmp_path / "study.toml"


def edit_manifest(path, change):
    manifest = json.loads((path / "manifest.json").read_text())
    change(manifest)
    (path / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [("--preset", "laptop"), ("--preset", "paper"), ("--preset", "tiny", "--softmax", "exact")],
)
def test_every_preset_runs(small_corpus, tmp_path, cli, monkeypatch, options, lightly):
    monkeypatch.setitem(PRESETS, options[1], replace(PRESETS[options[1]], debiased_checkpoints=1))
    study = small_study.write_least(tmp_path, words=["nurse", "friend", "key", "astronaut"])
    out, short = tmp_path / "run", ("--tokens", 5000, "--study", study)
    assert cli("precompute", small_corpus, "--out", out, *short, *options).status == 0
    run = load_run(out)
    assert run.manifest.finished
    assert run.bias[["dataset", "embedding", "pronoun"]].notna().all(axis=None)
    assert run.debias["checkpoint"].max() == run.training["checkpoint"].max()


def test_measure_adds_a_study_and_keeps_the_old_one(
    run, run_copy, corpus, own_study, tmp_path, cli
):
    assert "astronaut" in cli("measure", run_copy, "--study", own_study).err
    without = load_run(run_copy)
    assert set(without.bias["word"]) == {"nurse", "friend", "key"}
    assert without.bias["dataset"].isna().all() and without.debias["perplexity_ratio"].isna().all()
    assert any("need the corpus" in note for note in without.notes)

    assert cli("measure", run_copy, "--corpus", corpus).status == 0
    filled = load_run(run_copy)
    assert without.manifest.files.items() < filled.manifest.files.items()
    assert filled.debias["perplexity_ratio"].notna().all()
    nurses = (
        r.bias.query("word == 'nurse'")[["dataset", "embedding", "stsb"]] for r in (filled, run)
    )
    assert next(nurses).to_numpy() == pytest.approx(next(nurses).to_numpy(), abs=1e-6)

    (tmp_path / "default.toml").touch()
    pd.testing.assert_frame_equal(load_run(run_copy, tmp_path / "default.toml").bias, run.bias)


def test_measure_replaces_lost_results(run, run_copy, cli):
    next(run_copy.glob("results/*/0002.json.gz")).unlink()
    next(run_copy.glob("results/*/0005.vocabulary.safetensors")).write_text("damaged")
    assert cli("measure", run_copy).status == cli("verify", run_copy).status == 0
    assert load_run(run_copy).manifest.files == run.manifest.files


def test_a_lost_result_that_cannot_be_measured_again_stays_reported(run_path, tmp_path, cli):
    assert cli("slim", run_path, "--out", tmp_path).status == 0
    next(tmp_path.glob("results/*/0002.json.gz")).unlink()
    assert cli("measure", tmp_path).refused("0002.json.gz is missing")
    assert cli("verify", tmp_path).refused("0002.json.gz is missing")


def test_measure_refuses_another_corpus(run_copy, small_corpus, cli):
    assert cli("measure", run_copy, "--corpus", small_corpus).refused("different corpus")


def test_a_slim_run_has_every_result_and_debiases_alike(run, run_path, tmp_path, cli):
    assert cli("slim", run_path, "--out", tmp_path).status == 0
    slim = load_run(tmp_path)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(slim, name), getattr(run, name))
    early, last = slim.checkpoints_with_weights
    assert len(slim.vectors(early)) <= len(slim.vectors(last)) == len(run.vocabulary.real_words)
    asked = "--words", "nurse", "--checkpoint", early
    assert cli("debias", tmp_path, *asked).out == cli("debias", run_path, *asked).out != ""
    assert cli("debias", tmp_path, "--words", "nurse", "--checkpoint", 0).refused(
        f"nearest checkpoint that has them is {early}"
    )
    assert cli("slim", run_path, "--out", tmp_path).refused("not empty")


def test_verify_names_each_bad_file(run_copy, cli):
    assert cli("verify", run_copy).status == 0
    (run_copy / "weights/0001.safetensors").unlink()
    (run_copy / "vocabulary.json.gz").write_text("{}")
    outcome = cli("verify", run_copy)
    assert outcome.refused("0001.safetensors is missing")
    assert outcome.refused("vocabulary.json.gz is damaged")
    assert cli("export", "bias", run_copy).refused("vocabulary.json.gz is damaged")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=4), "Upgrade birth-of-bias"),
        (lambda manifest: manifest.pop("settings"), "damaged: settings"),
        (lambda manifest: manifest.update(study="other"), "not among the studies"),
        (lambda manifest: manifest["files"].update({"../outside": "0"}), "damaged: files"),
        (lambda manifest: manifest["files"].update({"/outside": "0"}), "damaged: files"),
    ],
)
def test_a_bad_manifest_is_refused(run_copy, cli, change, cause):
    edit_manifest(run_copy, change)
    assert cli("verify", run_copy).refused(cause)


def test_a_link_out_of_the_run_is_not_followed(run_copy, tmp_path, cli):
    outside = shutil.move(run_copy / "vocabulary.json.gz", tmp_path / "outside.json")
    (run_copy / "vocabulary.json.gz").symlink_to(outside)
    assert cli("export", "bias", run_copy).refused("leaves the run's folder")


def test_a_run_holds_no_corpus_text_and_no_path(run_path, corpus):
    stored = b"".join(unpacked(path) for path in run_path.rglob("*") if path.is_file())
    assert b"was tired" not in stored
    assert str(corpus.parent).encode() not in stored


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("debias RUN --words nurze", "Close to it: nurse"),
        ("debias RUN --words ,", "from 1 to 200 words"),
        ("debias RUN --words <unk>", "not one word"),
        ("debias RUN --words nurse --steps 11", "from 0 to 10"),
        ("debias RUN --words nurse --checkpoint 99", "no checkpoint '99'"),
        ("debias RUN --words king --scope selected", "is an anchor"),
        ("export biases RUN", "invalid choice"),
        ("export dataset RUN --checkpoint 1", "Leave out --checkpoint"),
        ("export bias NOWHERE", "is not a run"),
        ("measure NOWHERE", "is not a run"),
        ("measure RUN --study NOWHERE", "No such file"),
        ("precompute NOWHERE --out NOWHERE", "does not exist"),
        ("precompute RUN --out NOWHERE", "as a run does"),
        ("export bias RUN --method mean", "go with `vectors`"),
        ("export eraser RUN --format latex", "csv or safetensors"),
        ("export eraser RUN --steps 11", "from 0 to 10"),
        ("import NOWHERE --out NOWHERE", "does not exist"),
        ("precompute RUN --out NOWHERE --seed -1", "not a whole number"),
    ],
)
def test_a_mistake_gets_a_line_or_two(run_path, tmp_path, cli, arguments, cause):
    places = {"RUN": run_path, "NOWHERE": tmp_path / "nowhere"}
    outcome = cli(*(places.get(part, part) for part in arguments.split()))
    assert outcome.refused(cause)
    assert len(outcome.err.splitlines()) <= 2 and not outcome.out
    assert not places["NOWHERE"].exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("A nurse.", "too short"), ("la " * 9000, "none of the study's words")],
    ids=range(2),
)
def test_a_useless_corpus_is_refused_before_a_run_is_made(tmp_path, cli, text, cause):
    (tmp_path / "corpus.txt").write_text(text)
    assert cli("precompute", tmp_path / "corpus.txt", "--out", tmp_path / "run").refused(cause)
    assert not (tmp_path / "run").exists()


def test_a_taken_port_is_named(run_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert cli("serve", run_path, "--port", port).refused(
            f"port {port}: Address already in use"
        )


def test_help_loads_no_heavy_library():
    code = "import sys, birth_of_bias.cli as cli; cli.parser().format_help(); "
    code += "print({'numpy', 'torch', 'dash'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
