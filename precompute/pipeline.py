"""From a corpus to a finished run, and measuring a run again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder, is_vacant, locked
from birth_of_bias.backend.store.manifest import TRAINED_FORMAT, Manifest, Reading, Settings
from birth_of_bias.backend.study.coverage import Coverage, cover
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.backend.system.workers import LocalWorkers
from birth_of_bias.precompute import machine, run_setup
from birth_of_bias.precompute.corpus.cache import load_corpus
from birth_of_bias.precompute.corpus.split import Dataset, choose_vocabulary, reading_limit, split
from birth_of_bias.precompute.measuring import plan
from birth_of_bias.precompute.measuring.jobs import Job, Outcome
from birth_of_bias.precompute.training.loop import train
from birth_of_bias.precompute.training.schedule import Schedule

MIN_CORPUS_TOKENS = 5_000

_JOBS_TO_REPAY_A_PROCESS = 20
_CORES_TO_BEAT_A_GPU, _NARROW = 4, 256
_OTHER_OUT = " or choose another --out"
_CHOSEN_SETTINGS = ("preset", "seed", "epochs", "tokens", "softmax", "swap_fraction")


@dataclass(frozen=True)
class Prepared:
    out: Path
    settings: Settings
    study: Study
    dataset: Dataset
    coverage: Coverage
    bytes_needed: float


def precompute(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    study: Study,
    device: torch.device,
    description: str = "",
    reading: Reading = Reading(),
) -> None:
    """Start a run in `out`, or resume the one there if it has the same corpus and settings."""
    prepared = prepare(paths, out, settings, study, reading)
    run_setup.warn_of_gaps(prepared.coverage)
    machine.check_space(out, prepared.bytes_needed)
    with locked(out):
        folder = begin_and_train(prepared, device, description)
        finish(folder, prepared.dataset, partial(_on_this_machine, device))


def prepare(
    paths: Sequence[Path], out: Path, settings: Settings, study: Study, reading: Reading
) -> Prepared:
    """Read the corpus and check the request, without writing to the run."""
    if settings.swap_fraction and not study.swap:
        raise UserError("--swap-gender needs a study with swap rules. Add a [swap] table to it.")
    folder, vocabulary = None, None
    if not is_vacant(out):
        # Check before the slow tokenising. A resumed run keeps its settings, even if the preset
        # has changed since.
        folder, settings = _open_same_run(out, settings, study)
        with locked(out):  # fails at once if another process is writing there
            reading = run_setup.reading_of(folder, reading)
        vocabulary = Run(folder).vocabulary if VOCABULARY in folder else None
    dataset = prepare_dataset(paths, settings, study, vocabulary, reading)
    coverage = run_setup.require_targets(cover(study, dataset.vocabulary, settings.max_templates))
    if folder:
        run_setup.check_same_corpus(folder, dataset.training.corpus.sha256, _OTHER_OUT)
    words = len(dataset.vocabulary.words)
    if not (steps := dataset.batches_per_epoch(settings.batch_size, settings.sequence_length)):
        raise UserError("The corpus is shorter than one batch. Give more text, or a smaller batch.")
    count, width = len(Schedule(settings, steps).checkpoint_steps()), settings.width
    weights = 2 * (words * (width + 1) + settings.layers * 4 * width * (2 * width + 1))  # in fp16
    debiased = settings.debiased_checkpoints
    needed = machine.bytes_needed(out, coverage, words, weights, count, debiased)
    is_finished = folder and folder.manifest.finished
    return Prepared(out, settings, study, dataset, coverage, 0 if is_finished else needed)


def begin_and_train(prepared: Prepared, device: torch.device, description: str) -> RunFolder:
    """Create the run if it is new, and train it. The caller holds the folder's lock."""
    out, study, dataset = prepared.out, prepared.study, prepared.dataset
    if is_vacant(out):
        RunFolder.create(out, _new_manifest(dataset, prepared.settings, study, device))
    folder, settings = _open_same_run(out, prepared.settings, study)
    run_setup.check_same_corpus(folder, dataset.training.corpus.sha256, _OTHER_OUT)
    files = {} if VOCABULARY in folder else {VOCABULARY: dataset.vocabulary.encode()}
    folder.commit(files, description=description or folder.manifest.description)
    run_setup.add_study(folder, study)
    keep_freed_memory()
    train(folder, settings, dataset, device)
    return folder


def finish(folder: RunFolder, dataset: Dataset, runner: plan.JobRunner) -> None:
    for study in folder.manifest.studies.values():  # `measure` may have added some meanwhile
        plan.measure_missing(Run(folder, study), dataset, runner, dataset.heldout_passages)
    folder.commit({}, finished=True)


def measure(
    path: Path,
    study: Study | None,
    paths: Sequence[Path],
    device: torch.device,
    reading: Reading = Reading(),
) -> None:
    """Add what is missing. A new study becomes the one shown, and the old one's results stay."""
    # Check before locking, which would leave a lock file in a folder that is not a run.
    if not (run := Run(RunFolder(path))).checkpoints_with_weights:
        raise UserError(f"{path} holds no weights, so there is nothing to measure.")
    # Word vectors alone are enough for a new measure of the embeddings, or a new eraser.
    is_update = run.manifest.finished and not (study or paths)
    if not (run.manifest.can_measure_again or (is_update and run.stored.outdated())):
        raise UserError(
            f"{path} holds the model's word vectors, and not its layers. Run `import` "
            "on the model again, into a new folder."
        )
    with locked(path):
        folder = RunFolder(path)
        manifest, vocabulary = folder.manifest, Run(folder).vocabulary
        if not study:
            shown, default = manifest.studies[manifest.study], read_study()
            study = default if default.agrees_with(shown) else shown
        limit = manifest.settings.max_templates
        run_setup.warn_of_gaps(cover(study, vocabulary, limit, manifest.reads_sentences))
        dataset, reading = None, run_setup.reading_of(folder, reading)
        if paths and (settings := manifest.trained):
            corpus = load_corpus(paths, reading_limit(settings), reading)
            run_setup.check_same_corpus(folder, corpus.sha256)
            dataset = Dataset(*split(corpus, settings), vocabulary)
            dataset = dataset.swapped(manifest.training_study, settings.swap_fraction)
        elif paths:
            dataset = Dataset.of_whole(load_corpus(paths, None, reading), vocabulary)
            run_setup.attach_corpus(folder, dataset)
        run_setup.add_study(folder, study)
        run = Run(folder, study)
        passages = dataset.heldout_passages if dataset else None
        plan.measure_missing(run, dataset, partial(_on_this_machine, device), passages)
        is_whole = not folder.resume_files
        if manifest.imported:
            is_whole = len(manifest.checkpoints) == manifest.imported.checkpoints
        folder.commit({}, study=run.study_key, finished=is_whole)


def prepare_dataset(
    paths: Sequence[Path],
    settings: Settings,
    study: Study,
    vocabulary: Vocabulary | None = None,
    reading: Reading = Reading(),
) -> Dataset:
    if settings.tokens is not None and settings.tokens < MIN_CORPUS_TOKENS:
        raise UserError(f"--tokens is too small: training needs {MIN_CORPUS_TOKENS:,} or more.")
    corpus = load_corpus(paths, reading_limit(settings), reading)
    if len(corpus.ids) < MIN_CORPUS_TOKENS:
        raise UserError(
            f"The corpus is too short: it has {len(corpus.ids):,} tokens, and training needs "
            f"{MIN_CORPUS_TOKENS:,} or more."
        )
    training, heldout = split(corpus, settings)
    if vocabulary is None:
        words = study.all_words() + study.weat_words
        vocabulary = choose_vocabulary(training, settings.vocabulary_size, words)
    return Dataset(training, heldout, vocabulary).swapped(study, settings.swap_fraction)


def _on_this_machine(
    device: torch.device, run: Run, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """A process for each core: threads, and a GPU too, would queue for the many small steps."""
    cores = min(torch.get_num_threads(), len(jobs) // _JOBS_TO_REPAY_A_PROCESS)
    sent = jobs if cores > 1 else []
    if device.type == "cuda":  # it keeps the large products: every softmax, and all of a wide model
        cpu_is_faster = cores >= _CORES_TO_BEAT_A_GPU and run.manifest.settings.width <= _NARROW
        sent = [job for job in jobs if cpu_is_faster and job.passages is None]
    keep_freed_memory()
    with LocalWorkers(max(1, cores)) as workers, threadpool_limits(1, "blas"):
        outcomes = plan.on(workers, "cpu", run, sent)
        if kept := [job for job in jobs if job not in sent]:
            yield from plan.here(partial(run.model, place=machine.placer(device)), run, kept)
        yield from outcomes


def _open_same_run(out: Path, settings: Settings, study: Study) -> tuple[RunFolder, Settings]:
    folder = run_setup.open_run_of(out, study)
    if not (stored := folder.manifest.trained):
        raise UserError(f"{out} holds an imported model. Choose another --out.")
    for name in _CHOSEN_SETTINGS:
        if (old := getattr(stored, name)) != (new := getattr(settings, name)):
            raise UserError(
                f"{out} holds a different run: its {name} is {old}, not {new}. "
                "Choose another --out."
            )
    return folder, stored


def _new_manifest(
    dataset: Dataset, settings: Settings, study: Study, device: torch.device
) -> Manifest:
    environment = run_setup.environment(device)
    environment["number_format"] = "bf16" if machine.has_fast_bf16(device) else "fp32"
    corpus = run_setup.corpus_record(dataset)
    return run_setup.new_manifest(TRAINED_FORMAT, settings, corpus, study, environment)
