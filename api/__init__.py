"""Birth of Bias: how a language model learns gender bias, and what removing it does."""

from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from birth_of_bias.backend.runs.pair import Pair
    from birth_of_bias.backend.runs.run import Run
    from birth_of_bias.backend.runs.seeds import Seeds
    from birth_of_bias.notebook.models import load_model, register_measure, score_checkpoints
    from birth_of_bias.notebook.page import figure, show
    from birth_of_bias.precompute.importers.recorder import Recorder


def _has_torch() -> bool:
    try:
        return find_spec("torch") is not None
    except (ImportError, ValueError):  # An import hook refuses it, or a mock stands in for it.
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
if not _has_torch():  # `from birth_of_bias import *` fetches every name in the list.
    __all__.remove("Recorder")

_DEMO_PREFIX = "demo:"
# These are imported when they are first used, so that `birth-of-bias --help` is instant.
_MODULES = {
    "Recorder": "precompute.importers.recorder",
    **dict.fromkeys(["load_model", "register_measure", "score_checkpoints"], "notebook.models"),
    **dict.fromkeys(["figure", "show"], "notebook.page"),
}


def load_run(
    path: str | PathLike[str] | None = None, study: str | PathLike[str] | None = None
) -> "Run":
    """Open a run folder, or the bundled demo. Its tables are DataFrames: `run.bias`, and so on.

    "demo:NAME" opens another bundled run.
    `study` is the file of an earlier study of the run, to get that one's results.
    """
    # Imported here, so that `birth-of-bias --help` is instant.
    from birth_of_bias.backend.runs.run import Run
    from birth_of_bias.backend.store.folder import RunFolder
    from birth_of_bias.backend.study.loader import read_study

    folder = RunFolder(_locate(path))
    return Run(folder, None if study is None else read_study(Path(study).expanduser()))


def load_seeds(*paths: str | PathLike[str], study: str | PathLike[str] | None = None) -> "Seeds":
    """Open runs that differ only in their seed as one, or the demo's. It has a run's tables."""
    from birth_of_bias.assets import DEMO_SEEDS
    from birth_of_bias.backend.runs.seeds import Seeds

    return Seeds([load_run(path, study) for path in paths or DEMO_SEEDS])


def load_pair(*paths: str | PathLike[str], study: str | PathLike[str] | None = None) -> "Pair":
    """Open a run made with --near or --drop and its original, or several seeds of both.

    Its table `changes` has each word's change between the two.
    """
    from birth_of_bias.backend.runs.pair import Pair

    return Pair([load_run(path, study) for path in paths])


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "Recorder" and not _has_torch():
        cure = 'In the project\'s folder, run `pip install ".[train]"`.'
        raise ModuleNotFoundError(f"Recorder needs torch. {cure}", name="torch")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def _locate(path: str | PathLike[str] | None) -> Path:
    from birth_of_bias.assets import DEMO_RUN, DEMO_RUNS
    from birth_of_bias.backend.errors import UserError

    if path is None:
        return DEMO_RUN
    if not str(path).startswith(_DEMO_PREFIX) or Path(path).exists():
        return Path(path).expanduser()
    demos = {_DEMO_PREFIX + demo.name: demo for demo in DEMO_RUNS}
    if str(path) not in demos:
        raise UserError(f"There is no {path}. The bundled runs are {', '.join(demos)}.")
    return demos[str(path)]
