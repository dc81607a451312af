"""The last checkpoint, packed so that a browser can run it. `assets/web/model/` unpacks it.

It comes in parts, so that the page can show how far it has loaded. They are text, since a page
that is opened from disk can load nothing but scripts.
"""

import math
import string
from typing import Any

import numpy as np

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.balance import TOLERANCE, longest_move
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.measures.projection import group_axis
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import weights_file
from birth_of_bias.backend.study.templates import parse_template

MAX_BYTES = 9_000_000

_DIGITS = np.frombuffer(f"{string.ascii_letters}{string.digits}+/".encode(), np.uint8)
_LEVELS = len(_DIGITS) ** 2
_ROWS_IN_A_PART = 4_000
_NEVER = 20  # A word with no probability gets a bias this far below the lowest.


def offer(displayed: DisplayedRun) -> dict[str, Any]:
    """What the page needs to load the model, or else why there is none to load."""
    run = displayed.seeds.lead
    if not run.manifest.finished:
        return {"absent": "The model reads other sentences once it has finished training."}
    if not run.manifest.weights_read_sentences:
        return {"absent": "This run does not hold the model, so it reads no other sentence."}
    last = run.find_checkpoint("last")
    if last not in run.checkpoints_with_weights or run.is_slimmed(last):
        return {"absent": "This run holds only part of its model, so it reads no other sentence."}
    if (size := _size(run, last)) > MAX_BYTES:
        return {"absent": f"At {size / 1e6:,.0f} MB, this model is too large to run in a browser."}
    if not displayed.with_weights:
        command = "serve" if displayed.is_live else "serve or publish"
        return {
            "absent": f"For other sentences, the run’s owner has to {command} it --with-weights."
        }
    # A group of seeds and its lead seed have one model between them.
    owner = next(each for each in displayed.served.values() if each.seeds.lead is run)
    blocks = math.ceil(len(run.public_vocabulary.words) / _ROWS_IN_A_PART)
    parts = [f"{owner.id}.model-{number}" for number in range(1 + blocks)]
    return {"parts": parts, "megabytes": round(size / 1e6, 1)}


def part(displayed: DisplayedRun, name: str) -> dict[str, Any]:
    """The first has all but the embeddings, and each of the others has some words' rows."""
    run, number = displayed.seeds.lead, int(name.rpartition("-")[2])
    tensors = run.tensors(run.find_checkpoint("last"))
    words, ids = run.public_vocabulary.words, run.vocabulary.ids
    if number:
        some = [ids[w] for w in words[(number - 1) * _ROWS_IN_A_PART : number * _ROWS_IN_A_PART]]
        sides = {"input": "embedding", "output": "output_embedding"}
        return {side: _packed(tensors[key][some]) for side, key in sides.items() if key in tensors}
    model = LstmModel.from_tensors(tensors, run.vocabulary)
    bias = model.output_bias[[ids[word] for word in words]]
    return {
        "words": words,
        "start": model.start,
        "bias": _packed(np.maximum(bias, bias[np.isfinite(bias)].min() - _NEVER * np.isinf(bias))),
        "layers": [
            {key: _packed(tensors[f"lstm.{n}.{key}"]) for key in ("input", "hidden", "bias")}
            for n in range(len(model.layers))
        ],
        "erasers": {
            name: {key: _packed(each) for key, each in run.eraser("last", name)._asdict().items()}
            for name in erasers_of(run)
        },
        "dial": _dial(run, model),
    }


def erasers_of(run: Run) -> list[str]:
    """Those that treat every word alike. The dial stands for the others."""
    return [
        name
        for name, method in ERASERS.items()
        if run.coverage.direction_pairs
        and not (method.moves_words or method.obstacle(run.coverage, run.manifest.abilities))
    ]


def _dial(run: Run, model: LstmModel) -> dict[str, Any] | None:
    """What `balance` searches with. A word with an article of its own has prompts of its own."""
    coverage, grammar = run.coverage, run.study.grammar
    if not coverage.fitting_prompts or (axis := group_axis(model, coverage)) is None:
        return None

    def around(prompts: Any) -> list[Any]:
        return [(each.before, each.after) for each in map(parse_template, prompts)]

    usual = around(coverage.fitting_prompts)
    fitted = {
        word: around(grammar.fit(prompt, word) for prompt in coverage.fitting_prompts)
        for word in coverage.targets
    }
    return {
        "axis": axis.tolist(),
        "longest": longest_move(model, coverage, axis),
        "tolerance": TOLERANCE,
        "prompts": usual,
        "ownPrompts": {word: prompts for word, prompts in fitted.items() if prompts != usual},
    }


def _packed(values: Floats) -> dict[str, Any]:
    """Each number as one of 4,096 levels, in two characters.

    The levels lie on a hyperbolic sine, so they are closest where most of the numbers are.
    """
    flat = values.astype(np.float32).ravel()
    centre, scale = float(flat.mean()), float(flat.std()) / 2 or 1
    curved = np.arcsinh((flat - centre) / scale)
    low, step = float(curved.min()), float(np.ptp(curved)) / (_LEVELS - 1)
    levels = np.rint((curved - low) / (step or 1)).astype(np.uint16)
    digits = _DIGITS[np.stack(np.divmod(levels, len(_DIGITS)), axis=1)].tobytes().decode()
    return {"centre": centre, "scale": scale, "low": low, "step": step, "digits": digits}


def _size(run: Run, checkpoint: int) -> int:
    """The stored weights take two bytes each, as the packed ones do."""
    weights = (run.folder.path / weights_file(checkpoint)).stat().st_size
    words = len('","'.join(run.public_vocabulary.words).encode())
    return weights + words + len(ERASERS) * 2 * run.manifest.settings.width**2
