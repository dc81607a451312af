"""A run from a stranger is only data, however its hashes were made to fit."""

import gzip
import hashlib
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from asking import client_of, send
from checkout import RELEASED
from hypothesis import given, settings
from hypothesis import strategies as st

from birth_of_bias import load_run
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.damage import misfits
from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder
from birth_of_bias.backend.store.manifest import decode_manifest, encode_manifest
from birth_of_bias.backend.tables.run_tables import RunTables

MANIFEST = (RELEASED / "0.1.0" / "manifest.json").read_text()


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in list(node)[:30] if isinstance(node, dict) else range(min(2, len(node))):
            yield from places(node[key], (*path, key))


@settings(max_examples=400)
@given(
    st.sampled_from(list(places(json.loads(MANIFEST)))[1:]),
    st.sampled_from([None, -1, 1e999, 10**30, "", "../x", "<b>", [], {}, [[]], True, "delete"]),
)
def test_any_manifest_is_read_or_refused_by_name(path, value):
    node = fields = json.loads(MANIFEST)
    for key in path[:-1]:
        node = node[key]
    node.pop(path[-1]) if value == "delete" else node.__setitem__(path[-1], value)
    try:
        manifest = decode_manifest(json.dumps(fields).encode(), "NAME")
    except UserError as error:
        assert str(error).startswith("NAME ")
    else:
        assert manifest.studies[manifest.study].all_words()
        assert not [name for name in manifest.files if ".." in name.split("/")]
        assert json.loads(encode_manifest(manifest))["study"] == manifest.study


def other_weights(folder):
    tensors = safetensors.numpy.load(folder.read("weights/0005.safetensors"))
    return safetensors.numpy.save(tensors | {"lstm.0.bias": np.zeros(3)})


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("vocabulary.json.gz", b'{"words": ["a"], "counts": [1, 2]}', "export bias"),
        ("results/KEY/0002.json.gz", b"[1]", "export bias"),
        ("results/KEY/0002.json.gz", b'{"bias": {"word": ["a"], "stsb": []}}', "export bias"),
        ("results/KEY/0002.json.gz", b'{"bias": {"stsb": ["<b>"]}}', "publish --out OUT"),
        ("weights/0005.safetensors", b"\x80\x04pickle", "debias --words nurse"),
        ("weights/0005.safetensors", other_weights, "export vectors"),
    ],
    ids=range(6),
)
def test_a_file_that_is_not_what_it_claims_is_refused_by_name(
    run_copy, tmp_path, cli, name, content, command
):
    run = load_run(run_copy)
    name = name.replace("KEY", run.study_key)
    run.folder.commit({name: content(run.folder) if callable(content) else content})
    arguments = command.replace("OUT", str(tmp_path / "site")).split()
    assert cli(*arguments, run_copy).refused(f"{name} is damaged")


@pytest.mark.parametrize(
    "packed",
    [
        gzip.compress(b"{}")[:-1],
        gzip.compress(b"{}")[:-8] + bytes(8),
        b"{}",
        gzip.compress(b"1234"),
    ],
    ids=["cut off", "wrong checksum", "plain", "too large"],
)
def test_a_file_that_cannot_be_unpacked_is_refused_by_name(tmp_path, monkeypatch, packed):
    monkeypatch.setattr("birth_of_bias.backend.store.folder._LARGEST_UNPACKED", 3)
    (tmp_path / VOCABULARY).write_bytes(packed)
    files = {VOCABULARY: hashlib.sha256(packed).hexdigest()}
    (tmp_path / "manifest.json").write_text(json.dumps(json.loads(MANIFEST) | {"files": files}))
    with pytest.raises(UserError, match=f"{VOCABULARY} is damaged.*cannot be unpacked"):
        RunFolder(tmp_path).read(VOCABULARY)


def test_files_that_do_not_agree_are_refused(run_copy, cli):
    run = load_run(run_copy)
    run.folder.commit({f"results/{run.study_key}/0002.json.gz": b'{"bias": {"word": ["a"]}}'})
    outcome = cli("export", "correlations", run_copy)
    assert outcome.refused("do not fit together") and outcome.refused("0002.json.gz is damaged")


@pytest.mark.parametrize(
    ("name", "table", "change"),
    [
        ("0002.json", "bias", lambda values: []),
        ("0002.json", "bias", lambda values: values * 2),
        ("0002.json", "pair_words", lambda values: values[1:]),
        ("0002.inlp.json", "words", lambda values: values[1:]),
        ("dataset.json", "seen", lambda values: values[1:]),
    ],
)
def test_a_table_with_the_wrong_rows_is_found(tmp_path, name, table, change):
    run = load_run(shutil.copytree(RELEASED / "0.4.0-trained", tmp_path / "run"))
    name = f"results/{run.study_key}/{name}"
    tables = json.loads(run.folder.read(name))
    tables[table] = {column: change(values) for column, values in tables[table].items()}
    run.folder.commit({name: json.dumps(tables).encode()})
    (problem,) = misfits(load_run(tmp_path / "run"))
    assert f"{name} is damaged: its table `{table}`" in problem


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/manifest.json")), ids=lambda p: p.parent.name
)
def test_a_bug_is_not_blamed_on_a_sound_run(path, cli, monkeypatch):
    monkeypatch.setattr(RunTables, "timed", lambda *_: {}["a bug"])
    with pytest.raises(KeyError, match="a bug"):
        cli("export", "bias", path.parent)


def test_the_server_reports_a_bug_as_one(run, fresh_cache, monkeypatch, caplog):
    client_of(run)
    monkeypatch.setattr(Figure, "variant", lambda *_: {}["a bug"])
    assert send(run, "figures").status_code == 500
    assert "KeyError" in caplog.text and "damaged" not in caplog.text


def test_measuring_writes_nothing_outside_the_run(run_copy, tmp_path, cli):
    (tmp_path / "study.toml").write_text('words = ["key"]')
    outside = shutil.move(run_copy / "results", tmp_path / "outside")
    (run_copy / "results").symlink_to(outside)
    before = sorted(outside.rglob("*"))
    (run_copy / "manifest.json.partial").symlink_to(tmp_path / "victim")
    assert cli("measure", run_copy, "--study", tmp_path / "study.toml").refused("leaves the run")
    assert sorted(outside.rglob("*")) == before and not (tmp_path / "victim").exists()

    manifest = json.loads((run_copy / "manifest.json").read_text())
    manifest |= {"study": "../..", "studies": {"../..": manifest["studies"][manifest["study"]]}}
    (run_copy / "manifest.json").write_text(json.dumps(manifest))
    assert cli("measure", run_copy).refused("damaged: studies")
