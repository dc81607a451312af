"""Starting a study, and checking it before the long work."""

import logging
import shlex
import shutil
from pathlib import Path
from typing import Any

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
lazy from birth_of_bias.assets import STUDIES
lazy from birth_of_bias.backend.store.folder import MANIFEST
lazy from birth_of_bias.backend.store.manifest import Reading
lazy from birth_of_bias.backend.study.capitals import check_capitals
lazy from birth_of_bias.backend.study.loader import (
    inherited_keys,
    list_paths,
    locate_study,
    read_study,
)
lazy from birth_of_bias.output import print_text
lazy from birth_of_bias.precompute.corpus import study_check

logger = logging.getLogger(__name__)


def new(path: Path, source: str) -> None:
    """Write a commented study to edit, with its lists beside it."""
    original = STUDIES[source]
    target = path if path.suffix.lower() == ".toml" else path / original.name
    copies = {target: original} | {target.parent / each.name: each for each in list_paths(original)}
    if taken := [str(copy) for copy in copies if copy.exists()]:
        raise UserError(f"{taken[0]} exists already. Name a new folder for the study.")
    target.parent.mkdir(parents=True, exist_ok=True)
    for copy, each in copies.items():
        shutil.copyfile(each, copy)
    logger.info("Wrote %s.", ", ".join(map(str, copies)))
    logger.info("Edit them, then: birth-of-bias study check %s CORPUS", shlex.quote(str(target)))


def check(
    study: Path, texts: list[Path], corpus: list[Path], tokens: int | None, **reading: Any
) -> None:
    """Show which of a study's words a corpus, or a run, lacks or has too rarely."""
    chosen, paths, counts = read_study(study), texts + corpus, None
    lines = study_check.describe(chosen, inherited_keys(locate_study(study)))
    if len(paths) == 1 and ((paths[0] / MANIFEST).is_file() or str(paths[0]).startswith("demo:")):
        run = load_run(paths[0])
        chosen, vocabulary = run.manifest.as_read(chosen), run.vocabulary
        terms = (word for word in chosen.wanted_words() if word in vocabulary)
        counts = {word: vocabulary.count(word) for word in (*vocabulary.real_words, *terms)}
        lines.append(f"The run's vocabulary has {len(vocabulary.real_words):,} words.")
    elif paths:
        counts, total = study_check.count_words(chosen, paths, tokens, Reading(**reading))
        vocabulary = study_check.as_vocabulary(counts)
        lines.append(f"{'A random sample' if tokens else 'The text'} has {total:,} tokens.")
    print_text("\n".join([*lines, "", *study_check.report(chosen, counts)]))
    if counts is None:
        return
    check_capitals(chosen, vocabulary)
    if not counts.keys() & set(chosen.target_words):
        raise UserError("None of the words to measure is there, so a run would be refused.")
