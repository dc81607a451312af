"""How long a training lasts. Its settings and the size of its text decide that."""

import math

from birth_of_bias.backend.store.manifest import Manifest, Settings


def total_steps(settings: Settings, steps_per_epoch: int) -> int:
    by_tokens = (settings.tokens or math.inf) / tokens_per_step(settings)
    by_epochs = (settings.epochs or math.inf) * steps_per_epoch
    return math.ceil(min(by_tokens, by_epochs))


def planned_tokens(manifest: Manifest) -> int | None:
    """Those of the last checkpoint, once training has ended. Unknown for an imported model."""
    settings, corpus = manifest.trained, manifest.corpus
    if not (settings and corpus):
        return None
    per_step = tokens_per_step(settings)
    # The text's first token is read, but never predicted.
    return total_steps(settings, (corpus.training_tokens - 1) // per_step) * per_step


def tokens_per_step(settings: Settings) -> int:
    return settings.batch_size * settings.sequence_length
