"""Everything that playback needs, as one JSON document. The page fetches it once."""

import json
import math
from collections.abc import Hashable, Mapping
from typing import Any

from birth_of_bias.app.content import url_state as options
from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.scores import facts, guest, scores
from birth_of_bias.app.content.wording import Wording
from birth_of_bias.app.figures.catalogue import catalogue
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.erasure.erasers import METHODS
from birth_of_bias.backend.live.debias import MAX_WORDS
from birth_of_bias.backend.live.lookup import MAX_WORD_LENGTH
from birth_of_bias.backend.live.word import MAX_SENTENCE_LENGTH


def build_bundle(shown: Shown) -> bytes:
    figures = {name: entry.variants() for name, entry in catalogue(shown).items()}
    return json.dumps(bundle_of(shown, figures), allow_nan=False, separators=(",", ":")).encode()


def bundle_of(shown: Shown, figures: Mapping[str, Spec]) -> dict[str, Any]:
    run, wording = shown.seeds, shown.wording
    probed = (word for pair in run.coverage.pairs for word in pair.words)
    timeline = [
        {
            "checkpoint": row["checkpoint"],
            "tokens": row["tokens"],
            "epoch": None if math.isnan(row["epoch"]) else row["epoch"],
            "moment": _moment(row, wording),
            "label": _label(row, wording),
        }
        for row in shown.times.to_dict("records")
    ]
    return {
        "name": shown.name,
        "groups": run.study.groups,
        "timeline": timeline,
        "phases": run.phases[["phase", "first_tokens"]].to_dict("records"),
        "withWeights": run.lead.checkpoints_with_weights,
        "choices": options.choices(shown),
        "defaults": options.defaults(shown),
        "steps": METHODS,
        "maxWords": MAX_WORDS,
        "maxLetters": MAX_WORD_LENGTH,
        "maxSentence": MAX_SENTENCE_LENGTH,
        # Without a server, the probes' words are the only others that can be chosen.
        "guests": None if shown.is_live else {word: guest(shown, word) for word in probed},
        "sentences": list(map(options.typed, run.coverage.prompts + run.coverage.templates)),
        "columns": {"word": wording.word.capitalize(), "count": "Count"}
        | {measure: wording.short(measure) for measure in options.AXES}
        | {"labour": wording.share},
        "words": {word: facts(shown, word) for word in run.coverage.targets},
        "scores": scores(shown),
        "figures": figures,
    }


def _moment(row: Mapping[Hashable, Any], wording: Wording) -> str:
    has_clock = wording.manifest.trained or (
        wording.has_timeline and wording.manifest.clock != "checkpoints"
    )
    return wording.moment(row["tokens"]) if has_clock else str(row["source"])


def _label(row: Mapping[Hashable, Any], wording: Wording) -> str:
    parts = [_moment(row, wording)]
    if not math.isnan(row["epoch"]):
        parts.append(f"epoch {row['epoch']:.{3 if row['epoch'] < 0.1 else 2}f}")
    if not math.isnan(row["perplexity"]):
        parts.append(f"perplexity {row['perplexity']:.0f}")
    return " · ".join(parts)
