"""What the page says of an unfinished run: how far it is, and whether its unit is ahead yet."""

import math
import re
from typing import Any, Literal, NamedTuple

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.wording import short_number
from birth_of_bias.backend.store.folder import RESUME
from birth_of_bias.backend.store.length import planned_tokens, tokens_per_step
from birth_of_bias.backend.store.manifest import Manifest

_RESUME_FILE = re.compile(rf"{RESUME}/(\d+)\.safetensors")


class Progress(NamedTuple):
    stage: Literal["reading", "training", "measuring", "stopped", "finished"]
    share: float  # of the training, from 0 to 1
    text: str


def progress_of(manifest: Manifest | None, is_running: bool) -> Progress:
    """A run has no manifest while its corpus is being read."""
    if manifest is None:
        return Progress("reading", 0, "Reading the corpus. Training begins after that.")
    if manifest.finished:
        return Progress("finished", 1, "The run has finished.")
    if imported := manifest.imported:
        done, planned = len(manifest.checkpoints), imported.checkpoints
        verb, count = "Importing", f"{done} of {planned} checkpoints"
    else:
        done, planned = _tokens_read(manifest), planned_tokens(manifest) or 0
        verb, count = "Training", f"{short_number(done)} of {short_number(planned)} tokens"
    share = done / planned if done < planned else 1
    if not is_running:
        text = f"Stopped at {count}. To go on, run the same command again."
        if share == 1:  # A sweep leaves a run alone until its turn to be measured.
            text = f"{verb} has ended, but results are missing. If it was stopped, run it again."
        return Progress("stopped", share, text)
    if share == 1:
        return Progress("measuring", 1, f"{verb} has ended. The last results are being measured.")
    return Progress("training", share, f"{verb}: {count}{_time_left(manifest, planned - done)}.")


def unit_lead(displayed: DisplayedRun) -> dict[str, Any] | None:
    """The unit against the rest, by the phase that the newest checkpoint is in."""
    probes, phases = displayed.seeds.probes.dropna(subset="accuracy_unit"), displayed.seeds.phases
    if probes.empty or phases.empty:
        return None
    wording, yet = displayed.wording, "" if displayed.manifest.finished else " yet"
    unit, rest = probes.iloc[-1][["accuracy_unit", "accuracy_rest"]]
    phase, since = phases.iloc[-1][["phase", "first_tokens"]]
    scores = f"{unit:.0%} against {rest:.0%}"
    if phase == "formation" or not displayed.has_learnt:
        return {"isAhead": False, "text": f"No {wording.unit} has formed{yet}."}
    if phase == "consolidation":
        text = f"The {wording.unit} has formed, and is behind the rest: {scores}."
        return {"isAhead": False, "text": text}
    verb = "overtook" if unit > rest else "caught up with"
    text = f"The {wording.unit} {verb} the rest at {wording.moment(since)}: now {scores}."
    return {"isAhead": True, "text": text}


def _tokens_read(manifest: Manifest) -> int:
    """Between two checkpoints, the name of the state to resume from tells the step."""
    settings = manifest.trained
    assert settings
    steps = [int(found[1]) for found in map(_RESUME_FILE.fullmatch, manifest.files) if found]
    return max([0, *manifest.times, *(n * tokens_per_step(settings) for n in steps)])


def _time_left(manifest: Manifest, tokens: int) -> str:
    """At the mean speed so far. Empty until there is one."""
    last = manifest.checkpoints[-1] if manifest.trained and manifest.checkpoints else None
    if not (last and last.tokens and last.train_seconds):
        return ""
    seconds = tokens * last.train_seconds / last.tokens
    if seconds <= 90:
        return f", about {10 * math.ceil(seconds / 10)} seconds left"
    if seconds < 90 * 60:
        return f", about {seconds / 60:.0f} minutes left"
    return f", about {seconds / 3600:.1f} hours left"
