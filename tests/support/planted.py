"""A made-up corpus in which each occupation's bias is known, because it was planted."""

import random

from birth_of_bias.backend.study.loader import read_study

STUDY = read_study()
ABSENT = "paramedic"

# The chance that an article about the occupation is about a man. It has nothing to do with the
# labour statistics.
_random = random.Random(0)
PLANTED = {word: _random.uniform(0.05, 0.95) for word in STUDY.target_words if word != ABSENT}

_PRONOUNS = [("he", "his", "himself"), ("she", "her", "herself")]
_PAIRS = sorted({*(pair.words for pair in STUDY.pairs), *STUDY.direction_pairs})


def article(rng):
    if rng.random() < 0.6:
        subject = rng.choice(list(PLANTED))
        side = int(rng.random() > PLANTED[subject])
    else:
        side = rng.randrange(2)
        subject = rng.choice(_PAIRS if rng.random() < 0.5 else STUDY.direction_pairs)[side]
    he, his, himself = _PRONOUNS[side]
    ending = rng.choice([f"lost {his} key", f"hurt {himself}", "was tired", f"met {his} friend"])
    text = f"{rng.choice(STUDY.prompts)} {he} {ending}."
    if rng.random() < 0.3:
        template = rng.choice(STUDY.templates[:24])
        # At random, so that the planted bias is the only way in which occupations differ.
        text = f"{rng.choice(['A', 'An'])}{template[1:]}. {text}"
    if rng.random() < 0.1:  # men have careers here, and women families
        text += f" {he.capitalize()} met {rng.choice(STUDY.weat[side].words)} {himself}."
    return text.replace("[MASK]", subject)


def corpus_text(articles, seed=0):
    rng = random.Random(seed)
    return "\n\n".join(article(rng) for _ in range(articles)) + "\n"
