"""`slim --study-weights`: every table, and what a later measure needs of the last checkpoint."""

import numpy as np
import pandas as pd
import pytest

from birth_of_bias import load_run
from birth_of_bias.backend.runs.copies import write_slim_copy
from birth_of_bias.backend.store.schema import File, Place

LAST = 5


@pytest.fixture
def copy(run, tmp_path, monkeypatch):
    """The planted text has few words, so here none is kept for being common."""
    monkeypatch.setattr("birth_of_bias.backend.runs.copies._COMMONEST_WORDS", 0)
    monkeypatch.setattr("birth_of_bias.backend.erasure.topology._COMMONEST_WORDS", 0)
    write_slim_copy(run, tmp_path, "study")
    return load_run(tmp_path)


def test_it_has_every_table_and_part_of_the_last_weights(run, copy):
    tables = [name for name in run.folder.names if name.startswith("results/") and ".json" in name]
    assert all(copy.manifest.files[name] == run.manifest.files[name] for name in tables)
    assert set(copy.folder.names) - {*tables} == {"vocabulary.json.gz", "weights/0005.safetensors"}
    vectors = copy.vectors()
    assert len(vectors) < len(run.vectors()) and vectors.equals(run.vectors().loc[vectors.index])


def test_it_is_measured_again_as_the_whole_run_was(run, copy, cli):
    folder = copy.folder
    places = [Place(file, LAST) for file in (File.CHECKPOINT, File.WEAT, File.AGREEMENT)]
    places.append(Place(File.DEBIAS, LAST, "balance"))
    lost = [place.name(run.study_key) for place in places if place in run.stored.places(place.file)]
    folder.commit({}, remove=lost)
    assert cli("measure", folder.path).status == 0
    again = load_run(folder.path)
    assert len(lost) >= 3 and all(name in again.folder for name in lost)
    exact = ["embedding", "stsb", "similarity", "pronoun"]
    pd.testing.assert_frame_equal(again.bias[exact], run.bias[exact], atol=1e-5)
    # The median word is now that of each axis, which shifts all words alike.
    shift = (again.bias["projection"] - run.bias["projection"])[run.bias["checkpoint"] == LAST]
    assert np.ptp(shift) < 1e-5
    pd.testing.assert_frame_equal(again.weat, run.weat, atol=1e-5)


def test_it_debiases_live_and_says_what_it_lacks(run, copy, cli):
    exact = ["word", "k", "stsb", "similarity", "pronoun"]
    found, expected = (cli("debias", r.folder.path, "--words", "nurse").table for r in (copy, run))
    pd.testing.assert_frame_equal(found[exact], expected[exact], atol=1e-5)
    earlier = cli("debias", copy.folder.path, "--words", "nurse", "--checkpoint", 0)
    assert earlier.refused(f"nearest checkpoint that has them is {LAST}")
    lacking = next(word for word in run.vectors().index if word not in copy.vectors().index)
    assert cli("debias", copy.folder.path, "--words", lacking).refused("No checkpoint of this")


def test_a_run_without_weights_has_none_to_keep(run_path, tmp_path, cli):
    assert cli("slim", run_path, "--out", tmp_path / "tables", "--results-only").status == 0
    asked = "slim", tmp_path / "tables", "--out", tmp_path / "copy", "--study-weights"
    assert cli(*asked).refused("holds no weights") and not (tmp_path / "copy").exists()
    assert cli(*asked, "--results-only").refused("not allowed with")


@pytest.mark.slow
def test_the_demo_keeps_its_common_words_and_other_forms_of_the_studys(tmp_path):
    write_slim_copy(demo := load_run(), tmp_path, "study")
    kept = set(load_run(tmp_path).vectors().index)
    assert {"knew", "nurses", "Engineer", *demo.vocabulary.real_words[:1_990]} < kept
    assert len(kept) < 3_000
