"""What the model said after the prepared sentences, at every checkpoint."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.templates import BLANK, as_written

SHOWN = 7  # next words, with the pronouns among them

Guesses = dict[str, float]  # by next word, its probability


def prompts_of(displayed: DisplayedRun) -> tuple[str, ...]:
    run = displayed.seeds.lead
    return run.coverage.next_word_prompts if run.stored.places(File.NEXT_WORDS) else ()


def sentence(displayed: DisplayedRun, word: str, prompt: str | None = None) -> str:
    """The prompt with the word in its blank. Without a prompt, it takes the study's first."""
    coverage = displayed.seeds.coverage
    prompt = prompt or next(iter((*coverage.next_word_prompts, *coverage.prompts)), BLANK)
    return as_written(coverage.study.grammar.fit(prompt, word)).replace(BLANK, word)


def prepared(displayed: DisplayedRun) -> dict[str, str]:
    """Each sentence that has stored answers, with the word that it is about."""
    words, prompts = displayed.seeds.coverage.targets, prompts_of(displayed)
    return {sentence(displayed, word, prompt): word for word in words for prompt in prompts}


def through_training(
    displayed: DisplayedRun, words: Collection[str], checkpoints: Collection[int] = ()
) -> dict[str, dict[str, Any]]:
    """By word and sentence, the guesses at these checkpoints, or else at all that have them.

    The files are read one by one, as the whole table would take much of a server's memory.
    """
    run, followed = displayed.seeds.lead, displayed.seeds.coverage.followed
    found: dict[tuple[str, str], dict[int, Guesses]] = defaultdict(lambda: defaultdict(dict))
    wanted, columns = set(words), ("word", "prompt", "rank", "next_word", "probability")
    # A page without live work or a model gives away no word of the text but the study's.
    shows_any = displayed.is_live or displayed.with_weights
    allowed = run.public_vocabulary.ids if shows_any else run.studied_words
    for place in run.stored.places(File.NEXT_WORDS):
        if checkpoints and place.checkpoint not in checkpoints:
            continue
        table = run.stored.read(place).tables.get("next_words", {})
        rows = zip(*(table.get(name, ()) for name in columns), strict=True)
        for word, prompt, rank, guess, probability in rows:
            if word in wanted and (rank <= SHOWN or guess in followed) and guess in allowed:
                found[word, prompt][place.checkpoint][guess] = probability
    return {
        word: {sentence(displayed, word, p): found[word, p] for p in prompts_of(displayed)}
        for word in words
    }
