"""Series of branches, against a stand-in for the hub."""

import shutil
import weakref
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import small_study
from huggingface_hub import errors

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.huggingface import hub as hub_client
from birth_of_bias.precompute.importers.series import find_series


@pytest.fixture
def hub(monkeypatch):
    """Set `weights`: for each branch, the hash of its weights, or None if it has only a pickle."""
    stand_in = SimpleNamespace(weights={})

    def refs(model):
        return SimpleNamespace(branches=[SimpleNamespace(name=name) for name in stand_in.weights])

    def info(model, revision):
        branch = (revision or "main").removeprefix("commit-")
        name = "model.safetensors" if stand_in.weights[branch] else "pytorch_model.bin"
        return SimpleNamespace(sha=f"commit-{branch}", siblings=[SimpleNamespace(rfilename=name)])

    def metadata(url):
        branch = url.split("/")[-2].removeprefix("commit-")
        return SimpleNamespace(etag=stand_in.weights[branch], size=1)

    monkeypatch.setattr(hub_client, "get_hf_file_metadata", metadata)
    monkeypatch.setattr(hub_client, "list_repo_refs", refs)
    monkeypatch.setattr(hub_client, "model_info", info)
    monkeypatch.setattr(hub_client, "snapshot_download", Mock(side_effect=AssertionError))
    return stand_in


def branches(*revisions, **options):
    return [each.name.split("@")[1] for each in find_series(["lab/model"], revisions, **options)]


def test_stages_come_before_steps_and_ingredients_are_not_one_series(hub):
    first = ["stage1-step150-tokens1B", "stage1-step1907359-tokens4001B"]
    second = [f"stage2-ingredient{n}-step23852-tokens51B" for n in (1, 2)]
    hub.weights = {name: name for name in ("main", *second, *first[::-1])}
    with pytest.raises(UserError, match="ingredient1, ingredient2 were trained side by side"):
        branches("all")
    cure = "stage1-*", "*ingredient1-*"
    assert branches(*cure[::-1]) == [*first, second[0]]
    assert {each.step for each in find_series(["lab/model"], cure)} == {None}
    with pytest.raises(UserError, match="needs one stage"):
        branches(*cure, tokens_per_step=5)


def test_steps_are_found_however_they_are_written(hub):
    hub.weights = {name: name for name in ("main", "step-125000", "step-5000", "refs-pr")}
    assert branches("all") == ["step-5000", "step-125000"]
    with pytest.raises(UserError, match="no branch like 'stage3-"):
        branches("stage3-*")


def test_branches_without_their_own_weights_are_left_out_before_any_download(hub, caplog):
    steps = {0: "start", 1: "start", 2: None, 4: "end", 8: "twin", 16: "twin", 32: "own", 64: "end"}
    hub.weights = {"main": "end"} | {f"step{step}": digest for step, digest in steps.items()}
    assert branches("all") == ["step0", "step32", "step64"]
    for reason, step in (("no weights", 2), ("main branch", 4), ("another step", 16)):
        assert any(reason in line and f"@step{step}" in line for line in caplog.messages)
    assert branches("step0", "step4") == ["step0"]  # Last among these, but not in the training.
    with pytest.raises(UserError, match="has weights of its own"):
        branches("step8", "step16")


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        (errors.GatedRepoError, "Accept its terms at https://huggingface.co/lab/model"),
        (errors.RepositoryNotFoundError, "Check the spelling"),
        (errors.RevisionNotFoundError, "has no revision 'step5'"),
        (errors.HfHubHTTPError, "401 Client Error. The reason."),
    ],
)
def test_a_refusal_has_its_reason_and_its_cure(hub, error, cure):
    hub_client.snapshot_download.side_effect = error(
        "401 Client Error.\nThe reason.", response=Mock()
    )
    with pytest.raises(UserError, match=cure):
        find_series(["lab/model@step5"])[0].fetch()


def test_a_series_needs_the_disk_and_the_memory_of_one_checkpoint(
    hub, transformer_series, tmp_path, cli, monkeypatch
):
    from birth_of_bias.precompute.importers.huggingface import loading

    recorded, on_disk, networks = transformer_series / "recorded", [], weakref.WeakSet()
    hub.weights = {"main": "c", "step300": "c", "step0": "a", "step200": "b"}

    def download(model, revision, allow_patterns, ignore_patterns, cache_dir):
        assert set(allow_patterns) <= {"*.json", "*.txt", "*.model", "model.safetensors"}
        folder = Path(cache_dir or tmp_path / "hub") / revision
        source = recorded / revision.replace("commit-step", "checkpoint-")
        skipped = (
            None if "model.safetensors" in allow_patterns else shutil.ignore_patterns("*tensors")
        )
        shutil.copytree(source, folder, ignore=skipped, dirs_exist_ok=True)
        for path in recorded.glob("token*"):
            shutil.copy(path, folder)
        on_disk.append(list(folder.parents[1].rglob("model.safetensors")) if cache_dir else [])
        return folder

    def load_network(*arguments, load=loading.load_network):
        assert not networks
        networks.add(network := load(*arguments))
        return network

    hub_client.snapshot_download.side_effect = download
    monkeypatch.setattr(loading, "load_network", load_network)
    options = (
        "--out",
        tmp_path / "run",
        "--preset",
        "tiny",
        "--study",
        small_study.write_least(tmp_path),
    )
    outcome = cli("import", "lab/model", "--revisions", "all", *options)
    assert outcome.status == 0, outcome.err
    assert max(map(len, on_disk)) == 1 and not list((tmp_path / "hub").rglob("*.safetensors"))
    entries = load_run(tmp_path / "run").manifest.checkpoints
    assert [(e.step, e.commit) for e in entries] == [(n, f"commit-step{n}") for n in (0, 200, 300)]

    # The run finds each commit again by itself.
    other = small_study.write_least(
        tmp_path, words=["nurse", "sheriff's deputy"], fitting_prompts=[]
    )
    assert cli("measure", tmp_path / "run", "--study", other).status == 0
    assert load_run(tmp_path / "run").bias["pronoun"].count() == 2 * 3
    assert max(map(len, on_disk)) == 1


def test_local_twins_are_named(transformer_series, tmp_path, cli):
    recorded = transformer_series / "recorded"
    for step in (1, 2):
        shutil.copytree(recorded / "checkpoint-0", tmp_path / f"series/step{step}")
        (tmp_path / f"series/step{step}/progress.json").unlink()
    options = (
        "--tokenizer",
        recorded,
        "--study",
        small_study.write_least(tmp_path),
        "--preset",
        "tiny",
    )
    outcome = cli("import", tmp_path / "series", "--out", tmp_path / "run", *options)
    assert "0 (step1) and 1 (step2) are identical" in outcome.err
