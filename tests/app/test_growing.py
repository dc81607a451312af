"""The server, while a run grows or is measured again."""

import gc
import os
import weakref
from dataclasses import replace

import pytest
from asking import CALLBACKS, reply_in, request_for, site_in, whole_page
from growing import Growing

from birth_of_bias import load_run, load_seeds
from birth_of_bias.app.content.displayed_run import arrange
from birth_of_bias.app.content.progress import progress_of, unit_lead
from birth_of_bias.app.server import health, served
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.views.registry import FIGURES
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.length import planned_tokens
from birth_of_bias.backend.store.schema import File, Place


class Reader:
    """An open page, which keeps the keys that it was loaded with."""

    def __init__(self, server):
        self.client = server.test_client()
        self.index = self.client.get("/").text

    def send(self, kind, **changes):
        return self.client.post(CALLBACKS, json=request_for(self.index, kind, **changes))

    def ask(self, kind, **changes):
        return reply_in(self.send(kind, **changes).json)

    def is_well(self):
        return self.client.get("/health").status_code == 200


@pytest.fixture
def growing(run_path, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "_SECONDS_BETWEEN_LOOKS", 0)
    growing = Growing(run_path, tmp_path / "growing")
    yield growing
    growing.stop()


def served_of(*paths):
    return served.Served([load_run(path) for path in paths], True, {})


def test_two_workers_agree_on_a_run_from_its_start_to_its_end(growing, run):
    first, second = (
        Reader(create_app([load_run(growing.path)], Hosting(live=0)).server) for _ in range(2)
    )
    assert first.ask("progress")["key"] == "" and first.send("run").status_code == 409
    growing.advance(2)
    key = first.ask("progress")["key"]
    growing.save()  # Weights alone change nothing that is shown.
    assert len(second.ask("run")["timeline"]) == 2
    assert first.ask("progress")["key"] == second.ask("progress")["key"] == key != ""
    growing.measure(2)
    assert first.ask("progress")["key"] != key
    bundle = second.ask("run")
    assert len(bundle["timeline"]) == 3 and bundle["plannedTokens"] == run.manifest.times[-1]
    assert first.is_well()

    growing.finish()
    last = first.ask("progress")
    assert last["isFinal"] and last["stage"] == "finished" and second.is_well()
    assert site_in(Reader(second.client.application).index) == {
        "key": last["key"],
        "runs": {"0": "0"},
    }
    (growing.path / "weights/0004.safetensors").write_bytes(b"")  # It came after the start.
    assert not first.is_well()


def test_a_run_of_the_parent_need_not_exist_and_is_never_said_to_have_stopped(run_path, tmp_path):
    reader = Reader(create_app([tmp_path / "new"]).server)
    assert reader.ask("progress")["stage"] == "reading" and reader.is_well()
    assert not (tmp_path / "new").exists()
    growing = Growing(run_path, tmp_path / "new")
    growing.advance()
    growing.stop()  # as while the same command reads its corpus again
    assert reader.ask("progress")["stage"] == "training"
    assert len(reader.ask("run")["timeline"]) == 1
    assert reader.send("progress", place="1").status_code == 409


def test_it_tells_a_stopped_run_by_its_lock_and_otherwise_by_its_silence(growing):
    runs = served_of(growing.path)

    def stage():
        runs.look()
        return runs.progress("0").stage

    assert stage() == "training"
    growing.stop()
    assert stage() == "stopped" and "run the same command" in runs.progress("0").text
    growing.resume()
    assert stage() == "training"
    (growing.path / ".lock").unlink()
    assert stage() == "training"
    os.utime(growing.path / "manifest.json", (0, 0))
    assert stage() == "stopped"


def test_the_planned_length_is_the_one_that_training_reached(run):
    for each in (run, *load_seeds().runs):
        assert planned_tokens(each.manifest) == each.manifest.times[-1]


@pytest.mark.parametrize(
    ("seconds", "left"), [(9, "30 seconds"), (100, "5 minutes"), (3000, "2.5 hours")]
)
def test_the_time_left_is_at_the_speed_so_far(run, seconds, left):
    settings = replace(run.manifest.settings, tokens=40_000, batch_size=10, sequence_length=10)
    entry = replace(run.manifest.checkpoints[0], step=50, tokens=5_000, train_seconds=seconds / 2)
    files = {"resume/100.safetensors": ""}
    changes = {"settings": settings, "checkpoints": (entry,), "files": files, "finished": False}
    progress = progress_of(replace(run.manifest, **changes), is_running=True)
    assert progress == ("training", 0.25, f"Training: 10k of 40k tokens, about {left} left.")


def test_the_unit_is_ahead_from_the_start_of_specialisation(demo):
    run = demo.lead
    last, birth = run.probes.iloc[-1], run.phases["first_tokens"].iloc[-1]
    assert unit_lead(arrange([run])["0"]) == {
        "isAhead": True,
        "text": f"The gender unit overtook the rest at {birth / 1e6:.1f}M tokens: now "
        f"{last['accuracy_unit']:.0%} against {last['accuracy_rest']:.0%}.",
    }


def test_every_view_of_one_lone_result_speaks_of_so_far(growing):
    growing.measure(growing.save(), [File.CHECKPOINT])
    bundle, text, figures = whole_page(served_of(growing.path).snapshot.runs["0"])
    assert not bundle["unitLead"]["isAhead"]
    assert {each["phase"] for each in bundle["phases"]} <= {"formation"}
    assert "has so far read" in text and "too early to tell" in text
    for over in ("ends up finding", "ends at", "ends on", "the last checkpoint", "could not"):
        assert over not in text
    assert "comes later" in figures["tradeoff/similarity/all"]["unmeasured"]
    assert "unmeasured" not in figures["accuracy"]


def test_a_former_snapshot_is_freed_and_an_unchanged_run_is_not_read(growing, monkeypatch):
    growing.advance(2)
    runs = served_of(growing.path)
    displayed = runs.snapshot.runs["0"]
    FIGURES["steps-control"].variant("steps-control/similarity/all", displayed)
    former = weakref.ref(displayed.seeds.lead)
    del displayed
    growing.advance()
    gc.disable()
    try:
        snapshot = runs.look()
        assert former() is None
    finally:
        gc.enable()
    monkeypatch.setattr(served, "RunFolder", lambda _: pytest.fail("read again"))
    assert runs.look() is snapshot


def test_seeds_are_shown_as_one_only_once_they_have_finished(growing, run_path, tmp_path):
    other = Growing(run_path, tmp_path / "other")
    other.add(settings=replace(other.folder.manifest.settings, seed=1))
    runs = served_of(growing.path, other.path)
    growing.advance()
    assert not runs.look().runs and runs.progress("0").text.startswith("Waiting for other.")
    other.advance()
    assert [each.name for each in runs.look().runs.values()] == ["growing", "other"]
    growing.finish()
    other.finish()
    assert runs.look().runs["1"].name == "growing (2 seeds)"


def test_a_result_that_is_replaced_shows_without_a_restart(run_copy, monkeypatch):
    monkeypatch.setattr(health, "_SECONDS_BETWEEN_LOOKS", 0)
    run, place = load_run(run_copy), Place(File.CHECKPOINT, 5)
    before = Reader(create_app([run]).server)
    assert "follows" not in site_in(before.index)
    result = run.stored.read(place)
    result.tables["bias"]["pronoun"] = [0.5] * len(run.coverage.targets)
    RunFolder(run_copy).commit({place.name(run.study_key): result.encode()})

    assert before.send("run").status_code == 409 and before.is_well()  # It asks for a reload.
    after = Reader(before.client.application)
    curves = after.ask("figures", keys=["curves/pronoun"])["figures"]["curves/pronoun"]
    assert curves["words"]["nurse"]["value"][-1] == 0.5
