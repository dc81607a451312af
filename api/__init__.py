"""Birth of Bias: how a language model learns gender bias, and what removing it does."""

from importlib.util import find_spec
from os import PathLike
from pathlib import Path

# These are lazy, so that `birth-of-bias --help` is instant.
lazy from birth_of_bias.assets import DEMO_RUN, DEMO_RUNS, DEMO_SEEDS
lazy from birth_of_bias.backend.errors import UserError
lazy from birth_of_bias.backend.runs.pair import Pair
lazy from birth_of_bias.backend.runs.run import Run
lazy from birth_of_bias.backend.runs.seeds import Seeds
lazy from birth_of_bias.backend.store.folder import RunFolder
lazy from birth_of_bias.backend.study.loader import read_study
lazy from birth_of_bias.notebook.models import load_model, register_measure, score_checkpoints
lazy from birth_of_bias.notebook.page import figure, show


def _has_torch() -> bool:
    try:
        return find_spec("torch") is not None
    except ImportError, ValueError:  # An import hook refuses it, or a mock stands in for it.
        return False


__all__ = [
    "Recorder",
    "figure",
    "load_model",
    "load_pair",
    "load_run",
    "load_seeds",
    "register_measure",
    "score_checkpoints",
    "show",
]
if _has_torch():
    lazy from birth_of_bias.precompute.importers.recorder import Recorder
else:
    __all__.remove("Recorder")  # `from birth_of_bias import *` fetches every name in the list.

_DEMO_PREFIX = "demo:"


def load_run(
    path: str | PathLike[str] | None = None, study: str | PathLike[str] | None = None
) -> Run:
    """Open a run folder, or the bundled demo. Its tables are DataFrames: `run.bias`, and so on.

    "demo:NAME" opens another bundled run.
    `study` is the file of an earlier study of the run, to get that one's results.
    """
    folder = RunFolder(_locate(path))
    return Run(folder, None if study is None else read_study(Path(study).expanduser()))


def load_seeds(*paths: str | PathLike[str], study: str | PathLike[str] | None = None) -> Seeds:
    """Open runs that differ only in their seed as one, or the demo's. It has a run's tables."""
    return Seeds([load_run(path, study) for path in paths or DEMO_SEEDS])


def load_pair(*paths: str | PathLike[str], study: str | PathLike[str] | None = None) -> Pair:
    """Open a run made with --near or --drop and its original, or several seeds of both.

    Its table `changes` has each word's change between the two.
    """
    return Pair([load_run(path, study) for path in paths])


def __getattr__(name: str) -> object:
    if name == "Recorder":
        cure = 'In the project\'s folder, run `pip install ".[train]"`.'
        raise ModuleNotFoundError(f"Recorder needs torch. {cure}", name="torch")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _locate(path: str | PathLike[str] | None) -> Path:
    if path is None:
        return DEMO_RUN
    if not str(path).startswith(_DEMO_PREFIX) or Path(path).exists():
        return Path(path).expanduser()
    demos = {_DEMO_PREFIX + demo.name: demo for demo in DEMO_RUNS}
    if str(path) not in demos:
        raise UserError(f"There is no {path}. The bundled runs are {', '.join(demos)}.")
    return demos[str(path)]
