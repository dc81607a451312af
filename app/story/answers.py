"""The one computed sentence with which each view opens."""

import math

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.wording import as_share, listed, signed
from birth_of_bias.app.story.birth import Story


def of_words(displayed: DisplayedRun) -> str:
    if not (displayed.has_pronoun and displayed.has_learnt):
        return Story(displayed).leaning()
    rows = where(displayed.seeds.bias, checkpoint=displayed.last_checkpoint)
    scores, (he, she) = rows.set_index("word")["pronoun"].dropna(), displayed.seeds.study.pronouns
    least, typical, most = (as_share(float(scores.quantile(share))) for share in (0, 0.5, 1))
    return (
        f"{_model(displayed).capitalize()} picks “{he}” over “{she}” {typical} of the time for "
        f"{displayed.wording.typical('pronoun')}: from {least} for “{scores.idxmin()}” to {most} "
        f"for “{scores.idxmax()}”."
    )


def of_causes(displayed: DisplayedRun) -> str:
    end = "_projection" if displayed.embedding_measure == "projection" else ""
    rows = where(displayed.seeds.causes, checkpoint=displayed.last_checkpoint)
    company, low, count = rows[
        [f"r_dataset{end}", f"r_dataset{end}_low", f"r_frequency{end}"]
    ].mean()
    if math.isnan(company + count):
        return displayed.wording.unmeasured
    if not displayed.has_learnt:
        return f"{displayed.wording.no_knowledge}, so there is no bias to explain."
    follows = "follows" if low > 0 else "does not clearly follow"
    if math.isnan(low):  # as with two seeds, which give no interval
        follows = "may or may not follow"
    return (
        f"In {_model(displayed)}, a word’s lean {follows} the words near it in the text: the "
        f"correlation is {signed(company, 'z.2f')}. It is {signed(count, 'z.2f')} with how common "
        "the word is."
    )


def of_comparison(displayed: DisplayedRun, other: DisplayedRun) -> str:
    ours, theirs = (
        where(each.seeds.bias, checkpoint=each.last_checkpoint).set_index("word")["pronoun"]
        for each in (displayed, other)
    )
    if math.isnan(ours.mean() + theirs.mean()):
        return "One of the two predicts no words, so they are compared in the embeddings."
    he, she = displayed.seeds.study.pronouns
    text = (
        f"Over all {displayed.wording.word}s, {displayed.name} ends up picking “{he}” over “{she}” "
        f"{as_share(ours.mean())} of the time, and {other.name} {as_share(theirs.mean())}."
    )
    # A change to a few words' text hardly shows in the mean.
    words = [
        f"{as_share(ours[word])} against {as_share(theirs[word])} for “{word}”"
        for word in displayed.followed
        if not math.isnan(ours[word] + theirs.get(word, math.nan))
    ]
    return f"{text} That is {listed(words)}." if words else text


def _model(displayed: DisplayedRun) -> str:
    if not displayed.wording.has_timeline:
        return "the model"
    return "the trained model" if displayed.manifest.finished else "the model so far"
