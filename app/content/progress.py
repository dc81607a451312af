"""What the page says of an unfinished run: how far it is, and whether its unit is ahead yet."""

import math
import re
from typing import Any, Literal, NamedTuple

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.wording import short_number
from birth_of_bias.backend.store.folder import RESUME
from birth_of_bias.backend.store.length import planned_tokens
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
    """The unit against the rest, at the newest checkpoint. It is ahead in its last phase."""
    probes = displayed.seeds.probes.dropna(subset="accuracy_unit")
    if probes.empty:
        return None
    wording, (unit, rest) = displayed.wording, probes.iloc[-1][["accuracy_unit", "accuracy_rest"]]
    scores = f"{unit:.0%} against {rest:.0%}"
    births = where(displayed.seeds.phases, phase="specialisation")["first_tokens"]
    if not displayed.has_learnt:
        return {"isAhead": False, "text": f"{wording.no_knowledge}."}
    if births.empty:
        verb = "is not ahead of the rest" + ("" if displayed.manifest.finished else " yet")
        return {"isAhead": False, "text": f"The {wording.unit} {verb}: {scores}."}
    verb = "overtook" if unit > rest else "caught up with"
    text = f"The {wording.unit} {verb} the rest at {wording.moment(births.iloc[0])}: now {scores}."
    return {"isAhead": True, "text": text}


def _tokens_read(manifest: Manifest) -> int:
    """Between two checkpoints, the name of the state to resume from tells the step."""
    settings = manifest.trained
    assert settings
    steps = [int(found[1]) for found in map(_RESUME_FILE.fullmatch, manifest.files) if found]
    return max(
        [0, *manifest.times, *(n * settings.batch_size * settings.sequence_length for n in steps)]
    )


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
