"""The commands that show a run, or look after one."""

import logging
import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy from flask import Flask

from birth_of_bias import load_run, load_seeds
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.system.allocator import keep_memory_small
from birth_of_bias.commands.needing import with_model
from birth_of_bias.commands.upkeep import size_of
lazy from birth_of_bias import output
lazy from birth_of_bias.app.content.displayed_run import groups_of
lazy from birth_of_bias.app.export import site
lazy from birth_of_bias.app.export.figures import figure_pdf
lazy from birth_of_bias.app.server import launch
lazy from birth_of_bias.app.server.factory import create_app
lazy from birth_of_bias.app.server.hosting import Hosting
lazy from birth_of_bias.app.server.local_only import is_this_machine
lazy from birth_of_bias.assets import DEMO_RUNS
lazy from birth_of_bias.backend.live.debias import (
    check_request,
    experiment,
    is_precomputed,
    limits_of,
)
lazy from birth_of_bias.backend.live.outcome import unbalanced_notes
lazy from birth_of_bias.backend.measures.scoring import with_intervals
lazy from birth_of_bias.backend.runs.methods_paragraph import CITATION, departures, paragraph
lazy from birth_of_bias.backend.store.manifest import Reading
lazy from birth_of_bias.precompute.measuring.passages import passage_sources

logger = logging.getLogger(__name__)


def serve(
    runs: list[Path],
    host: str,
    port: int,
    workers: int,
    live: int | None,
    embed: list[str],
    waitress: bool,
    corpus: list[Path],
    public_corpus: bool,
    with_weights: bool,
    keep_tokens: bool,
    **reading: Any,
) -> None:
    """Show runs in the browser."""
    keep_memory_small()

    hosting = Hosting.chosen(live, embed, launch.THREADS, with_weights)
    if public_corpus and not corpus:
        raise UserError("--public-corpus goes with --corpus FILE.")
    if corpus and not hosting.live:
        raise UserError("Passages are found live, and --live 0 turns that off. Leave one out.")
    if corpus and not public_corpus and (hosting.embed or not is_this_machine(host)):
        raise UserError(
            "--corpus would show passages of the text to everyone who reaches this server. Add "
            "--public-corpus if they may read it, or leave out --host and --embed."
        )
    opened = [load_run(path) for path in runs or DEMO_RUNS]

    def build() -> Flask:
        passages = (
            passage_sources(opened, corpus, Reading(**reading), keep_tokens) if corpus else {}
        )
        if passages:
            readers = "Every visitor" if public_corpus else "Every user of this machine"
            logger.warning("%s can read passages of the corpus on the page.", readers)
        server: Flask = create_app(opened, hosting, passages, public_corpus).server
        return server

    launch.serve(build, host, port, workers, waitress)


def publish(runs: list[Path], out: Path, with_weights: bool) -> None:
    """Write the dashboard as a static site, which needs no server."""
    site.publish([load_run(path) for path in runs or DEMO_RUNS], out, with_weights)
    logger.info("Wrote %s: %s. Open its index.html, or put it on any web host.", out, size_of(out))


def debias(
    run: Path | None,
    words: str,
    checkpoint: str,
    method: str,
    steps: int | None,
    scope: str | None,
    models: list[str],
    tokenizer: str | None,
) -> None:
    """Debias a checkpoint now, and print the words' biases after each step."""
    opened, chosen = load_run(run), [word for word in words.split(",") if word.strip()]
    number = opened.find_checkpoint(checkpoint)
    chosen = opened.as_read(check_request(chosen, method, scope, steps))
    can_fetch = opened.manifest.is_on_the_hub and find_spec("transformers")
    if (
        models
        or tokenizer
        or (can_fetch and not is_precomputed(opened, number, chosen, method, steps))
    ):
        opened = with_model(opened, models, tokenizer, chosen)
    found = experiment(opened, number, chosen, method, scope, steps, stop_at_k=True)
    result = found.result
    result.words.insert(0, "checkpoint", number)
    output.write(output.csv(with_intervals(result.words)))
    if (steps or 0) > found.k:
        logger.warning("%s has only %s.", method, f"{found.k} steps" if found.k > 1 else "one step")
    if not math.isnan(end := found.steps["agreement"].iloc[-1]):
        start = found.steps["agreement"].iloc[0]
        logger.info("Agreement: %.0f%% before, %.0f%% at k = %d.", 100 * start, 100 * end, found.k)
    failures = unbalanced_notes(found, opened.study.pronouns)
    limits = limits_of(opened)
    if opened.abilities != opened.manifest.abilities:
        limits += " With --model MODEL, any word gets them."
    for note in filter(None, [*failures, *opened.coverage.notes(), limits]):
        logger.warning(note)
    if (exhausted := result.steps.query("exhausted")).size:
        k = exhausted["k"].min()
        logger.warning("`embedding` is empty from k = %d: %s has no direction left.", k, method)


def figure(
    name: str,
    runs: list[Path],
    out: Path | None,
    settings: list[tuple[str, str]],
    width: float,
    height: float | None,
) -> None:
    """Write a figure of the dashboard as a PDF for a paper, with seeds as one."""
    out = out or Path(f"{name}.pdf")
    output.check_writable(out)
    is_stream = output.is_standard_output(out) or out.is_fifo() or out.is_char_device()
    if out.suffix.lower() != ".pdf" and not is_stream:
        raise UserError(f"The figure is a PDF, and {out} is not named as one.")
    groups = groups_of([load_run(path) for path in runs or DEMO_RUNS])
    content, caption = figure_pdf(name, groups, settings, width, height, are_named=bool(runs))
    output.write(content, "pdf", out)
    logger.info("Wrote %s, of %s. %s", out, groups[0].name, caption)


def methods(runs: list[Path]) -> None:
    """Print a run's methods paragraph, its departures from the paper, and the citation."""
    seeds = load_seeds(*runs)
    seeds.lead.find_checkpoint("last")
    differences = " ".join(["Departures from the paper:", *departures(seeds)])
    output.print_text("\n\n".join([paragraph(seeds), differences, CITATION]))
