"""Results carry versions, and `measure` brings them up to date without losing anything."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from checkout import RELEASED
from packed import unpacked
from released import copy_with_corpus

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.measures.measure import Scores
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL
from birth_of_bias.backend.store import migrations
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.manifest import FORMAT
from birth_of_bias.backend.store.results import Result
from birth_of_bias.backend.store.schema import STORED, File, Place

ORIGINAL = load_run(RELEASED / "0.4.0-trained")
BIAS = Place(File.CHECKPOINT)


@pytest.fixture
def path(tmp_path):
    return copy_with_corpus("0.4.0-trained", tmp_path)[0]


@pytest.fixture
def doubled_stsb(monkeypatch):
    old = MODEL_MEASURES["stsb"]
    new = replace(old, version=2, score=lambda each: Scores(*2 * np.array(old.score(each))))
    monkeypatch.setitem(MODEL_MEASURES, "stsb", new)


def result(versions=(), **columns):
    made = Result.of(BIAS, {"bias": pd.DataFrame(columns)}, LANGUAGE_MODEL)
    return made._replace(versions=made.versions | dict(versions))


def test_a_result_states_its_versions():
    tables = {"words": pd.DataFrame({"stsb": [0.123456789123, np.nan], "stsb_margin": 1 / 3})}
    made = Result.of(Place(File.DEBIAS, 3, "mean"), tables, {"word_vectors"})
    content = json.loads(made.encode())
    assert content["words"] == {"stsb": [0.12345679, None], "stsb_margin": [0.3333, 0.3333]}
    assert {"measure:embedding", "eraser:mean", "table:words"} <= set(content["versions"])
    assert "measure:stsb" not in content["versions"]  # which word vectors cannot give
    assert Result.decode(made.place, made.encode()) == made


def test_a_column_that_no_stored_table_declares_is_an_error():
    with pytest.raises(RuntimeError, match=r"`bias` does not declare.*stbs"):
        result(stbs=[0.5])


def test_the_first_version_above_1_needs_a_new_format():
    """0.4.0 reads formats 1 and 2, and would take any result in them for version 1."""
    places = [Place(file, 0, method) for file in File for method in ERASERS]
    assert FORMAT > 2 or {v for place in places for v in place.versions().values()} == {1}


@pytest.mark.parametrize(
    ("run", "outdated"),
    [
        ("0.4.0-trained", set()),
        ("0.1.0", {"bias", "near", "words", "steps"}),
    ],
)
def test_a_file_without_versions_is_dated_by_its_columns(run, outdated):
    found, added = (
        load_run(RELEASED / run).stored.outdated(),
        {"measure:projection", "table:next_words", "table:remains"},
    )
    assert added <= found
    found -= added
    assert {f"table:{name}" for name in outdated} <= found and bool(found) == bool(outdated)
    assert not [part for part in found if part.startswith("measure:")]


def test_a_manifest_without_a_reading_was_read_as_text():
    assert load_run(RELEASED / "0.1.0").manifest.corpus.reading.format == "text"
    stated = {"corpus": {"reading": {"format": "jsonl"}}}
    upgraded = migrations.upgrade_manifest(stated)
    assert upgraded == {"corpus": {"reading": {"format": "jsonl", "version": 1}}}
    upgraded["corpus"]["reading"]["version"] = 2
    assert migrations.upgrade_manifest(upgraded) == upgraded


@pytest.mark.parametrize("part", ["measure:stsb", "table:bias"])
def test_an_update_that_would_empty_a_column_is_not_made(part):
    old = result({part: 0}, stsb=[1.0], stsb_margin=[0.5])
    assert old.updated_by(result(stsb=[2.0], stsb_margin=[np.nan])) is old
    whole = result(stsb=[2.0], stsb_margin=[0.25])
    assert old.updated_by(whole) == whole


def test_an_unknown_measure_survives_an_update():
    old = result({"measure:stsb": 0, "measure:other": 7}, stsb=[1.0])
    old.tables["bias"]["other"] = [3.0]
    new = old.updated_by(result(stsb=[2.0]))
    assert new.tables["bias"] == {"stsb": [2.0], "other": [3.0]}
    assert new.versions["measure:other"] == 7
    old.versions["table:bias"] = 0
    new = old.updated_by(result(stsb=[2.0]))
    assert new.tables["bias"]["other"] == [3.0] and new.versions["table:bias"] == 0


def test_new_parts_are_gained_where_an_old_column_cannot_be_computed_again():
    old = result({"table:bias": 0}, stsb=[1.0], pronoun=[4.0])
    del old.versions["measure:projection"], old.versions["table:axes"]
    fresh = result(stsb=[2.0], pronoun=[np.nan], projection=[3.0])
    fresh.tables["axes"] = {"signal": [5.0]}
    new = old.updated_by(fresh)
    bias = {"stsb": [1.0], "pronoun": [4.0], "projection": [3.0]}
    assert new.tables == {"bias": bias, "axes": {"signal": [5.0]}}
    assert new.behind(fresh.versions) == ["table:bias"]


@pytest.mark.slow
def test_a_new_version_of_a_measure_replaces_that_measure_alone(path, cli, request):
    assert cli("measure", path).status == 0  # This adds the measures that 0.4.0 lacked.
    before = {name: getattr(load_run(path), name) for name in ("bias", "debias_words")}
    request.getfixturevalue("doubled_stsb")
    assert any("the measure `stsb`" in note for note in load_run(path).notes)
    assert cli("measure", path).status == 0
    run = load_run(path)
    assert run.notes == [note for note in run.notes if "earlier version" not in note]
    for name, old in before.items():
        new = getattr(run, name)
        np.testing.assert_allclose(new["stsb"], 2 * old["stsb"], atol=1e-5)
        others = [column for column in old if not column.startswith("stsb")]
        pd.testing.assert_frame_equal(new[others], old[others], check_exact=True)
    old, new = ORIGINAL.debias_falls, run.debias_falls
    factor = np.where(old["measure"] == "stsb", 2, 1)
    assert new["measure"].equals(old["measure"])
    np.testing.assert_allclose(new["fall"], factor * old["fall"], atol=1e-5)


@pytest.mark.slow
def test_a_new_version_of_an_eraser_or_a_table_replaces_their_files_alone(path, cli, monkeypatch):
    assert cli("measure", path).status == 0
    before = load_run(path).manifest.files
    monkeypatch.setitem(ERASERS, "mean", replace(ERASERS["unit"], name="mean", version=2))
    monkeypatch.setitem(STORED[File.WEAT], "weat", STORED[File.WEAT]["weat"]._replace(version=2))
    assert cli("measure", path, "--corpus", path.with_name("corpus.txt")).status == 0
    run = load_run(path)
    changed = dict(run.manifest.files.items() - before.items())
    assert {name.split(".")[1] for name in changed} == {"mean", "weat"}
    mean, unit = (run.debias.query(f"method == '{m}'").iloc[:, 4:] for m in ("mean", "unit"))
    np.testing.assert_allclose(mean.astype(float), unit.astype(float), atol=1e-5)
    assert not run.stored.outdated()


@pytest.mark.slow
def test_a_checkpoint_without_weights_keeps_what_it_has(tmp_path, cli, doubled_stsb):
    assert cli("slim", ORIGINAL.folder.path, "--out", tmp_path).status == 0
    assert "the measure `stsb`" in cli("measure", tmp_path).err
    run = load_run(tmp_path)
    factor = np.where(run.bias["checkpoint"].isin(run.checkpoints_with_weights), 2, 1)
    assert set(factor) == {1, 2}
    np.testing.assert_allclose(run.bias["stsb"], factor * ORIGINAL.bias["stsb"], atol=1e-5)


@pytest.mark.slow
def test_a_result_of_a_newer_version_is_refused_and_left_intact(path, cli):
    run = load_run(path)
    stored = run.stored.read(BIAS)
    stored.versions["measure:stsb"] = 2
    run.folder.commit({BIAS.name(run.study_key): stored.encode()})
    for command in (("export", "bias", path), ("measure", path)):
        assert cli(*command).refused("newer version of the measure stsb")
    assert RunFolder(path).manifest.files == run.folder.manifest.files


@pytest.mark.parametrize(
    ("is_packed", "renames"), [(True, 0), (True, 1), (True, 2), (False, 0), (False, 1)]
)
def test_a_kill_while_a_file_is_replaced_leaves_a_whole_run(path, monkeypatch, is_packed, renames):
    name, rename = BIAS.name(ORIGINAL.study_key), Path.replace
    if is_packed:
        RunFolder(path).commit({name: ORIGINAL.folder.read(name)})

    def commit_until_killed(content):
        left = iter(range(renames))

        def replace_or_die(source, target):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return rename(source, target)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", replace_or_die)
            RunFolder(path).commit({name: content})
        assert not RunFolder(path).problems()
        return RunFolder(path).read(name)

    first = commit_until_killed(b"first")
    assert first == (b"first" if renames == 2 else ORIGINAL.folder.read(name))
    assert commit_until_killed(b"second") == first
    copy = RunFolder(shutil.copytree(path, path.with_name("copy")))
    copy.commit({name: b"last"})
    assert unpacked(copy.path / name) == b"last" and not list(copy.path.rglob("*.new"))


def test_a_packed_result_takes_the_place_of_an_older_runs_plain_one(path):
    folder, name = RunFolder(path), BIAS.name(ORIGINAL.study_key)
    plain = path / name.removesuffix(".gz")
    content = plain.read_bytes()
    assert name in folder and folder.read(name) == content
    plain.write_text("{}")
    assert f"{plain} is damaged" in folder.problems("results/")[name]
    folder.commit({name: content})
    assert unpacked(path / name) == content and not plain.exists()
    assert sorted(folder.names) == sorted(ORIGINAL.folder.names) and not folder.problems()
    assert RunFolder(path).manifest.format == FORMAT  # 0.4.0 would miss the result in silence
