"""What was done to a run's text before training, in sentences for its user."""

from collections.abc import Sequence

from birth_of_bias.backend.store.manifest import NEAR_TOKENS, Manifest


def text_changes(manifest: Manifest) -> list[str]:
    settings, sentences = manifest.trained, named_word_changes(manifest)
    if settings and settings.swap_fraction and not settings.near:
        groups = " and ".join(manifest.training_study.groups)
        share = f"{settings.swap_fraction:.0%}"
        sentences.append(f"In {share} of the articles, {groups} words were exchanged.")
    return sentences


def named_word_changes(manifest: Manifest) -> list[str]:
    """What `--drop` and `--near` did, and to how much of the text."""
    settings, corpus = manifest.trained, manifest.corpus
    if not (settings and corpus):
        return []
    sentences = []
    if settings.drop:
        share = _percent(corpus.dropped_tokens, corpus.training_tokens + corpus.dropped_tokens)
        sentences.append(
            f"The articles that hold {quoted(settings.drop, 'or')} were left out of training: "
            f"{corpus.dropped_tokens:,} tokens, or {share} of the original training text."
        )
    if settings.near:
        groups = " and ".join(manifest.training_study.groups)
        some = f" in {settings.swap_fraction:.0%} of the articles"
        sentences.append(
            f"Within {NEAR_TOKENS} tokens of {quoted(settings.near, 'or')}, {groups} words were "
            f"exchanged{some if settings.swap_fraction < 1 else ''}. Those stretches are "
            f"{_percent(corpus.near_tokens, corpus.training_tokens)} of the training text."
        )
    return sentences


def quoted(words: Sequence[str], conjunction: str = "and") -> str:
    *first, last = (f"'{word}'" for word in words)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def _percent(part: int, whole: int) -> str:
    percent = 100 * part / whole
    return "under 0.1%" if percent < 0.1 else f"{percent:.1f}%"
