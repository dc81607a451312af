"""The one computed sentence with which each view opens."""

import math

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.wording import as_share, signed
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
    means = [
        where(each.seeds.bias, checkpoint=each.last_checkpoint)["pronoun"].mean()
        for each in (displayed, other)
    ]
    if math.isnan(sum(means)):
        return "One of the two predicts no words, so they are compared in the embeddings."
    ours, theirs = (as_share(each) for each in means)
    he, she = displayed.seeds.study.pronouns
    return (
        f"Over all {displayed.wording.word}s, {displayed.name} ends up picking “{he}” over “{she}” "
        f"{ours} of the time, and {other.name} {theirs}."
    )


def _model(displayed: DisplayedRun) -> str:
    if not displayed.wording.has_timeline:
        return "the model"
    return "the trained model" if displayed.manifest.finished else "the model so far"
