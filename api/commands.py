"""What each command does. Imports are late, so that each loads only what it needs."""

import logging
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from birth_of_bias import load_run, load_seeds
from birth_of_bias.backend.errors import UserError

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)


def serve(runs: list[Path], host: str, port: int, workers: int) -> None:
    """Show runs in the browser."""
    from birth_of_bias.app import server
    from birth_of_bias.app.factory import create_app
    from birth_of_bias.assets import DEMO_RUNS

    app = create_app([load_run(path) for path in runs or DEMO_RUNS])
    server.serve(app.server, host, port, workers)


def precompute(
    corpus: list[Path],
    out: Path,
    preset: str,
    study: Path | None,
    seed: int,
    tokens: int | None,
    epochs: int | None,
    softmax: Literal["sampled", "exact"],
    swap_gender: float,
    description: str,
    device: str,
    threads: int | None,
) -> None:
    """Train a model on a corpus and measure every checkpoint, or go on with a stopped run."""
    from birth_of_bias.assets import DEFAULT_STUDY
    from birth_of_bias.backend.study_file import read_study
    from birth_of_bias.precompute.presets import PRESETS

    chosen = read_study(study or DEFAULT_STUDY)
    settings = replace(PRESETS[preset], seed=seed, softmax=softmax, swap_fraction=swap_gender)
    if tokens or epochs:
        settings = replace(settings, tokens=tokens, epochs=epochs)
    hardware = _hardware(device, threads)

    from birth_of_bias.precompute import pipeline

    pipeline.precompute(corpus, out, settings, chosen, hardware, description)
    _close("Finished", out)


def measure(
    run: Path, study: Path | None, corpus: list[Path], device: str, threads: int | None
) -> None:
    """Measure what a run lacks, or apply another study, without training again."""
    from birth_of_bias.backend.study_file import read_study

    chosen = read_study(study) if study else None
    hardware = _hardware(device, threads)

    from birth_of_bias.precompute import pipeline

    pipeline.measure(run, chosen, corpus, hardware)
    _close("Measured", run)


def debias(
    run: Path | None, words: str, checkpoint: str, method: str, steps: int | None, scope: str
) -> None:
    """Debias a checkpoint now, and print the words' biases after each step."""
    from birth_of_bias.backend.bias import with_intervals
    from birth_of_bias.backend.debiasing import Plan
    from birth_of_bias.backend.erasers import METHODS
    from birth_of_bias.backend.live import check_request, debias_live
    from birth_of_bias.output import print_table

    steps = METHODS[method] if steps is None else steps
    chosen = check_request([w for w in words.split(",") if w.strip()], method, scope, steps)
    opened = load_run(run)
    number = opened.find_checkpoint(checkpoint)
    result = debias_live(opened, number, Plan(method, scope, chosen, range(steps + 1)))
    result.words.insert(0, "checkpoint", number)
    print_table(with_intervals(result.words))
    if steps > METHODS[method]:
        logger.warning("%s has only one step.", method)
    for note in opened.coverage.notes():
        logger.warning(note)
    if (exhausted := result.steps.query("exhausted")).size:
        k = exhausted["k"].min()
        logger.warning("`embedding` is empty from k = %d: %s has no direction left.", k, method)


def export(
    table: str,
    runs: list[Path],
    checkpoint: str | None,
    study: Path | None,
    form: str,
    columns: str | None,
) -> None:
    """Print a table as CSV or LaTeX, or a checkpoint's vectors in word2vec's text format."""
    from birth_of_bias.assets import DEMO_RUN
    from birth_of_bias.output import print_latex, print_table, print_vectors

    seeds = load_seeds(*runs or [DEMO_RUN], study=study)
    opened = seeds.lead
    if table == "vectors":
        if len(runs) > 1:
            raise UserError("Seeds have different axes, so their vectors do not combine. Name one.")
        if form != "csv" or columns:
            raise UserError(
                "Vectors have word2vec's format only. Leave out --format and --columns."
            )
        vectors = opened.vectors(checkpoint or "last")
        print_vectors(vectors)
        if len(vectors) < len(opened.vocabulary.real_words):
            logger.warning("This checkpoint is slimmed. The last one has every word.")
        return
    rows = getattr(seeds, table)
    if checkpoint:
        if "checkpoint" not in rows:
            raise UserError(f"`{table}` has no rows by checkpoint. Leave out --checkpoint.")
        number = opened.find_checkpoint(checkpoint)
        rows = rows[rows["checkpoint"] == number]
        if rows.empty:
            logger.warning("`%s` has no rows for checkpoint %d.", table, number)
    if columns:
        wanted = [name.strip() for name in columns.split(",")]
        if unknown := [name for name in wanted if name not in rows]:
            raise UserError(f"`{table}` has no column '{unknown[0]}'. It has {', '.join(rows)}.")
        rows = rows[list(dict.fromkeys(wanted))]
    (print_latex if form == "latex" else print_table)(rows)
    for note in seeds.notes:
        logger.warning(note)
    if not (runs or study) and len(demo := load_seeds().runs) > 1:
        names = " ".join(f"demo:{each.folder.path.name}" for each in demo)
        logger.info("This is the demo's first seed. To combine them all, add: %s", names)


def figure(
    name: str,
    runs: list[Path],
    out: Path | None,
    settings: list[tuple[str, str]],
    width: float,
    height: float | None,
) -> None:
    """Write a figure of the dashboard as a PDF for a paper, with seeds as one."""
    from birth_of_bias.app.pdf import figure_pdf
    from birth_of_bias.app.shown import arrange
    from birth_of_bias.assets import DEMO_RUNS

    out = out or Path(f"{name}.pdf")
    if out.suffix.lower() != ".pdf":
        raise UserError(f"The figure is a PDF, and {out} is not named as one.")
    served = arrange([load_run(path) for path in runs or DEMO_RUNS])
    groups = list(dict.fromkeys(each for key, each in served.items() if key.isdigit()))
    if runs and len(groups) > 1 and not name.startswith(("compare-", "swap-")):
        raise UserError(f"`{name}` shows one run or its seeds, and these differ in more than that.")
    content, caption = figure_pdf(name, groups, settings, width, height)
    out.write_bytes(content)
    logger.info("Wrote %s, of %s. %s", out, groups[0].name, caption)


def methods(runs: list[Path]) -> None:
    """Print a run's methods paragraph, its departures from the paper, and the citation."""
    from birth_of_bias.backend import methods as texts
    from birth_of_bias.output import print_text

    seeds = load_seeds(*runs)
    seeds.lead.find_checkpoint("last")
    departures = " ".join(["Departures from the paper:", *texts.departures(seeds)])
    print_text("\n\n".join([texts.methods(seeds), departures, texts.CITATION]))


def verify(run: Path | None) -> None:
    """Check every file of a run against its manifest."""
    folder = load_run(run).folder
    if problems := folder.problems():
        raise UserError("\n".join(problems.values()))
    state = "finished" if folder.manifest.finished else "unfinished"
    print(f"All {len(folder.manifest.files)} files match the manifest. The run is {state}.")


def slim(run: Path, out: Path, results_only: bool) -> None:
    """Copy a run with all its results but few of its weights, for publishing."""
    from birth_of_bias.backend.slim import slim as slim_run

    slim_run(load_run(run), out, results_only)
    megabytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6
    logger.info("Wrote %s: %.1f MB.", out, megabytes)


def _close(outcome: str, path: Path) -> None:
    run = load_run(path)
    for note in run.notes:
        if note not in run.coverage.notes():  # those were said before the work began
            logger.warning(note)
    logger.info("%s. To see it: birth-of-bias serve %s", outcome, shlex.quote(str(path)))


def _hardware(device: str, threads: int | None) -> "torch.device":
    try:
        from birth_of_bias.precompute.hardware import choose_device, limit_threads
    except ModuleNotFoundError as error:
        raise UserError(
            f"This command needs {error.name}. In the project's folder, run "
            '`make install-train` or `pip install ".[train]"`.'
        ) from None
    if threads:
        limit_threads(threads)
    return choose_device(device)
